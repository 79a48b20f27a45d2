package lifecycle

import (
	"errors"

	"gauntlet/internal/platform/fault"
)

// A fieldError is a refusal that one field of a recipe has caused. Its text is the refusal's own.
type fieldError struct {
	error
	field string
}

func (e fieldError) Unwrap() error { return e.error }

// at returns err, which may be nil, as the fault of a field.
func at(field string, err error) error {
	if err == nil {
		return nil
	}
	return fieldError{err, field}
}

// Problems returns all that an error of [Lifecycle.Accept], which may be nil, has to say, field by field.
func Problems(err error) []fault.Problem {
	if err == nil {
		return nil
	}
	f := fault.From(err)
	if f.Problems != nil {
		return f.Problems
	}
	cause, _ := errors.AsType[fieldError](err)
	return []fault.Problem{{Field: cause.field, Message: f.Summary()}}
}

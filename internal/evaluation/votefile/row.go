package votefile

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/rowfile"
)

const maxProblems = 10

// errStop ends the reading of a file whose problems have been noted.
var errStop = errors.New("the file has problems")

// A row is a vote, with its models numbered in order of appearance.
type row struct {
	Vote
	a, b int32
}

// A rowReader turns the cells that a format finds into votes, and gathers what is wrong.
type rowReader struct {
	each   func(*row) error
	unused fieldSet // are not read, and so cannot be wrong

	columns      columns
	cells        [numFields]string
	decimalComma bool // "1,234" may be a fraction

	row      row
	models   models
	rows     int
	hasVotes bool
	problems []fault.Problem
	leftOut  LeftOut

	keys      map[uint64]int32           // how often each has come, by the start of its digest; nil if votes get none
	feedbacks map[[sha256.Size]byte]bool // those that were read, by id and user
}

// fieldOf returns the field that the column or key with this name holds.
func (r *rowReader) fieldOf(name string) field {
	if f := fieldByName[rowfile.Fold(name)]; !r.unused[f] {
		return f
	}
	return ignored
}

// deliver reads the current cells as a vote.
func (r *rowReader) deliver(line int) error {
	r.row = row{Vote: Vote{Line: line}}
	reason, err := r.filter()
	if reason == "" && err == nil {
		err = r.parse()
	}
	r.rows++
	switch {
	case r.rows > maxRows:
		return tooLarge("%d million rows", maxRows/1_000_000)
	case len(r.models.names) > maxModels:
		return tooLarge("%d models", maxModels)
	case err != nil:
		return r.reject(line, err)
	case reason != "":
		r.leaveOut(reason)
		return nil
	case len(r.problems) > 0 || r.row.Count == 0:
		return nil
	}
	if r.hasVotes = true; r.keys != nil {
		r.row.Key = r.key()
	}
	return r.each(&r.row)
}

// reject notes a bad row. Reading goes on until there are enough to show.
func (r *rowReader) reject(line int, cause error) error {
	r.problems = append(r.problems, fault.Problem{Field: fmt.Sprint("line ", line), Message: cause.Error()})
	if len(r.problems) >= maxProblems {
		return errStop
	}
	return nil
}

// abort notes a problem past which nothing can be read.
func (r *rowReader) abort(line int, cause error) error {
	_ = r.reject(line, cause) // it stops either way
	return errStop
}

// finish returns the outcome of a file whose reading ended with err.
func (r *rowReader) finish(err error) error {
	switch {
	case err != nil && !errors.Is(err, errStop):
		return err
	case len(r.problems) > 0:
		hint := "fix what is listed"
		if len(r.problems) >= maxProblems {
			hint = fmt.Sprintf("fix these first %d lines, and any like them", maxProblems)
		}
		return fault.New(fault.Invalid, "invalid_votes", "the votes cannot be read").WithHint("%s", hint).WithProblems(r.problems...)
	case !r.hasVotes && r.leftOut != nil:
		return fault.New(fault.Invalid, "no_votes", "every row of the file is left out").
			WithHint("give votes between two models. %s", strings.Join(r.leftOut.Sentences(), " "))
	case !r.hasVotes:
		return fault.New(fault.Invalid, "no_votes", "the file has no votes").
			WithHint("give a row for each vote, with model_a, model_b and winner")
	}
	return nil
}

// parse fills in the row from the cells.
func (r *rowReader) parse() (err error) {
	v := &r.row
	if v.a, err = r.models.number(r.cells[fieldA]); err != nil {
		return r.bad(fieldA, err)
	}
	if v.b, err = r.models.number(r.cells[fieldB]); err != nil {
		return r.bad(fieldB, err)
	}
	v.A, v.B = r.models.names[v.a], r.models.names[v.b]
	if v.Winner, err = r.winner(v.A, v.B); err != nil {
		return err
	}
	voter := fieldVoter
	if r.columns[voter] == "" {
		voter = fieldSession // one person's votes, where LMArena names nobody
	}
	if r.columns[voter] != "" {
		if v.Voter, err = parseName(r.cells[voter]); err != nil {
			return r.bad(voter, err)
		}
	}
	if v.Count = 1; r.columns[fieldCount] != "" {
		if v.Count, err = parseWhole(r.cells[fieldCount], r.decimalComma); err != nil {
			return r.bad(fieldCount, err)
		}
	}
	if r.columns[fieldTime] != "" {
		if v.Time, err = parseTime(r.cells[fieldTime]); err != nil {
			return r.bad(fieldTime, err)
		}
	}
	if r.columns[fieldID] != "" || r.columns[fieldAFingerprint] != "" || r.columns[fieldBFingerprint] != "" {
		if err := r.readExported(); err != nil {
			return err
		}
	}
	if !r.unused[fieldALength] {
		v.ALength, v.BLength, err = r.lengths()
	}
	return err
}

// bad puts a cell's column and value before what is wrong with it.
func (r *rowReader) bad(f field, cause error) error {
	return fmt.Errorf("%s %s %w", strings.Trim(rowfile.Quote(clean(r.columns[f])), `"`), rowfile.Quote(r.cells[f]), cause)
}

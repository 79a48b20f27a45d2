package submission

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"gauntlet/internal/evaluation/live"
)

// Field is one line of a record, as Chaiverse's model page prints it.
type Field struct {
	Name, Value string
	Null        bool
}

// Fields is [Record.AllFields] without those that are null.
func (r Record) Fields() []Field {
	return slices.DeleteFunc(r.AllFields(), func(f Field) bool { return f.Null })
}

// AllFields returns the record's fields in order, and under their JSON names.
// It leaves out the two long lists: the stages, and the stress check's latencies.
func (r Record) AllFields() []Field {
	if r.Stress != nil {
		summary := *r.Stress
		summary.Latencies = nil
		r.Stress = &summary
	}
	var fields []Field
	for field, value := range reflect.ValueOf(r).Fields() {
		var encoded bytes.Buffer
		encoder := json.NewEncoder(&encoded)
		encoder.SetEscapeHTML(false)
		name, optional := strings.CutSuffix(field.Tag.Get("json"), ",omitempty")
		if name == "stages" || optional && value.IsZero() || encoder.Encode(value.Interface()) != nil {
			continue
		}
		text := strings.TrimSpace(encoded.String())
		_ = json.Unmarshal(encoded.Bytes(), &text) // unquotes a string, and leaves the rest
		fields = append(fields, Field{Name: name, Value: text, Null: encoded.String() == "null\n"})
	}
	return fields
}

// LiveFigures has none set if the record shows none.
func (r Record) LiveFigures() live.Figures { return *cmp.Or(r.Live, new(live.Figures)) }

// RankSummary is the rank with its spread, as in "2 (1-4)", or a dash if there is none.
func (r Record) RankSummary() string {
	switch rating := r.Rating; {
	case rating == nil || rating.Rank == nil:
		return "-"
	case *rating.BestRank == *rating.WorstRank:
		return strconv.Itoa(*rating.Rank)
	default:
		return fmt.Sprintf("%d (%d-%d)", *rating.Rank, *rating.BestRank, *rating.WorstRank)
	}
}

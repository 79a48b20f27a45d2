package rating

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"gauntlet/internal/platform/fault"
)

// Tally counts the votes between A, shown on the left, and B. "Both bad" is a tie.
// A tally of a model against itself says nothing about it, and is left out.
type Tally struct {
	A, B               string
	AWins, BWins, Ties int64
	// Bucket is the [LengthBucket] of these votes. Only a controlled fit reads it.
	Bucket int
}

const (
	maxBucket   = 10
	maxCount    = 1 << 40
	twiceAsLong = 1.0 / 3 // (a-b)/(a+b) when a is twice b
)

// LengthBucket grades how much longer A's reply is than B's, from -10 to 10. Lengths
// are in characters. Stored tallies are split by it, so it must never change.
func LengthBucket(aLength, bLength int) int {
	a, b := float64(max(aLength, 0)), float64(max(bLength, 0))
	return int(math.Round(maxBucket * (a - b) / (a + b + 1)))
}

func (t Tally) check() error {
	var cause string
	switch {
	case t.A == "" || t.B == "":
		cause = "lacks a model's name"
	case min(t.AWins, t.BWins, t.Ties) < 0 || max(t.AWins, t.BWins, t.Ties) > maxCount:
		cause = "has a count that is negative or above 2^40"
	case t.Bucket < -maxBucket || t.Bucket > maxBucket:
		cause = "has a length bucket outside -10 to 10"
	default:
		return nil
	}
	return fault.New(fault.Invalid, "invalid_tally", "the tally of %q against %q %s", t.A, t.B, cause).
		WithHint("fix or remove those votes")
}

func (t Tally) counts() bool { return t.A != t.B && t.AWins+t.BWins+t.Ties > 0 }

// A vector of parameters holds each model's strength in logits, and then these effects.
const (
	sideEffect = iota
	lengthEffect
	numEffects
)

func split(parameters []float64) (strengths, effects []float64) {
	n := len(parameters) - numEffects
	return parameters[:n], parameters[n:]
}

// A meeting is what sets the odds of a vote, seen from model a, where a < b.
// Side and bucket are zero unless the fit is controlled.
type meeting struct {
	a, b         int32
	side, bucket int8
}

func (m meeting) features() [numEffects]float64 {
	return [numEffects]float64{sideEffect: float64(m.side), lengthEffect: float64(m.bucket) / maxBucket}
}

// lead is the log odds that a wins.
func (m meeting) lead(parameters []float64) float64 {
	strengths, effects := split(parameters)
	x := m.features()
	return strengths[m.a] - strengths[m.b] + x[sideEffect]*effects[sideEffect] + x[lengthEffect]*effects[lengthEffect]
}

// A cell is all the votes of one meeting.
type cell struct {
	meeting
	wins, losses, ties float64
	// prior is a number of made-up votes, half won and half lost.
	prior float64
}

func (c cell) votes() float64 { return c.wins + c.losses + c.ties }

// newCell turns a tally between the models numbered a and b to face the lower number.
func newCell(t Tally, a, b int32, controlled bool) cell {
	c := cell{meeting: meeting{a: a, b: b}, wins: float64(t.AWins), losses: float64(t.BWins), ties: float64(t.Ties)}
	if controlled {
		c.side, c.bucket = 1, int8(t.Bucket)
	}
	if a > b {
		c.meeting = meeting{b, a, -c.side, -c.bucket}
		c.wins, c.losses = c.losses, c.wins
	}
	return c
}

// A field is some models and the votes among them. Both are sorted, so that every
// sum is taken in one order, whatever the order of the tallies.
type field struct {
	models []string
	cells  []cell
}

func newField(tallies []Tally, controlled bool) (*field, error) {
	names, n := map[string]bool{}, 0
	for _, t := range tallies {
		if err := t.check(); err != nil {
			return nil, err
		}
		if t.counts() {
			names[t.A], names[t.B] = true, true
			n++
		}
	}
	f := &field{models: slices.Sorted(maps.Keys(names))}
	numbers := f.numbers()
	places := make(map[meeting]int32, min(n, len(names)*len(names)/2))
	for _, t := range tallies {
		if !t.counts() {
			continue
		}
		c := newCell(t, numbers[t.A], numbers[t.B], controlled)
		if i, ok := places[c.meeting]; ok {
			f.cells[i].wins += c.wins
			f.cells[i].losses += c.losses
			f.cells[i].ties += c.ties
		} else {
			places[c.meeting] = int32(len(f.cells))
			f.cells = append(f.cells, c)
		}
	}
	slices.SortFunc(f.cells, func(c, d cell) int {
		return cmp.Or(cmp.Compare(c.a, d.a), cmp.Compare(c.b, d.b), cmp.Compare(c.side, d.side), cmp.Compare(c.bucket, d.bucket))
	})
	return f, nil
}

func (f *field) numbers() map[string]int32 {
	numbers := make(map[string]int32, len(f.models))
	for i, model := range f.models {
		numbers[model] = int32(i)
	}
	return numbers
}

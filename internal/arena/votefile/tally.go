package votefile

import (
	"io"
	"iter"
	"strings"

	"gauntlet/internal/arena/rating"
)

// Tallies is a file's votes, summed for [rating.Fit].
type Tallies struct {
	All []rating.Tally
	// Voters is for [rating.Options]. It is nil if the file names no voter.
	Voters iter.Seq[[]rating.Tally]
}

// Tally reads a file as [Read] does, and sums its votes. It passes over times, and
// over lengths unless byLength, so a fault in those does not keep a file from being rated.
func Tally(r io.Reader, byLength bool) (Tallies, error) {
	sum := tallier{places: map[uint64]int32{}, voters: map[string]int32{}}
	unused := fieldSet{fieldTime: true}
	for _, f := range []field{fieldALength, fieldBLength, fieldAReply, fieldBReply} {
		unused[f] = !byLength
	}
	if err := read(r, &rowReader{each: sum.add, unused: unused}); err != nil {
		return Tallies{}, err
	}
	if len(sum.voters) == 0 {
		return Tallies{All: sum.tallies}, nil
	}
	return Tallies{sum.tallies, sum.byVoter}, nil
}

type tallier struct {
	tallies []rating.Tally
	places  map[uint64]int32 // in tallies, by both models and the bucket

	voters  map[string]int32 // numbers them
	latest  []int32          // by voter: their last ballot
	ballots []ballot
}

// A ballot is a row that names its voter. It holds no pointer, so millions cost the collector nothing.
type ballot struct {
	previous           int32 // the same voter's, or -1
	place              int32
	aWins, bWins, ties int32
}

func (t *tallier) add(r *row) error {
	bucket := rating.LengthBucket(r.ALength, r.BLength)
	key := uint64(r.a)<<32 | uint64(r.b)<<8 | uint64(uint8(bucket))
	place, ok := t.places[key]
	if !ok {
		place = int32(len(t.tallies))
		t.tallies, t.places[key] = append(t.tallies, rating.Tally{A: r.A, B: r.B, Bucket: bucket}), place
	}
	b := ballot{place: place}
	switch r.Winner {
	case A:
		b.aWins = int32(r.Count)
	case B:
		b.bWins = int32(r.Count)
	case Tie, BothBad:
		b.ties = int32(r.Count)
	}
	b.addTo(&t.tallies[place])
	if r.Voter != "" {
		t.keep(b, r.Voter)
	}
	return nil
}

func (b ballot) addTo(t *rating.Tally) {
	t.AWins, t.BWins, t.Ties = t.AWins+int64(b.aWins), t.BWins+int64(b.bWins), t.Ties+int64(b.ties)
}

func (t *tallier) keep(b ballot, voter string) {
	n, ok := t.voters[voter]
	if !ok {
		n = int32(len(t.latest))
		t.latest, t.voters[strings.Clone(voter)] = append(t.latest, -1), n
	}
	b.previous, t.latest[n] = t.latest[n], int32(len(t.ballots))
	t.ballots = append(t.ballots, b)
}

func (t *tallier) byVoter(yield func([]rating.Tally) bool) {
	var own []rating.Tally
	for _, i := range t.latest {
		for own = own[:0]; i >= 0; i = t.ballots[i].previous {
			all := &t.tallies[t.ballots[i].place]
			own = append(own, rating.Tally{A: all.A, B: all.B, Bucket: all.Bucket})
			t.ballots[i].addTo(&own[len(own)-1])
		}
		if !yield(own) {
			return
		}
	}
}

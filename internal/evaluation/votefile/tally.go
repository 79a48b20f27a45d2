package votefile

import (
	"io"
	"iter"
	"strings"

	"gauntlet/internal/evaluation/rating"
)

// Tallies is a file's votes, summed for [rating.Fit].
type Tallies struct {
	All []rating.Tally
	// Voters is for [rating.Options]. It is nil if the file names no voter.
	Voters  iter.Seq[[]rating.Tally]
	LeftOut LeftOut
}

// Tally reads a file as [Read] does, and sums its votes. It passes over times, and
// over lengths unless byLength, so a fault in those does not keep a file from being rated.
func Tally(r io.Reader, opts Options, byLength bool) (Tallies, error) {
	sum := tallier{places: map[uint64]int32{}, voters: map[string]int32{}}
	unused := fieldSet{fieldTime: true, fieldID: true, fieldRowID: true, fieldAFingerprint: true, fieldBFingerprint: true}
	for _, f := range []field{fieldALength, fieldBLength, fieldAReply, fieldBReply, fieldMetadata, fieldAConversation, fieldBConversation} {
		unused[f] = !byLength
	}
	leftOut, err := read(r, opts, &rowReader{each: sum.add, unused: unused})
	if err != nil {
		return Tallies{}, err
	}
	all := make([]rating.Tally, len(sum.meetings))
	for i, m := range sum.meetings {
		all[i] = m.tally(sum.counts[i])
	}
	if len(sum.voters) == 0 {
		return Tallies{All: all, LeftOut: leftOut}, nil
	}
	return Tallies{all, sum.byVoter, leftOut}, nil
}

// A tallier is bound by cache misses, so what each row touches is kept small.
type tallier struct {
	meetings []meeting
	counts   []counts         // by meeting
	places   map[uint64]int32 // of meetings, by both models and the bucket
	// shortcuts has the places, plus 1, for the first models at equal lengths: most files have no others.
	shortcuts [256][256]int32

	voters  map[string]int32 // numbers them
	latest  []int32          // by voter: their last ballot
	ballots []ballot
}

type meeting struct {
	a, b   string
	bucket int
}

// counts has A's wins, B's wins and the ties.
type counts [3]int64

func (m meeting) tally(c counts) rating.Tally {
	return rating.Tally{A: m.a, B: m.b, Bucket: m.bucket, AWins: c[0], BWins: c[1], Ties: c[2]}
}

// A ballot is a row that names its voter. It holds no pointer, so millions cost the collector nothing.
type ballot struct {
	previous              int32 // the same voter's, or -1
	place, outcome, count int32
}

func (t *tallier) add(r *row) error {
	b := ballot{place: t.place(r), outcome: 2, count: int32(r.Count)}
	switch r.Winner {
	case A:
		b.outcome = 0
	case B:
		b.outcome = 1
	case Tie, BothBad:
	}
	t.counts[b.place][b.outcome] += r.Count
	if r.Voter != "" {
		t.keep(b, r.Voter)
	}
	return nil
}

func (t *tallier) place(r *row) int32 {
	hasShortcut := r.ALength == r.BLength && int(max(r.a, r.b)) < len(t.shortcuts)
	if hasShortcut && t.shortcuts[r.a][r.b] > 0 {
		return t.shortcuts[r.a][r.b] - 1
	}
	bucket := rating.LengthBucket(r.ALength, r.BLength)
	key := uint64(r.a)<<32 | uint64(r.b)<<8 | uint64(uint8(bucket))
	place, ok := t.places[key]
	if !ok {
		place = int32(len(t.meetings))
		t.meetings, t.counts = append(t.meetings, meeting{r.A, r.B, bucket}), append(t.counts, counts{})
		t.places[key] = place
	}
	if hasShortcut {
		t.shortcuts[r.a][r.b] = place + 1
	}
	return place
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
			b := t.ballots[i]
			var c counts
			c[b.outcome] = int64(b.count)
			own = append(own, t.meetings[b.place].tally(c))
		}
		if !yield(own) {
			return
		}
	}
}

// Package live sums up how a submission serves its users: how fast, how reliably and at what cost. A [Tally] has a
// bounded size and adds to another, so each replica counts in memory and the database holds the sum. The package is pure.
package live

// window is about how many replies a tally remembers. Older ones fade, so that figures follow a change of load or price.
const window = 10_000

// Reply is what was measured of one reply. What was not is nil.
type Reply struct {
	Seconds    float64  // from the request to its end
	FirstToken *float64 // in seconds
	Cost       *float64
	CutOff     bool
}

// Tally is the sums that [Figures] are read from. The zero Tally is empty.
type Tally struct {
	Replies int64 `json:"replies"` // all that were ever added

	Seconds    histogram `json:"seconds,omitempty"`
	FirstToken histogram `json:"first_token,omitempty"`
	Cost       mean      `json:"cost"`
	CutOff     mean      `json:"cut_off"`
	Failed     mean      `json:"failed"`

	Regenerated mean `json:"regenerated"`
}

// AddReply adds a reply's measures. Its request is counted apart, by [Tally.AddRequest].
func (t *Tally) AddReply(r Reply) {
	t.Replies++
	t.Seconds.add(r.Seconds)
	t.CutOff.addShare(r.CutOff, 1)
	if r.FirstToken != nil {
		t.FirstToken.add(*r.FirstToken)
	}
	if r.Cost != nil {
		t.Cost.Sum, t.Cost.Count = t.Cost.Sum+*r.Cost, t.Cost.Count+1
	}
}

// AddRequest counts a request, or a part of one, in the failure rate. A negative weight takes a part back.
func (t *Tally) AddRequest(failed bool, weight float64) { t.Failed.addShare(failed, weight) }

// Merge adds a newer tally.
func (t *Tally) Merge(newer Tally) {
	t.Replies += newer.Replies
	t.Seconds.merge(newer.Seconds)
	t.FirstToken.merge(newer.FirstToken)
	t.Cost.merge(newer.Cost)
	t.CutOff.merge(newer.CutOff)
	t.Failed.merge(newer.Failed)
	t.Regenerated.merge(newer.Regenerated)
}

// fade returns what older values must be weighted by, for them and the newer to fit the window.
func fade(older, newer float64) float64 {
	if older == 0 {
		return 1
	}
	return min(1, max(0, window-newer)/older)
}

type mean struct {
	Sum   float64 `json:"sum"`
	Count float64 `json:"count"`
}

func (m *mean) addShare(is bool, weight float64) {
	if m.Count += weight; is {
		m.Sum += weight
	}
}

func (m *mean) merge(newer mean) {
	weight := fade(m.Count, newer.Count)
	m.Sum, m.Count = weight*m.Sum+newer.Sum, weight*m.Count+newer.Count
}

func (m mean) times(factor float64) *float64 {
	if m.Count <= 0 {
		return nil
	}
	return rounded(factor * m.Sum / m.Count)
}

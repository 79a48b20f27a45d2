package rating

// minVotes is how many votes a model needs before its interval can be trusted.
const minVotes = 30

// unknownSE is the doubt, in points, about where a component stands against the rest.
const unknownSE = 350

// The reasons for which a rating is provisional.
const (
	whyDisconnected = "no votes link it to the main group of models"
	whyUndefeated   = "it has won every vote"
	whyWinless      = "it has lost every vote"
	whyOneSided     = "the votes that link it to the other models all went one way"
	whyFewVotes     = "it has fewer than 30 votes"
)

// A record is how one model has fared.
type record struct {
	wins, losses, ties float64
	scc                int
	inLargestSCC       bool
	firmlyLinked       bool // to the main group: see [field.firmlyLinked]
}

func (r record) votes() float64 { return r.wins + r.losses + r.ties }

// doubt says why the record gives only a provisional rating, or returns "".
func (r record) doubt() string {
	switch {
	case r.votes() >= minVotes && r.firmlyLinked:
		return ""
	case r.wins == r.votes():
		return whyUndefeated
	case r.losses == r.votes():
		return whyWinless
	case r.firmlyLinked:
		return whyFewVotes
	default:
		return whyOneSided
	}
}

// bounded reports whether the rating is settled, and by votes that limit it from both sides.
func (r record) bounded() bool { return r.doubt() == "" && r.inLargestSCC }

func (f *field) records() []record {
	sccs, largest := f.sccs()
	linked := f.firmlyLinked(sccs)
	records := make([]record, len(f.models))
	for i, scc := range sccs {
		records[i] = record{scc: scc, inLargestSCC: scc == largest, firmlyLinked: linked[i]}
	}
	for _, c := range f.cells {
		a, b := &records[c.a], &records[c.b]
		a.wins, a.losses, a.ties = a.wins+c.wins, a.losses+c.losses, a.ties+c.ties
		b.wins, b.losses, b.ties = b.wins+c.losses, b.losses+c.wins, b.ties+c.ties
	}
	return records
}

// addPrior shares each model's made-up votes among its opponents, as its real votes
// are shared. A prior that pulled all models to one mean would instead squeeze a long
// line of champions, and more so with every challenger that joined it.
func (f *field) addPrior(prior float64, records []record) {
	outside := make([]float64, len(records)) // by SCC: its votes against other SCCs
	for _, c := range f.cells {
		if a, b := records[c.a].scc, records[c.b].scc; a != b {
			outside[a] += c.votes()
			outside[b] += c.votes()
		}
	}
	for i := range f.cells {
		c := &f.cells[i]
		a, b := records[c.a], records[c.b]
		c.prior = prior * (c.votes()/a.votes() + c.votes()/b.votes())
		if a.scc != b.scc { // nothing else bounds this gap, so each SCC gets a model's default
			c.prior = max(c.prior, DefaultPrior*c.votes()/min(outside[a.scc], outside[b.scc]))
		}
	}
}

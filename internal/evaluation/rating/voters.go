package rating

import (
	"cmp"
	"slices"
)

// enoughVoters is how many voters, of equal weight, a model needs before their
// disagreement alone may set its interval. With fewer it can only widen it.
const enoughVoters = 20

// repeatVoters is what changes in the noise when each voter's votes are summed before
// they are squared, rather than taken as independent.
type repeatVoters struct {
	// excess is that change. It is nil when the voters link over maxFill pairs of
	// models; each variance is then scaled as the noise of its own parameter is.
	excess     *form
	parameters []exposure
}

// An exposure sums over the votes that bear on one parameter.
type exposure struct {
	votes, noise float64
	// samePairs counts the ordered pairs of those votes that one voter cast.
	samePairs, excessNoise float64
}

func (r *repeatVoters) adjust(variance float64, i int, x []float64) float64 {
	e, byVoter := r.parameters[i], variance
	if r.excess != nil {
		byVoter += r.excess.at(x)
	} else if e.noise > 0 {
		byVoter *= 1 + e.excessNoise/e.noise
	}
	if voters := e.votes * e.votes / (e.votes + e.samePairs); voters >= enoughVoters {
		return byVoter
	}
	return max(variance, byVoter)
}

// A share is one voter's part in one parameter.
type share struct {
	votes, surprise, noise float64
}

// A voterReader sums voters one at a time, in memory that does not grow with them.
type voterReader struct {
	repeatVoters
	estimate []float64
	links    map[pair]float64
	shares   []share // of the current voter, by parameter
	touched  []int32 // the parameters with a share
}

func (f *field) readVoters(opts Options, estimate []float64) (*repeatVoters, error) {
	r := voterReader{
		repeatVoters: repeatVoters{excess: newForm(len(f.models), 0), parameters: make([]exposure, len(estimate))},
		estimate:     estimate, links: map[pair]float64{}, shares: make([]share, len(estimate)),
	}
	for _, c := range f.cells {
		noise := c.noise(logistic(c.lead(estimate)))
		c.touches(len(f.models), func(i int, x float64) {
			r.parameters[i].votes += c.votes()
			r.parameters[i].noise += x * x * noise
		})
	}
	numbers := f.numbers()
	for tallies := range opts.Voters {
		for _, t := range tallies {
			if err := t.check(); err != nil {
				return nil, err
			}
			a, hasA := numbers[t.A]
			b, hasB := numbers[t.B]
			if hasA && hasB && t.counts() {
				r.addVotes(newCell(t, a, b, opts.Controlled))
			}
		}
		r.endVoter()
	}
	return r.finish(), nil
}

// touches calls visit with each parameter in the meeting's lead, and its coefficient there.
func (m meeting) touches(models int, visit func(parameter int, x float64)) {
	visit(int(m.a), 1)
	visit(int(m.b), -1)
	for k, x := range m.features() {
		visit(models+k, x)
	}
}

// addVotes takes some of the current voter's votes out of the independent noise.
func (r *voterReader) addVotes(c cell) {
	lead := c.lead(r.estimate)
	surprise, noise := c.surprise(lead), c.noise(logistic(lead))
	models := len(r.shares) - numEffects
	c.touches(models, func(i int, x float64) {
		s := &r.shares[i]
		if s.votes == 0 && i < models {
			r.touched = append(r.touched, int32(i))
		}
		s.votes, s.surprise, s.noise = s.votes+c.votes(), s.surprise+x*surprise, s.noise+x*x*noise
	})
	if r.excess != nil {
		r.links[pair{c.a, c.b}] -= noise
		r.excess.addEffects(c.meeting, -noise)
	}
}

// endVoter puts the current voter's votes back as one, and makes way for the next.
func (r *voterReader) endVoter() {
	models := len(r.shares) - numEffects
	r.touched = append(r.touched, int32(models+sideEffect), int32(models+lengthEffect))
	if r.excess != nil {
		r.addSquare(r.touched)
	}
	for _, i := range r.touched {
		s, e := r.shares[i], &r.parameters[i]
		e.samePairs += s.votes * (s.votes - 1)
		e.excessNoise += s.surprise*s.surprise - s.noise
		r.shares[i] = share{}
	}
	r.touched = r.touched[:0]
}

// addSquare adds the outer product of the current voter's surprises to the excess.
func (r *voterReader) addSquare(touched []int32) {
	met, effects := touched[:len(touched)-numEffects], touched[len(touched)-numEffects:]
	for n, a := range met {
		for _, b := range met[:n] {
			r.links[pair{min(a, b), max(a, b)}] -= r.shares[a].surprise * r.shares[b].surprise
		}
		if len(r.links) > maxFill {
			r.excess, r.links = nil, nil
			return
		}
	}
	for k, effect := range effects {
		for _, i := range touched {
			r.excess.byEffect[k][i] += r.shares[effect].surprise * r.shares[i].surprise
		}
	}
}

func (r *voterReader) finish() *repeatVoters {
	if r.excess != nil {
		r.excess.links = make([]link, 0, len(r.links))
		for p, weight := range r.links {
			r.excess.links = append(r.excess.links, link{p, weight})
		}
		slices.SortFunc(r.excess.links, func(l, m link) int { return cmp.Or(cmp.Compare(l.a, m.a), cmp.Compare(l.b, m.b)) })
	}
	return &repeatVoters{r.excess, r.parameters}
}

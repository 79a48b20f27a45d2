package rating

import "gonum.org/v1/gonum/floats"

// A pair is two models' numbers, the lower first.
type pair struct{ a, b int32 }

type link struct {
	pair
	weight float64
}

// A form is a symmetric matrix over the parameters that ignores a common shift of
// the strengths. Among the strengths it is thus the Laplacian of a weighted graph.
type form struct {
	links []link
	// byEffect holds the matrix's last rows in full.
	byEffect [numEffects][]float64
}

func newForm(models, links int) *form {
	q := &form{links: make([]link, 0, links)}
	for k := range q.byEffect {
		q.byEffect[k] = make([]float64, models+numEffects)
	}
	return q
}

// addEffects adds the effects' part of weight times the meeting's squared lead.
func (q *form) addEffects(m meeting, weight float64) {
	for k, x := range m.features() {
		m.addTo(q.byEffect[k], weight*x)
	}
}

// at returns xᵀQx.
func (q *form) at(x []float64) float64 {
	var sum float64
	for _, l := range q.links {
		gap := x[l.a] - x[l.b]
		sum += l.weight * gap * gap
	}
	strengths, effects := split(x)
	for k, row := range q.byEffect {
		if effects[k] != 0 {
			withStrengths, withEffects := split(row)
			sum += effects[k] * (2*floats.Dot(withStrengths, strengths) + floats.Dot(withEffects, effects))
		}
	}
	return sum
}

// A solver solves Qx = b for a form Q: the strengths by their Laplacian, and the two
// effects by its Schur complement.
type solver struct {
	strengths *laplacian
	// projections holds, for each effect, the strengths that best mimic one unit of it.
	projections [numEffects][]float64
	schur       [numEffects][numEffects]float64
}

func (s *solver) factor(q *form) {
	s.strengths.factor(q.links)
	for k, row := range q.byEffect {
		withStrengths, withEffects := split(row)
		s.projections[k] = make([]float64, len(withStrengths))
		s.strengths.solve(s.projections[k], withStrengths, exactly)
		for j, other := range q.byEffect {
			s.schur[k][j] = withEffects[j] - floats.Dot(other[:len(withStrengths)], s.projections[k])
		}
	}
}

func (s *solver) solve(x, b []float64, within tolerance) {
	strengths, effects := split(x)
	bStrengths, bEffects := split(b)
	s.strengths.solve(strengths, bStrengths, within)

	u := bEffects[0] - floats.Dot(s.projections[0], bStrengths)
	v := bEffects[1] - floats.Dot(s.projections[1], bStrengths)
	m := s.schur
	determinant := m[0][0]*m[1][1] - m[0][1]*m[1][0]
	effects[0], effects[1] = (m[1][1]*u-m[0][1]*v)/determinant, (m[0][0]*v-m[1][0]*u)/determinant
	for k, projection := range s.projections {
		floats.AddScaled(strengths, -effects[k], projection)
	}
}

package rating

// Clustering is how many times each variance grew when votes were summed by voter. That depends on
// how people vote more than on how many have, so it holds for later fits. A new model's is 1.
type Clustering map[parameter]float64

// A parameter is a model's strength, or else an effect, in any fit.
type parameter struct {
	model  string
	effect int
}

func (f *field) parameter(i int) parameter {
	if i < len(f.models) {
		return parameter{model: f.models[i]}
	}
	return parameter{effect: i - len(f.models)}
}

// note returns the variance by voter, and remembers its ratio to the independent one.
func (c Clustering) note(p parameter, independent, byVoter float64) float64 {
	if independent > 0 {
		c[p] = byVoter / independent
	}
	return byVoter
}

func (c Clustering) apply(p parameter, independent float64) float64 {
	if ratio, known := c[p]; known {
		return ratio * independent
	}
	return independent
}

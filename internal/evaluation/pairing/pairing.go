// Package pairing chooses who meets in a battle. Votes go where a verdict is
// open: the champion against a challenger on trial. A small share goes to the
// contestants who have no trial, so that everyone stays linked to everyone else
// by battles and can be rated on one scale. Sides are always random.
package pairing

import "math/rand/v2"

// Contestant is a healthy, deployed submission.
type Contestant struct {
	Champion bool
	OnTrial  bool  // it has an open trial against the champion
	Battles  int64 // voted so far; may be a little stale
}

// exploringShare is the share of draws that trials give up when some contestant has none.
const exploringShare = 0.05

// Draw returns two different indexes into field, which must have two or more
// contestants. The first is shown on the left.
func Draw(r *rand.Rand, field []Contestant) (a, b int) {
	champion, challengers := -1, 0
	for i, c := range field {
		if c.Champion {
			champion = i
		} else if c.OnTrial {
			challengers++
		}
	}
	switch idle := len(field) - 1 - challengers; {
	case champion < 0 || challengers == 0:
		a, b = explore(r, field, func(Contestant) bool { return true })
	case idle > 0 && r.Float64() < exploringShare:
		a, b = explore(r, field, func(c Contestant) bool { return !c.Champion && !c.OnTrial })
	default:
		a, b = champion, nthChallenger(field, r.IntN(challengers))
	}
	if r.IntN(2) == 0 {
		return b, a
	}
	return a, b
}

func nthChallenger(field []Contestant, n int) int {
	for i := 0; ; i++ {
		if field[i].OnTrial && !field[i].Champion {
			if n == 0 {
				return i
			}
			n--
		}
	}
}

// headStart is added to a contestant's battles before they are weighed, so that
// a newcomer is favoured without shutting everyone else out.
const headStart = 100

// explore pairs one of the wanted contestants, favouring the least seen, with any other.
func explore(r *rand.Rand, field []Contestant, wanted func(Contestant) bool) (a, b int) {
	var total float64
	for i, c := range field {
		if wanted(c) {
			weight := 1 / float64(c.Battles+headStart)
			if total += weight; r.Float64()*total <= weight {
				a = i
			}
		}
	}
	return a, (a + 1 + r.IntN(len(field)-1)) % len(field)
}

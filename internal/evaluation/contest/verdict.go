package contest

// Verdict is how a model stands against the baseline.
type Verdict string

// The verdicts.
const (
	Better  Verdict = "better"
	NoWorse Verdict = "no_worse" // its win rate is shown to be above 0.5 less the Margin
	Worse   Verdict = "worse"
	Unknown Verdict = "unknown"
)

// Margin is how far below 0.5 the win rate of a model that is no worse may be.
const Margin = 0.05

// Flaw is why a judge is not believed.
type Flaw string

// The flaws.
const (
	Unreadable  Flaw = "unreadable"
	Positional  Flaw = "position"
	Flips       Flaw = "flips"
	AtOdds      Flaw = "people"
	LengthAlone Flaw = "length"
)

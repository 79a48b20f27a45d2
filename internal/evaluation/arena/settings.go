package arena

import (
	"cmp"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"gauntlet/internal/evaluation/trial"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
)

// Arena is a field of entries with its own champion, rule, leaderboard and voters.
type Arena struct {
	Name account.Arena `json:"name"`
	Settings
	State     State      `json:"state" enum:"upcoming,open,closed"`
	Final     bool       `json:"final" doc:"Whether its leaderboard is frozen, as it is soon after it closes."`
	Rule      trial.Rule `json:"rule" doc:"Of the trials that open from now on."`
	CreatedAt *time.Time `json:"created_at" doc:"Null for default."`

	ended bool // its closing has been acted on, whatever this replica's clock says
}

// Settings are what an operator decides about one arena.
type Settings struct {
	Title    string     `json:"title,omitempty"`
	Trial    Terms      `json:"trial,omitzero" required:"false"`
	OpensAt  *time.Time `json:"opens_at,omitempty" doc:"It takes no submissions or votes before this."`
	ClosesAt *time.Time `json:"closes_at,omitempty" doc:"Nor from this time on. Its champion goes on answering."`
}

// Terms take the place of the server's trial settings of the same names. A zero field leaves the server's, or the preset's if there is one.
type Terms struct {
	Preset    string  `json:"preset,omitempty" doc:"default, personal or fixed."`
	Margin    float64 `json:"margin,omitempty"`
	ErrorRate float64 `json:"error_rate,omitempty"`
	Budget    int64   `json:"budget,omitempty"`
	Promotion string  `json:"promotion,omitempty" doc:"manual or auto."`
}

// State is where an arena is between its dates.
type State string

// The states.
const (
	Upcoming State = "upcoming"
	Open     State = "open"
	Closed   State = "closed"
)

const maxTitle = 100 // in characters

func (t Terms) over(rule trial.Rule) (_ trial.Rule, err error) {
	if t.Preset != "" {
		rule, err = trial.Preset(t.Preset)
	}
	rule.Margin, rule.ErrorRate, rule.Budget = cmp.Or(t.Margin, rule.Margin), cmp.Or(t.ErrorRate, rule.ErrorRate), cmp.Or(t.Budget, rule.Budget)
	return rule, err
}

// AutoPromotes reports whether a verdict of better makes a champion, given what the server does.
func (t Terms) AutoPromotes(server bool) bool {
	return t.Promotion == "auto" || t.Promotion == "" && server
}

func (s Settings) check(server trial.Rule) error {
	var problems []fault.Problem
	if utf8.RuneCountInString(s.Title) > maxTitle || !utf8.ValidString(s.Title) || strings.ContainsFunc(s.Title, unicode.IsControl) {
		problems = append(problems, fault.Problem{Field: "title", Message: "must be one line of at most 100 characters"})
	}
	if s.OpensAt != nil && s.ClosesAt != nil && !s.OpensAt.Before(*s.ClosesAt) {
		problems = append(problems, fault.Problem{Field: "closes_at", Message: "must be after opens_at"})
	}
	if p := s.Trial.Promotion; p != "" && p != "manual" && p != "auto" {
		problems = append(problems, fault.Problem{Field: "trial.promotion", Message: "must be manual or auto"})
	}
	if problems != nil {
		return fault.New(fault.Invalid, "invalid_arena", "the arena's settings are not valid").WithProblems(problems...)
	}
	rule, err := s.Trial.over(server)
	return cmp.Or(err, rule.Check())
}

func (a Arena) stateAt(now time.Time) State {
	switch {
	case a.ended || a.ClosesAt != nil && !now.Before(*a.ClosesAt):
		return Closed
	case a.OpensAt != nil && now.Before(*a.OpensAt):
		return Upcoming
	default:
		return Open
	}
}

// CheckOpen refuses a submission or a vote outside the arena's dates.
func (a Arena) CheckOpen(now time.Time) error {
	switch a.stateAt(now) {
	case Closed:
		return fault.New(fault.Conflict, "arena_closed", "the arena %s closed at %s", a.Name, a.ClosesAt.Format(time.RFC3339)).
			WithHint("its champion still answers, and its leaderboard is final; an operator can reopen it with a later closes_at")
	case Upcoming:
		return fault.New(fault.Conflict, "arena_not_open", "the arena %s opens at %s", a.Name, a.OpensAt.Format(time.RFC3339)).WithHint("try again then")
	default:
		return nil
	}
}

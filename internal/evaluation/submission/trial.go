package submission

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"gauntlet/internal/evaluation/trial"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/lease"
)

// TrialID numbers a trial. Zero is none.
type TrialID int64

// TrialState is where a trial is in its life.
type TrialState string

// The states of a trial. A vote makes it Decided, and it is Closed once the verdict has been acted on.
const (
	TrialOpen      TrialState = "open"
	TrialDecided   TrialState = "decided"
	TrialClosed    TrialState = "closed"
	TrialAbandoned TrialState = "abandoned" // the challenger left, or the champion changed
)

// Trial is one challenger's test against one champion under one rule.
type Trial struct {
	ID                   TrialID
	Challenger, Champion ID
	Rule                 trial.Rule
	Score                trial.Score
	State                TrialState
	Verdict              trial.Verdict
	Battles, Failures    int64 // drawn for it, voted on or not; and those that the challenger failed
	OpenedAt, ClosedAt   time.Time
	championAway         bool
}

// GetTrial reads one trial.
func GetTrial(ctx context.Context, q *query.Queries, id TrialID) (*Trial, error) {
	row, err := q.GetTrial(ctx, int64(id))
	if err != nil {
		return nil, err
	}
	t, err := TrialFromRow(row)
	if err != nil || !t.IsOpen() {
		return t, err
	}
	status, err := q.SubmissionStatus(ctx, row.Champion)
	t.championAway = lease.Status(status) != lease.Deployed
	return t, err
}

// TrialFromRow decodes a trial.
func TrialFromRow(row query.Trial) (*Trial, error) {
	t := &Trial{
		ID: TrialID(row.ID), Challenger: ID(row.Challenger), Champion: ID(row.Champion),
		State: TrialState(row.State), Verdict: trial.Verdict(row.Verdict), Battles: row.Battles, Failures: row.Failures,
		OpenedAt: time.UnixMilli(row.OpenedAt).UTC(), ClosedAt: time.UnixMilli(row.ClosedAt).UTC(),
	}
	return t, errors.Join(store.Decode(row.Rule, &t.Rule), store.Decode(row.Score, &t.Score))
}

// IsOpen reports whether there is a trial, and votes still count in it.
func (t *Trial) IsOpen() bool { return t != nil && t.State == TrialOpen }

// Reliable reports whether the challenger, if there is a trial, failed few enough of its battles to be promoted.
func (t *Trial) Reliable() bool { return t == nil || trial.Reliable(t.Battles, t.Failures) }

// TrialRecord is a trial as records show it.
type TrialRecord struct {
	Champion     ID             `json:"champion"`
	State        TrialState     `json:"state" enum:"open,closed,abandoned"`
	Verdict      *trial.Verdict `json:"verdict" doc:"better, no_worse, worse or even; null until there is one."`
	Rule         trial.Rule     `json:"rule"`
	Wins         int64          `json:"wins" doc:"Of the votes that count in the trial, as are losses and ties."`
	Losses       int64          `json:"losses"`
	Ties         int64          `json:"ties"`
	Voters       int64          `json:"voters"`
	SetAside     int64          `json:"set_aside" doc:"Votes left out of those, since their app or voter always picks the same side."`
	WinRate      *WinRate       `json:"win_rate" doc:"Null until there is a win or a loss."`
	Battles      int64          `json:"battles" doc:"Drawn for the trial, whether or not they got a vote."`
	Failures     int64          `json:"failures" doc:"Of those battles, the ones in which the challenger gave no reply."`
	Reliable     bool           `json:"reliable" doc:"It failed few enough of them to be promoted."`
	Progress     float64        `json:"progress" doc:"From 0 to 1. It falls when a lead melts."`
	VotesLeft    *int64         `json:"votes_left" doc:"About how many more votes an open trial needs; null while it is stalled."`
	DaysLeft     *float64       `json:"days_left" doc:"At the pace so far; null before the first vote."`
	VotersNeeded *int64         `json:"voters_needed" doc:"The fewest new voters who could cast votes_left."`
	Stalled      bool           `json:"stalled" doc:"More votes like the latest will not move it."`
	StallReason  *trial.Stall   `json:"stall_reason" doc:"visitors, no_user, few_voters, one_sided, swipes or no_champion; null unless it is stalled."`
	StallAdvice  *string        `json:"stall_advice" doc:"The reason in words, and what to do."`
	OpenedAt     time.Time      `json:"opened_at"`
	ClosedAt     *time.Time     `json:"closed_at"`
}

// WinRate is the challenger's share of the votes that are not ties.
type WinRate struct {
	Value float64 `json:"value"`
	Lower float64 `json:"lower" doc:"However often one looks, the true rate is ever below this at most at the trial's error rate."`
	Upper float64 `json:"upper" doc:"Likewise, above this."`
}

func (w WinRate) String() string {
	return fmt.Sprintf("%.3f (%.3f to %.3f)", w.Value, w.Lower, w.Upper)
}

func (t *Trial) winRate() *WinRate {
	decisive := t.Score.Wins + t.Score.Losses
	if decisive == 0 {
		return nil
	}
	lower, upper := t.Rule.Interval(t.Score)
	return &WinRate{Value: float64(t.Score.Wins) / float64(decisive), Lower: lower, Upper: upper}
}

// Record returns the trial's public face, with a forecast if it is open and can move.
func (t *Trial) Record(now time.Time) TrialRecord {
	r := TrialRecord{
		Champion: t.Champion, State: t.State, Verdict: unlessZero(t.Verdict), Rule: t.Rule,
		Wins: t.Score.Wins, Losses: t.Score.Losses, Ties: t.Score.Ties, Voters: t.Score.Voters,
		SetAside: t.Score.SetAside, WinRate: t.winRate(), Battles: t.Battles, Failures: t.Failures, Reliable: t.Reliable(), OpenedAt: t.OpenedAt,
	}
	if t.Verdict != trial.Open {
		r.State, r.Progress = TrialClosed, 1
	}
	if !t.IsOpen() {
		r.ClosedAt = &t.ClosedAt
		return r
	}
	outlook := t.Rule.Outlook(t.Score)
	r.Progress = math.Round(outlook.Progress*1000) / 1000
	stall := t.Rule.Stall(t.Score)
	if t.championAway {
		stall = trial.NoChampion
	}
	if stall != trial.Moving {
		r.Stalled, r.StallReason, r.StallAdvice = true, &stall, new(stall.Advice())
		return r
	}
	r.VotesLeft, r.VotersNeeded = &outlook.VotesLeft, &outlook.VotersNeeded
	if votes := t.Score.Total(); votes > 0 {
		days := now.Sub(t.OpenedAt).Hours() / 24 * float64(outlook.VotesLeft) / float64(votes)
		r.DaysLeft = new(math.Ceil(days*1000) / 1000)
	}
	return r
}

// TrialSummary says in a few words how the submission stands against the champion, or "" if it does not.
func (r Record) TrialSummary() string {
	t := r.Trial
	if r.IsChampion {
		return "champion"
	}
	if t == nil || t.State == TrialAbandoned {
		return ""
	}
	rate := ""
	if t.WinRate != nil {
		rate = ", win rate " + t.WinRate.String()
	}
	switch {
	case t.Verdict != nil:
		return string(*t.Verdict) + rate
	case t.StallAdvice != nil:
		return "trial stalled" + rate + "; " + *t.StallAdvice
	case t.DaysLeft == nil:
		return fmt.Sprintf("trial %.0f%%, about %d votes left", 100*t.Progress, *t.VotesLeft)
	default:
		return fmt.Sprintf("trial %.0f%%%s, about %d votes and %s left", 100*t.Progress, rate, *t.VotesLeft, Roughly(*t.DaysLeft))
	}
}

// Roughly puts a number of days in the unit that suits it.
func Roughly(days float64) string {
	switch {
	case days >= 2:
		return fmt.Sprintf("%.0f days", days)
	case days*24 >= 2:
		return fmt.Sprintf("%.0f hours", days*24)
	default:
		return fmt.Sprintf("%.0f min", math.Ceil(days*24*60))
	}
}

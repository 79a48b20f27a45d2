package console

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/a-h/templ"

	"gauntlet/internal/evaluation/export"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
)

// A cell is one value under its column's name.
type cell struct{ column, value string }

func cellsOf(r submission.Record, controlled bool) []cell {
	var value, lower, upper *float64
	var rank *int
	provisional := ""
	if rating := ratingOf(r, controlled); rating != nil {
		value, lower, upper, rank, provisional = &rating.Value, &rating.Lower, &rating.Upper, rating.Rank, strconv.FormatBool(rating.Provisional)
	}
	safety, figures := cmp.Or(r.Safety, &submission.Safety{}), r.LiveFigures()
	var group submission.RollUp
	var groupBattles *int64
	if r.RollUp != nil {
		group, groupBattles = *r.RollUp, &r.RollUp.NumBattles
	}
	return []cell{
		{"rank", number(rank)},
		{"submission_id", export.AsText(string(r.SubmissionID))},
		{"display_name", export.AsText(r.DisplayName)},
		{"developer_uid", export.AsText(r.DeveloperUID)},
		{"language_model", export.AsText(r.LanguageModel)},
		{"status", string(r.Status)},
		{"rating", number(value)},
		{"lower", number(lower)},
		{"upper", number(upper)},
		{"provisional", provisional},
		{"num_battles", number(&r.NumBattles)},
		{"num_wins", number(&r.NumWins)},
		{"num_ties", number(&r.NumTies)},
		{"win_ratio", number(r.WinRatio)},
		{"median_latency_seconds", number(medianLatency(r))},
		{"model_num_parameters", number(r.ModelNumParameters)},
		{"family_friendly_score", number(r.FamilyFriendlyScore)},
		{"is_champion", strconv.FormatBool(r.IsChampion)},
		{"submitted_at", r.SubmittedAt.Format(time.RFC3339)},
		{"family_friendly_lower", number(safety.Lower)},
		{"family_friendly_upper", number(safety.Upper)},
		{"first_token_p50_seconds", exact(figures.FirstTokenP50)},
		{"first_token_p95_seconds", exact(figures.FirstTokenP95)},
		{"latency_p50_seconds", exact(figures.LatencyP50)},
		{"latency_p95_seconds", exact(figures.LatencyP95)},
		{"failure_rate", exact(figures.FailureRate)},
		{"cost_per_1000_replies", exact(figures.CostPerThousand)},
		{"regenerate_rate", number(regenerateRate(r))},
		{"win_share", number(r.WinShare)},
		{"group", export.AsText(group.Name)},
		{"group_battles", number(groupBattles)},
		{"group_win_share", number(group.WinShare)},
	}
}

// number leaves the cell empty for what has not been measured.
func number[T int | int64 | float64](n *T) string {
	if n == nil {
		return ""
	}
	return strconv.FormatFloat(math.Round(float64(*n)*1e4)/1e4, 'f', -1, 64)
}

// exact is [number] for a figure that is rounded already, and may be tiny.
func exact(n *float64) string {
	if n == nil {
		return ""
	}
	return strconv.FormatFloat(*n, 'f', -1, 64)
}

func (c *Console) leaderboardCSV(w http.ResponseWriter, r *http.Request, caller account.Caller) (templ.Component, error) {
	view := viewOf(r, caller)
	view.Limit = math.MaxInt32
	records, err := c.Board.Rows(r.Context(), view)
	if err != nil {
		return nil, err
	}
	rows := make([][]string, 1+len(records))
	for _, cell := range cellsOf(submission.Record{}, false) {
		rows[0] = append(rows[0], cell.column)
	}
	for i, record := range records {
		for _, cell := range cellsOf(record, view.Controlled) {
			rows[1+i] = append(rows[1+i], cell.value)
		}
	}
	w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	w.Header().Set("Content-Disposition", `attachment; filename="leaderboard.csv"`)
	fmt.Fprint(w, "\uFEFF")             // or Excel misreads every name that is not ASCII
	_ = csv.NewWriter(w).WriteAll(rows) // it fails only when the browser has gone
	return nil, nil
}

package api

import (
	"context"
	"strconv"
	"time"

	"gauntlet/internal/evaluation/leaderboard"
	"gauntlet/internal/evaluation/rating"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/web"
)

func (a *API) leaderboardRoutes() {
	handle(a, route{"leaderboard", "GET /leaderboard", web.Everyone, "List the submissions, best first"}, a.leaderboard)
}

// Leaderboard is a page of records, which of all to ship, and what sways voters apart from the model.
type Leaderboard struct {
	Page[submission.Record]
	Advice  leaderboard.Advice `json:"advice" doc:"Which to ship, of the whole arena, whatever the filters."`
	Effects *rating.Effects    `json:"effects" doc:"What length and side are worth, in rating points."`
}

type leaderboardInput struct {
	Paging
	Statuses     []lease.Status     `query:"status" enum:"pending,deployed,failed,inactive,torndown" doc:"Separated by commas."`
	StartDate    string             `query:"start_date" doc:"Submitted on or after this day in UTC, or this RFC 3339 time."`
	EndDate      string             `query:"end_date" doc:"Submitted on or before this day in UTC, or before this RFC 3339 time."`
	RankingGroup string             `query:"ranking_group" enum:"single,blended"`
	Owner        string             `query:"developer_uid"`
	Search       string             `query:"search" maxLength:"200" doc:"Text in the id, name, owner or model group, whatever its case."`
	Sort         leaderboard.Order  `query:"sort" enum:"battles,win_share,win_ratio,newest,latency,size,safety" doc:"In place of the rating. The most come first, but the lowest latency does."`
	Ascending    bool               `query:"ascending" doc:"Reverses the order. Rows that lack the figure stay last."`
	RollUp       leaderboard.RollUp `query:"roll_up" enum:"model_group,developer" doc:"Shows each group as its best-rated submission."`
	Controlled   bool               `query:"controlled" doc:"Orders by controlled_rating."`
}

func (a *API) leaderboard(ctx context.Context, c account.Caller, in *leaderboardInput) (board Leaderboard, err error) {
	offset, err := in.position()
	if err != nil {
		return board, err
	}
	view := leaderboard.View{
		Viewer: c, Statuses: in.Statuses, RankingGroup: in.RankingGroup, RollUp: in.RollUp, Controlled: in.Controlled,
		Owner: in.Owner, Search: in.Search, Sort: in.Sort, Ascending: in.Ascending,
		Offset: int(offset), Limit: in.Limit + 1,
	}
	if view.From, err = moment("start_date", in.StartDate, 0); err != nil {
		return board, err
	}
	if view.Until, err = moment("end_date", in.EndDate, 1); err != nil {
		return board, err
	}
	records, err := a.Board.Rows(ctx, view)
	if err != nil {
		return board, err
	}
	board.Page = pageOf(records, in.Limit, func(int) string { return strconv.Itoa(view.Offset + in.Limit) })
	own, err := a.Arenas.Get(ctx, c, c.Arena)
	if err != nil {
		return board, err
	}
	if board.Advice, err = a.Board.Advise(ctx, own); err != nil {
		return board, err
	}
	board.Effects, err = a.Board.Effects(ctx, c.Arena)
	return board, err
}

// moment reads a time, or a day, which stands for its start plus so many days.
func moment(name, text string, days int) (time.Time, error) {
	if day, err := time.Parse(time.DateOnly, text); err == nil {
		return day.AddDate(0, 0, days), nil
	}
	t, err := time.Parse(time.RFC3339, text)
	if err != nil && text != "" {
		return t, fault.New(fault.Invalid, "invalid_date", "%s is %.40q, which is not a date", name, text).WithHint("write it as in 2026-03-28")
	}
	return t, nil
}

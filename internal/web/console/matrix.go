package console

import (
	"net/http"
	"slices"

	"github.com/a-h/templ"

	"gauntlet/internal/evaluation/leaderboard"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
)

func (c *Console) matrix(_ http.ResponseWriter, r *http.Request, caller account.Caller) (templ.Component, error) {
	b, err := c.best(r, caller, matrixRows)
	if err != nil {
		return nil, err
	}
	// Most battles are the champion's, so without it the table could be empty.
	isChampion := func(r submission.Record) bool { return r.IsChampion }
	if id := b.Advice.Champion; id != nil && b.Total > len(b.Records) && !slices.ContainsFunc(b.Records, isChampion) {
		champion, err := submission.GetIn(r.Context(), c.DB.Queries, caller.Arena, *id)
		if err != nil {
			return nil, err
		}
		b.Records[len(b.Records)-1] = champion.Record(c.Eligibility, caller)
	}
	ids := make([]submission.ID, len(b.Records))
	for i, record := range b.Records {
		ids[i] = record.SubmissionID
	}
	scores, err := c.Board.HeadToHead(r.Context(), caller.Arena, ids)
	return matrixPage(b, scores), err
}

func votesIn(s leaderboard.Score) int64 { return s.Wins + s.Losses + s.Ties }

// winShare counts a tie as half a win, as ratings do.
func winShare(s leaderboard.Score) float64 {
	return (float64(s.Wins) + float64(s.Ties)/2) / float64(votesIn(s))
}

// heat names the style sheet's shade for a score.
func heat(s leaderboard.Score) string {
	switch share := winShare(s); {
	case votesIn(s) < 10:
	case share >= 0.6:
		return "far-ahead"
	case share >= 0.52:
		return "ahead"
	case share <= 0.4:
		return "far-behind"
	case share <= 0.48:
		return "behind"
	}
	return "level"
}

package battle

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/evaluation/trial"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

// Outcome is how a battle went for one of its contestants.
type Outcome string

// The outcomes. A vote of both bad is Tied.
const (
	Won  Outcome = "won"
	Lost Outcome = "lost"
	Tied Outcome = "tied"
)

var outcomes = map[trial.Outcome]Outcome{trial.Win: Won, trial.Loss: Lost, trial.Tie: Tied}

// PastBattle is a battle from one contestant's side. It names no battle, app or voter.
type PastBattle struct {
	VotedAt       time.Time           `json:"voted_at"`
	Outcome       Outcome             `json:"outcome" enum:"won,lost,tied"`
	Source        Source              `json:"source" enum:"ballot,swipe"`
	Opponent      submission.ID       `json:"opponent"`
	Conversation  prompt.Conversation `json:"conversation"`
	Reply         string              `json:"reply"`
	OpponentReply string              `json:"opponent_reply"`

	ToolCalls         []prompt.ToolCall `json:"tool_calls,omitempty"`
	OpponentToolCalls []prompt.ToolCall `json:"opponent_tool_calls,omitempty"`
}

// One call of [Battles.PastBattles] stops once it has looked at so many votes, or read so many bytes of text.
const (
	pastVotes = 512
	pastBytes = 4 << 20
)

// PastBattles lists a submission's rated battles that still have their text, newest first: all for an admin, and
// for its owner those that their voters shared. An outcome of "" is any. A page may be short or
// empty and yet not be the last: the list ends when next is "".
func (bs *Battles) PastBattles(ctx context.Context, c account.Caller, id submission.ID, outcome Outcome, cursor string, limit int) (battles []PastBattle, next string, err error) {
	if _, err := bs.lifecycle.Managed(ctx, c, id); err != nil {
		return nil, "", err
	}
	if !slices.Contains([]Outcome{"", Won, Lost, Tied}, outcome) {
		return nil, "", fault.New(fault.Invalid, "invalid_outcome", "%.20q is not an outcome", outcome).WithHint("use won, lost or tied")
	}
	mark, err := parseBookmark(cursor)
	if err != nil {
		return nil, "", err
	}
	for bytes, seen, step := 0, 0, min(max(limit, 0)+1, pastVotes); seen < pastVotes; seen, step = seen+step, min(4*step, pastVotes-seen-step) {
		votes, err := bs.votesAfter(ctx, id, c.Role == account.Admin, mark, step)
		if err != nil {
			return nil, "", err
		}
		for _, vote := range votes {
			went := outcomes[arena.Vote{A: submission.ID(vote.A), Winner: arena.Winner(vote.Winner)}.OutcomeFor(id)]
			if readable(vote) && (outcome == "" || outcome == went) {
				if len(battles) >= limit || bytes >= pastBytes {
					return battles, mark.String(), nil
				}
				battle, size, err := bs.readPast(ctx, id, vote, went)
				if err == nil {
					battles, bytes = append(battles, battle), bytes+size
				} else if !store.Absent(err) { // its voter may just have been forgotten
					return nil, "", err
				}
			}
			mark = mark.past(vote.VotedAt)
		}
		if len(votes) < step {
			return battles, "", nil
		}
	}
	return battles, mark.String(), nil
}

func readable(vote query.SubmissionsVotesRow) bool {
	return vote.HasText && arena.Rated(vote.Uncounted)
}

func (bs *Battles) votesAfter(ctx context.Context, id submission.ID, unshared bool, mark bookmark, n int) ([]query.SubmissionsVotesRow, error) {
	rows, err := bs.db.SubmissionsVotes(ctx, query.SubmissionsVotesParams{
		SubmissionID: string(id), Unshared: unshared, Until: mark.votedAt, RowLimit: int32(mark.passed) + int32(n),
	})
	return rows[min(int(mark.passed), len(rows)):], err
}

func (bs *Battles) readPast(ctx context.Context, id submission.ID, vote query.SubmissionsVotesRow, went Outcome) (_ PastBattle, bytes int, err error) {
	text, err := bs.db.GetBattleText(ctx, vote.ID)
	if err != nil {
		return PastBattle{}, 0, err
	}
	var b Battle
	err = b.read(text)
	opponent, own, other := vote.B, b.A, b.B
	if submission.ID(opponent) == id {
		opponent, own, other = vote.A, b.B, b.A
	}
	return PastBattle{
		VotedAt: time.UnixMilli(vote.VotedAt).UTC(), Outcome: went, Source: Source(vote.Source), Opponent: submission.ID(opponent), Conversation: b.Conversation,
		Reply: own.Text, ToolCalls: own.ToolCalls, OpponentReply: other.Text, OpponentToolCalls: other.ToolCalls,
	}, len(text.Conversation) + len(own.String()) + len(other.String()), err
}

// A bookmark is a place among votes: a millisecond, and how many of its votes are passed. So it gives away no battle's id.
type bookmark struct {
	votedAt int64
	passed  uint16
}

func (m bookmark) String() string { return fmt.Sprintf("%d-%d", m.votedAt, m.passed) }

func (m bookmark) past(votedAt int64) bookmark {
	if votedAt == m.votedAt {
		return bookmark{votedAt, m.passed + 1}
	}
	return bookmark{votedAt, 1}
}

func parseBookmark(cursor string) (m bookmark, err error) {
	if cursor == "" {
		return bookmark{votedAt: math.MaxInt64}, nil
	}
	if _, err := fmt.Sscanf(cursor, "%d-%d", &m.votedAt, &m.passed); err != nil || m.String() != cursor || m.passed > maxPassed {
		return m, fault.New(fault.Invalid, "invalid_cursor", "the cursor is not one that this list gave out").WithHint("pass next_cursor unchanged, or leave it out")
	}
	return m, nil
}

// maxPassed is far more votes than one millisecond gets.
const maxPassed = 2000

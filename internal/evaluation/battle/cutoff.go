package battle

import (
	"context"
	"sync"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/reply"
)

// replyCounts holds each submission's replies, and those that were cut off, since the last save. So neither a reply nor a vote costs a write for them.
type replyCounts struct {
	mu      sync.Mutex
	unsaved map[submission.ID]query.AddRepliesParams
}

func (c *replyCounts) add(id submission.ID, r reply.Reply) {
	c.mu.Lock()
	defer c.mu.Unlock()
	count := c.unsaved[id]
	count.SubmissionID = string(id)
	if count.Replies++; r.CutOff {
		count.CutOff++
	}
	c.unsaved[id] = count
}

// SaveReplyCounts adds this replica's counts to the standings. Those that a failure or a stop loses are left out of both sides of the share.
func (bs *Battles) SaveReplyCounts(ctx context.Context) error {
	bs.replies.mu.Lock()
	counts := bs.replies.unsaved
	bs.replies.unsaved = map[submission.ID]query.AddRepliesParams{}
	bs.replies.mu.Unlock()
	if len(counts) == 0 {
		return nil
	}
	return bs.db.WriteGrouped(ctx, func(ctx context.Context, tx store.Tx) error {
		for _, count := range counts {
			if err := tx.AddReplies(ctx, count); err != nil {
				return err
			}
		}
		return nil
	})
}

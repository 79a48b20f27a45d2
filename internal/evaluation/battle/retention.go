package battle

import (
	"context"
	"time"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

// textChunk is smaller than chunk, because every byte of a text is overwritten.
const textChunk = 64

var errTextGone = fault.New(fault.NotFound, errNoBattle.Code, "this battle's text has been deleted").
	WithHint("any vote on it still counts; start a new battle, with a new Idempotency-Key if you send one")

// ExpireTexts deletes the conversations, replies, feedback and chats that are past the retention period, oldest first.
// Each chunk shares a commit with the votes of its moment, so a long backlog keeps none of them waiting.
func (bs *Battles) ExpireTexts(ctx context.Context) error {
	if bs.config.Retention == 0 {
		return bs.eraseCopies(ctx)
	}
	old := query.ExpireConversationsParams{Before: time.Now().Add(-bs.config.Retention).UnixMilli(), RowLimit: textChunk}
	if err := bs.erase(ctx, func(ctx context.Context, tx store.Tx) (int64, error) { return tx.ExpireConversations(ctx, old) }); err != nil {
		return err
	}
	if err := bs.erase(ctx, func(ctx context.Context, tx store.Tx) (int64, error) {
		return tx.ExpireChats(ctx, query.ExpireChatsParams(old))
	}); err != nil {
		return err
	}
	return bs.eraseCopies(ctx)
}

// ExpireBattles deletes the battles that have waited too long for a vote, with their text, and lone replies of that age.
func (bs *Battles) ExpireBattles(ctx context.Context) error {
	old := query.ExpireBallotsParams{Before: time.Now().Add(-bs.config.BattleLife).UnixMilli(), RowLimit: textChunk}
	return bs.erase(ctx, func(ctx context.Context, tx store.Tx) (int64, error) {
		ids, err := tx.ExpireBallots(ctx, old)
		if err != nil {
			return 0, err
		}
		if err := settleInTx(ctx, tx, ids); err != nil {
			return 0, err
		}
		for _, id := range ids {
			if _, err := tx.DeleteConversation(ctx, id); err != nil {
				return 0, err
			}
		}
		lone, err := tx.ExpireLoneReplies(ctx, query.ExpireLoneRepliesParams(old))
		return max(lone, int64(len(ids))), err
	})
}

// erase repeats a deletion for as long as it finds a whole chunk.
func (bs *Battles) erase(ctx context.Context, deleteChunk func(context.Context, store.Tx) (int64, error)) (err error) {
	var deleted, total int64
	for more := true; more; more = err == nil && deleted == textChunk {
		err = bs.db.WriteGrouped(ctx, func(ctx context.Context, tx store.Tx) (err error) {
			deleted, err = deleteChunk(ctx, tx)
			return err
		})
		total += deleted
	}
	if total > 0 {
		bs.db.NoteErasure()
	}
	return err
}

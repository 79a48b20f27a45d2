package chat

import (
	"context"
	"time"

	"gauntlet/internal/evaluation/battle"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

const (
	// previewEvery is how often replies that are being written are stored. Its fixed beat also hides each engine's own.
	previewEvery = 150 * time.Millisecond
	// heartbeatEvery is how often a turn with no new text is stored, and so how soon its engines learn that it was stopped.
	heartbeatEvery = time.Second
	// abandonedAfter is the silence after which the replica that was answering a turn is taken to have died.
	abandonedAfter = 20 * time.Second
)

// A turnKey names one attempt at a turn, so that an attempt that was stopped cannot overwrite the next.
type turnKey struct {
	chat   string
	number int64
	run    string
}

// A run is a turn to answer.
type run struct {
	turn    turnKey
	caller  account.Caller
	request battle.Request
}

// answer plays a turn's battle, and stores its replies as they grow and when they end.
// It gives up once the turn has been stopped or deleted, on any replica.
func (cs *Chats) answer(r run) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	r.request.Preview = new(battle.Preview)
	ended := make(chan query.UpdateWritingTurnParams, 1)
	go func() {
		b, err := cs.battles.Battle(ctx, r.caller, r.request)
		if err != nil && ctx.Err() == nil && fault.From(err).Kind == fault.Internal {
			cs.log.Error("cannot answer a chat", "err", err)
		}
		ended <- outcome(b, err)
	}()

	var saved string
	for tick, savedAt := time.Tick(previewEvery), time.Now(); ; {
		select {
		case change := <-ended:
			cs.finish(ctx, r.turn, change)
			return
		case <-cs.closed:
			cs.finish(ctx, r.turn, outcome(battle.Battle{}, errInterrupted))
			return
		case <-tick:
		}
		replies := store.Encode(r.request.Preview.Sides())
		if replies == saved && time.Since(savedAt) < heartbeatEvery {
			continue
		}
		// If this fails, the next one makes up for it.
		if writing, err := cs.save(ctx, r.turn, query.UpdateWritingTurnParams{State: string(Writing), Replies: replies}); err == nil && !writing {
			return
		}
		saved, savedAt = replies, time.Now()
	}
}

func (cs *Chats) finish(ctx context.Context, turn turnKey, change query.UpdateWritingTurnParams) {
	if _, err := cs.save(ctx, turn, change); err != nil && !store.Interrupted(err) {
		cs.log.Error("cannot save a chat's replies", "err", err)
	}
}

func outcome(b battle.Battle, err error) query.UpdateWritingTurnParams {
	switch {
	case err != nil:
		f := fault.From(err)
		return query.UpdateWritingTurnParams{State: string(Failed), Problem: store.Encode(problem{f.Message, f.Hint})}
	case b.ID == "":
		return query.UpdateWritingTurnParams{State: string(Done), Replies: store.Encode([]battle.Side{b.A})}
	}
	return query.UpdateWritingTurnParams{State: string(Voting), Replies: store.Encode([]battle.Side{b.A, b.B}), BattleID: string(b.ID)}
}

// save changes a turn, and reports false if that was no longer being written.
func (cs *Chats) save(ctx context.Context, turn turnKey, change query.UpdateWritingTurnParams) (bool, error) {
	change.ChatID, change.Number, change.Run, change.HeartbeatAt = turn.chat, turn.number, turn.run, time.Now().UnixMilli()
	var changed int64
	err := cs.db.WriteGrouped(ctx, func(ctx context.Context, tx store.Tx) (err error) {
		changed, err = tx.UpdateWritingTurn(ctx, change)
		return err
	})
	return changed > 0, err
}

// Stop cancels the replies that are being written, if any are. Their message stays.
func (cs *Chats) Stop(ctx context.Context, v Voter, id ID) error {
	row, err := cs.lastRow(ctx, v, id)
	if err != nil {
		return err
	}
	_, err = cs.save(ctx, turnKey{row.ChatID, row.Number, row.Run}, query.UpdateWritingTurnParams{State: string(Stopped)})
	return err
}

// AwaitReplies returns when the newest turn is no longer being written, or ctx ends.
func (cs *Chats) AwaitReplies(ctx context.Context, v Voter, id ID) {
	for pause := time.Millisecond; ; pause = min(2*pause, previewEvery) {
		if t, err := cs.LastTurn(ctx, v, id); err != nil || t.State != Writing {
			return
		}
		time.Sleep(pause)
	}
}

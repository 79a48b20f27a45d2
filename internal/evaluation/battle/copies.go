package battle

import (
	"context"
	"slices"

	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

// eraseCopies erases the prompts that comparisons took from conversations that are now deleted, with the replies and reasons that may quote them.
func (bs *Battles) eraseCopies(ctx context.Context) error {
	orphans, err := bs.db.OrphanedPrompts(ctx)
	if err != nil || len(orphans) == 0 {
		return err
	}
	defer bs.db.NoteErasure()
	for some := range slices.Chunk(orphans, textChunk) {
		err := bs.db.WriteGrouped(ctx, func(ctx context.Context, tx store.Tx) error {
			for _, p := range some {
				if err := eraseCopy(ctx, tx, p); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func eraseCopy(ctx context.Context, tx store.Tx, p query.OrphanedPromptsRow) error {
	if err := tx.EraseSampledPrompt(ctx, query.EraseSampledPromptParams(p)); err != nil {
		return err
	}
	if err := tx.EraseRepliesToPrompt(ctx, query.EraseRepliesToPromptParams(p)); err != nil {
		return err
	}
	if err := tx.EraseJudgmentsOfPrompt(ctx, query.EraseJudgmentsOfPromptParams(p)); err != nil {
		return err
	}
	return tx.EraseVoteReasonsOfPrompt(ctx, query.EraseVoteReasonsOfPromptParams(p))
}

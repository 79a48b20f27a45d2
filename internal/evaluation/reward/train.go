package reward

import (
	"context"
	"time"

	"gauntlet/internal/evaluation/export"
	"gauntlet/internal/model"
	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/serving/scorer/preference"
)

const noteInterval = 3 * time.Second

// sample is all that is kept of the pairs, newest first: numbers, and no text.
type sample struct {
	examples []preference.Example
	chats    *chats
	// rival has the default's margins, or NaN where it has none. It stops short where the default was trained on the rest.
	rival []float64
}

func (r *run) train(ctx context.Context, model recipe.Scorer) error {
	embedder, err := r.hold(ctx, model, checkpoint.Embed, "scorers.embedder")
	if err != nil {
		return err
	}
	rival, err := r.rival(ctx)
	if err != nil {
		return err
	}
	s, err := r.read(ctx, embedder, rival)
	if err != nil {
		return err
	}
	if err := r.notef(ctx, "fitting %d pairs", len(s.examples)); err != nil {
		return err
	}
	head, heldOut, err := preference.Learn(ctx, s.examples)
	if err != nil {
		return err
	}
	return r.finish(ctx, embedder.Scorer, head, s.report(heldOut, rival.name))
}

func (r *run) read(ctx context.Context, embedder model.Scorer, rival rival) (sample, error) {
	s := sample{chats: newChats()}
	total, err := r.count(ctx, r.arena, r.started)
	if err != nil {
		return s, err
	}
	for p, err := range r.pairs(ctx, r.arena, r.started) {
		if err == nil && time.Since(r.notedAt) > noteInterval {
			err = r.notef(ctx, "embedded %d of %d pairs", len(s.examples), total)
		}
		if err != nil {
			return s, err
		}
		difference, err := step(ctx, r, func() (preference.Features, error) { return r.embed(ctx, embedder, p) })
		if err != nil {
			return s, err
		}
		s.examples = append(s.examples, preference.Example{Difference: difference})
		s.chats.add(p)

		if !p.VotedAt.Before(rival.trainedAt) {
			margin, err := step(ctx, r, func() (float64, error) { return r.margin(ctx, rival, p) })
			if err != nil {
				return s, err
			}
			s.rival = append(s.rival, margin)
		}
	}
	for i := range s.examples {
		s.examples[i].Conversation = s.chats.of(i)
	}
	return s, r.refuseTooFew(len(s.examples), s.chats.among(len(s.examples))) // some may have been voided since the start
}

func (r *run) embed(ctx context.Context, embedder model.Scorer, p export.Pair) (preference.Features, error) {
	model, _, err := r.Generator.Scorer(ctx, embedder)
	if err != nil {
		return nil, err
	}
	features, err := model.Features(ctx, p.Conversation, []string{p.Chosen, p.Rejected}, engine.Background)
	if err != nil {
		return nil, err
	}
	return features[0].Less(features[1]), nil
}

func (r *run) finish(ctx context.Context, embedder recipe.Scorer, head preference.Head, report Report) error {
	attempt, err := r.attempt(ctx, report.Rival)
	if err != nil {
		return err
	}
	return r.write(ctx, "", func(tx store.Tx) error {
		current, err := r.currentDefault(ctx, tx.Queries, r.arena)
		if err != nil {
			return err
		}
		row := query.FinishRewardParams{Version: r.version, Embedder: encode(embedder), Head: encode(head), Report: encode(report)}
		var promoted bool
		if promoted, row.Note = report.promotion(current.String(), attempt); promoted {
			row.DefaultOver = r.Config.Default
		}
		if err := tx.FinishReward(ctx, row); err != nil {
			return err
		}
		return lease.ReleaseScorers(ctx, tx, nameOf(r.version))
	})
}

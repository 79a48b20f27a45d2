package pipeline

import (
	"context"
	"errors"

	"github.com/dustin/go-humanize"

	"gauntlet/internal/artifact"
	"gauntlet/internal/checkpoint"
	"gauntlet/internal/fault"
	"gauntlet/internal/lifecycle"
	"gauntlet/internal/store"
	"gauntlet/internal/submission"
)

var errSharedBuild = waitError{"another submission to finish building the same weights"}

// upload makes sure that the submission's weights are stored, ready to serve.
func (r *run) upload(ctx context.Context) error {
	if r.sub.Recipe.Endpoint != nil {
		return r.skip(ctx, "the endpoint has its own weights")
	}
	// A submission that was pinned before has shown that it may read these weights.
	if key := r.sub.Artifact; key != "" {
		if err := r.reuse(ctx, key); !errors.Is(err, artifact.ErrAbsent) {
			return err
		}
	}

	source, err := r.openSource(ctx)
	if err != nil {
		return err
	}
	plan, err := source.Plan(r.sub.Recipe.Quantization)
	if err != nil {
		return err
	}
	if err := r.fitsContext(source.Facts.ContextLength); err != nil {
		return err
	}
	if err := r.pinSource(ctx, source.Facts, plan); err != nil {
		return err
	}
	if err := r.reuse(ctx, artifact.Key(plan.Key)); !errors.Is(err, artifact.ErrAbsent) {
		return err
	}
	return r.build(ctx, plan)
}

// reuse holds the artifact and returns nil if it is stored, and else a wait or [artifact.ErrAbsent].
func (r *run) reuse(ctx context.Context, key artifact.Key) error {
	a, err := r.Artifacts.Get(ctx, key)
	if errors.Is(err, artifact.ErrBuilding) {
		return errSharedBuild
	}
	if err != nil {
		return err
	}
	r.infof(ctx, "Model already exists. Reusing artifact %s (%s)", key, humanize.Bytes(uint64(a.Bytes)))
	return r.write(ctx, func(tx store.Tx, s submission.Submission) error { return lifecycle.HoldArtifact(ctx, tx, s.ID, key) })
}

func (r *run) openSource(ctx context.Context) (*checkpoint.Source, error) {
	if path, ok := r.sub.Recipe.LocalPath(); ok {
		source, err := checkpoint.OpenLocal(path)
		if err == nil && r.sub.Model != nil && r.sub.Model.Commit != source.Facts.Commit {
			// A rating belongs to one set of weights.
			return nil, fault.New(fault.Conflict, "source_changed", "the files at %s have changed since they were submitted", path).
				WithHint("resubmit, to give the new weights a rating of their own")
		}
		return source, err
	}
	token, err := r.DB.GetHubToken(ctx, string(r.sub.ID))
	if err != nil {
		return nil, err
	}
	return checkpoint.OpenRepo(ctx, r.Hub.WithToken(token), r.sub.Recipe.ModelRepo, r.sub.Recipe.Revision)
}

// pinSource fixes the commit and the formatter, and holds the artifact before it is built.
func (r *run) pinSource(ctx context.Context, facts checkpoint.Facts, plan checkpoint.Plan) error {
	if r.sub.Model == nil {
		r.infof(ctx, "Pinned %s at %s: %s with %s parameters",
			r.sub.Recipe.ModelRepo, facts.Commit, facts.Architecture, humanize.Comma(facts.Parameters))
		r.infof(ctx, "%s", plan.Why)
	}
	pinned := r.withFormatter(ctx, facts.ChatTemplate)
	if _, local := pinned.LocalPath(); !local {
		pinned.Revision = facts.Commit
	}
	facts.ChatTemplate = "" // it has done its work, and can be long
	return r.write(ctx, func(tx store.Tx, s submission.Submission) error {
		return errors.Join(
			pin(ctx, tx, s.ID, pinned, &submission.Model{Facts: facts, Quantization: plan.Quantization}),
			lifecycle.HoldArtifact(ctx, tx, s.ID, artifact.Key(plan.Key)),
		)
	})
}

func (r *run) build(ctx context.Context, plan checkpoint.Plan) error {
	quantize, err := r.LlamaQuantize()
	if err != nil {
		return err
	}
	a, err := r.Artifacts.Build(ctx, artifact.Key(plan.Key), func(dst, downloads string) (checkpoint.Built, error) {
		return checkpoint.Builder{LlamaQuantize: quantize, Downloads: downloads}.Build(ctx, plan, dst, checkpoint.Reporter{
			Log: func(line string) { r.infof(ctx, "%s", line) },
			Progress: func(step string, done, total int64) {
				r.report(submission.Progress{Step: step, Done: done, Total: total, Bytes: true})
			},
		})
	})
	if errors.Is(err, artifact.ErrBuilding) {
		return errSharedBuild
	}
	if err == nil {
		r.infof(ctx, "Stored artifact %s (%s)", a.Key, humanize.Bytes(uint64(a.Bytes)))
	}
	return err
}

// uploadAMD copies the artifact to an AMD cluster's own store. One machine has no such cluster.
func (r *run) uploadAMD(ctx context.Context) error {
	return r.skip(ctx, "not amd cluster")
}

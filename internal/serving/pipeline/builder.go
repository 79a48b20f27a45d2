package pipeline

import (
	"context"
	"fmt"

	"gauntlet/internal/model/artifact"
	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/model/checkpoint/hub"
	"gauntlet/internal/platform/blob"
	"gauntlet/internal/platform/store"
)

// Builder fetches weights, and builds and stores their artifacts.
type Builder struct {
	Storage
	Config  Config
	DB      *store.DB
	Hub     hub.Config
	Sources blob.Config // how s3:// addresses are read

	builds slots
}

// Storage is where artifacts are kept. They are built either by Jobs, or in Folder with LlamaQuantize.
type Storage struct {
	Artifacts     *artifact.Store
	Jobs          *Jobs
	Folder        *artifact.Folder
	LlamaQuantize func() (path string, err error)
}

// buildHere builds an artifact in the data folder, once it is its turn.
func (b *Builder) buildHere(ctx context.Context, plan checkpoint.Plan, report checkpoint.Reporter) error {
	return b.Folder.Build(ctx, artifact.Key(plan.Key), func(dst, downloads string) (checkpoint.Built, error) {
		release, err := b.builds.take(ctx, func() { report.Log(fmt.Sprintf("Waiting for its turn: %d other models are being built", buildsAtOnce)) })
		if err != nil {
			return checkpoint.Built{}, err
		}
		defer release()
		return checkpoint.Builder{LlamaQuantize: b.LlamaQuantize, Downloads: downloads}.Build(ctx, plan, dst, report)
	})
}

package overview

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"gauntlet/internal/model"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/store"
)

// Weights is a stored artifact.
type Weights struct {
	Key, Model, Quantization string
	Bytes                    int64
	Holds                    int
	UsedAt                   time.Time
}

// Disk is the room that the server takes, in bytes.
type Disk struct {
	Weights, Budget, Database int64
	Free                      *int64 // of the data folder's disk; nil if that is not known
}

func (r Reader) weights(ctx context.Context) ([]Weights, error) {
	rows, err := r.DB.LargestArtifacts(ctx, maxWeights)
	if err != nil {
		return nil, err
	}
	list := make([]Weights, len(rows))
	for i, row := range rows {
		var source recipe.Recipe
		var model model.Weights
		if err := errors.Join(store.Decode(row.Recipe, &source), store.Decode(row.Model, &model)); err != nil {
			return nil, err
		}
		list[i] = Weights{
			Key: row.Key, Model: source.ModelRepo, Quantization: model.Quantization,
			Bytes: row.Bytes, Holds: int(row.Holds), UsedAt: time.UnixMilli(row.UsedAt).UTC(),
		}
	}
	return list, nil
}

func (r Reader) disk(ctx context.Context) (Disk, error) {
	weights, weightsErr := r.DB.ArtifactBytes(ctx)
	database, databaseErr := r.DB.Size(ctx)
	d := Disk{Weights: weights, Budget: r.Budget, Database: database}
	var system unix.Statfs_t
	if unix.Statfs(r.Folder, &system) == nil {
		d.Free = new(int64(system.Bavail * uint64(system.Bsize)))
	}
	return d, errors.Join(weightsErr, databaseErr)
}

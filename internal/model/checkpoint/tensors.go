package checkpoint

import (
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"gauntlet/internal/model/checkpoint/safetensors"
	"gauntlet/internal/model/checkpoint/weights"
	"gauntlet/internal/platform/fault"
)

const (
	maxShards         = 1000
	maxTensors        = 400_000
	concurrentHeaders = 4
)

// readTensors returns the files that hold the model's weights, and every tensor in them.
// Only model.safetensors or the index names those files, so a second copy of the
// weights, such as consolidated.safetensors, is never touched.
func (in *inspection) readTensors() ([]string, weights.Set, error) {
	var index struct {
		Shards map[string]string `json:"weight_map"` // by tensor
	}
	shards := []string{singleFile}
	if !in.files.has(singleFile) {
		if err := in.ReadJSON(indexFile, &index); err != nil {
			return nil, nil, err
		}
		shards = slices.Compact(slices.Sorted(maps.Values(index.Shards)))
	}
	if err := in.checkShards(shards); err != nil {
		return nil, nil, err
	}
	tensors, homes, err := in.readHeaders(shards)
	if err != nil {
		return nil, nil, err
	}
	for name, shard := range index.Shards {
		if homes[name] != shard {
			return nil, nil, in.malformed(shard, "it lacks %.200q, which the index puts there", name)
		}
	}
	return shards, tensors, in.checkNames(tensors)
}

func (in *inspection) checkShards(shards []string) error {
	if len(shards) == 0 || len(shards) > maxShards {
		return in.malformed(indexFile, "it names %d shards, not between 1 and %d", len(shards), maxShards)
	}
	for _, shard := range shards {
		if _, ok := in.files[shard]; !ok {
			return fault.New(fault.Invalid, "shard_missing", "%s lacks %.200q, which its index names", in.name, shard).
				WithHint("finish uploading the model, then submit it again")
		}
	}
	return nil
}

// readHeaders returns the tensors of the shards, and the shard of each.
func (in *inspection) readHeaders(shards []string) (weights.Set, map[string]string, error) {
	var mu sync.Mutex
	tensors, homes := weights.Set{}, map[string]string{}
	group, ctx := errgroup.WithContext(in.ctx)
	group.SetLimit(concurrentHeaders)
	for _, shard := range shards {
		group.Go(func() error {
			var header []safetensors.Tensor
			f := in.files[shard]
			err := f.peek(ctx, f.path, func(r io.ReaderAt) (err error) {
				header, err = safetensors.ReadHeader(r, f.size)
				return err
			})
			if reason, ok := errors.AsType[safetensors.FormatError](err); ok {
				return in.malformed(shard, "%v", reason)
			} else if err != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			if len(tensors)+len(header) > maxTensors {
				return in.malformed(shard, "it takes the model past %d tensors", maxTensors)
			}
			for _, t := range header {
				if other, ok := homes[t.Name]; ok {
					return in.malformed(shard, "%q is in %s too", t.Name, other)
				}
				tensors[t.Name], homes[t.Name] = weights.Stored(shard, t), shard
			}
			return nil
		})
	}
	return tensors, homes, group.Wait()
}

// checkNames catches a prefix that a training wrapper added more than once.
// An engine would skip such tensors and serve random weights in their place.
func (in *inspection) checkNames(tensors weights.Set) error {
	for _, name := range tensors.Names() {
		parts := strings.Split(name, ".")
		for i := 1; i < len(parts); i++ {
			if parts[i] == parts[i-1] && strings.HasSuffix(parts[i], "model") {
				return fault.New(fault.Invalid, "tensor_name_repeated", "%s has a tensor with a repeated prefix, %q", in.name, name).
					WithHint("unwrap the model, or upgrade transformers, and save it again")
			}
		}
	}
	return nil
}

func (in *inspection) malformed(file, format string, args ...any) error {
	return fault.New(fault.Invalid, "weights_malformed", "%s of %s is damaged ("+format+")", append([]any{file, in.name}, args...)...).
		WithHint("save and upload the model again")
}

// Package checkpoint knows what a model's files are, and builds from them the
// weights that an engine serves. It needs no database. Opening a [Source] reads
// only small files and tensor headers, and refuses what nothing could serve; a
// [Plan] is one way to build it for a [Target]; a [Builder] carries that out.
package checkpoint

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"time"

	"gauntlet/internal/model/checkpoint/convert"
	"gauntlet/internal/model/checkpoint/hub"
	"gauntlet/internal/platform/blob"
	"gauntlet/internal/platform/fault"
)

// Origin says where a model is. Each place is a repo on the Hub, an absolute path or an s3:// address.
type Origin struct {
	Repo string `json:"repo"`
	// Revision is a branch, tag or commit; empty means main. For the others it is the
	// fingerprint that the files must still have, or empty.
	Revision string `json:"revision,omitempty"`
	// Base, if Repo is an adapter, stands in for the model that the adapter names.
	Base         string `json:"base,omitempty"`
	BaseRevision string `json:"base_revision,omitempty"`
	// Rules is the version of the rules by which files become weights; 0 means the latest. A pinned
	// origin keeps its own, so that the weights behind a rating are built again as they were.
	Rules int `json:"rules"`
}

// latestRules are the first that apply an adapter beside whole weights, keep a stored
// head, pass over draft models, and refuse markers that have no embedding.
const latestRules = 2

// UnmarshalJSON takes an origin that names no rules to have been pinned under the first.
func (o *Origin) UnmarshalJSON(data []byte) error {
	type fields Origin
	o.Rules = 1
	return json.Unmarshal(data, (*fields)(o))
}

// Facts are what a model's small files and tensor headers say about it.
type Facts struct {
	// Commit is the repo's commit, or a fingerprint of local files.
	Commit       string `json:"commit"`
	Architecture string `json:"architecture"`
	// Parameters is the exact count, in which tied weights count once. Quantizing does not change it.
	Parameters int64 `json:"parameters"`
	// ActiveParameters are those that one token of text uses: few experts, and no vision tower.
	ActiveParameters int64 `json:"active_parameters"`
	// ContextLength is in tokens, and 0 if the model does not state one.
	ContextLength int `json:"context_length"`
}

// Source is a model that has been inspected, though none of its weights has been read.
type Source struct {
	Facts
	// Origin is pinned: opened again, it gives the same weights or an error.
	Origin Origin
	// Quantization is that of the files: none, fp8, w4a16, awq, q4_k_m and so on.
	Quantization string
	// Bytes is the size of the files that hold the weights.
	Bytes int64
	// ChatTemplate is the model's own template, in Jinja, or empty.
	ChatTemplate string
	// GenerationConfig is from generation_config.json, or from a GGUF file's metadata.
	GenerationConfig GenerationConfig

	name  string // a repo, or the last element of a path
	files files
	shape shape

	// A source has either these,
	checkpoint convert.Checkpoint
	shards     []string // the files that hold its tensors, an adapter's included
	packing    packing
	// or GGUF files.
	variants []variant
}

// inspectionLimit ends the inspection of a repo that answers, but ever so slowly.
const inspectionLimit = 10 * time.Minute

// Places are how models that are not on this machine are reached.
type Places struct {
	Hub   *hub.Client
	Store blob.Config // whose URL is not used
}

// Open pins a model's revision and inspects it. It succeeds only if the Hub's token may read the files.
func (p Places) Open(ctx context.Context, o Origin) (*Source, error) {
	tooSlow := fault.New(fault.Unavailable, "inspection_timeout", "the headers of %s could not be read in %s", o.Repo, inspectionLimit).
		WithHint("check the connection to the Hub, then try again")
	ctx, cancel := context.WithTimeoutCause(ctx, inspectionLimit, tooSlow)
	defer cancel()

	source, err := p.open(ctx, o)
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), explainUnreadable(err))
	}
	return source, nil
}

func explainUnreadable(err error) error {
	if unreadable, ok := errors.AsType[*fs.PathError](err); ok {
		return fault.New(fault.Invalid, "model_unreadable", "%s cannot be read (%v)", unreadable.Path, unreadable.Err).
			WithHint("name a folder of safetensors or a GGUF file")
	}
	return err
}

func (p Places) open(ctx context.Context, o Origin) (*Source, error) {
	snap, err := p.snapshot(ctx, o.Repo, o.Revision)
	if err != nil {
		return nil, err
	}
	in := newInspection(ctx, snap.name(), filesOf(snap))
	o.Rules = cmp.Or(o.Rules, latestRules)
	var source *Source
	switch {
	case in.isAdapter(o):
		source, err = in.adapter(p, o, snap)
	case o.Base != "":
		err = fault.New(fault.Invalid, "adapter_mismatch", "%s is a whole model, so it takes no base", in.name).WithHint("leave base_repo out")
	case in.hasSafetensors():
		source, err = in.model()
	default:
		source, err = in.ggufs(snap, o)
	}
	if err != nil {
		return nil, err
	}
	source.Commit = snap.commit()
	source.Origin.Repo, source.Origin.Revision, source.Origin.Rules = o.Repo, source.Commit, o.Rules
	return source, nil
}

package checkpoint

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"path"
	"regexp"
	"strings"

	"gauntlet/internal/model/checkpoint/weights"
	"gauntlet/internal/platform/fault"
)

// provenanceFile says, beside weights that Gauntlet wrote, what they were made from.
const provenanceFile = "gauntlet.json"

type provenance struct {
	Source       string `json:"source"`
	Commit       string `json:"commit"`
	BaseCommit   string `json:"base_commit,omitempty"`
	Quantization string `json:"quantization"`
}

func (s *Source) provenance(quantization string) provenance {
	return provenance{Source: s.name, Commit: s.Commit, BaseCommit: s.Origin.BaseRevision, Quantization: quantization}
}

// FindCopy looks in an organisation on the Hub for the repo NAME-FP8 or NAME-W4A16. If that
// holds what the plan would make, it returns the plan to download it; and else the plan itself.
func (p Plan) FindCopy(ctx context.Context, places Places, organisation string, t Target, report Reporter) (Plan, error) {
	r, rewrites := p.method.(rewrite)
	if !rewrites || r.mode == unquantized || organisation == "" || isPath(p.source.Origin.Repo) || isPrefix(p.source.Origin.Repo) {
		return p, nil
	}
	repo := organisation + "/" + path.Base(p.source.name) + "-" + strings.ToUpper(p.Quantization)
	report.logf("Checking if %s already exists in %s", repo, organisation)
	var found Plan
	other, err := places.Open(ctx, Origin{Repo: repo})
	if err == nil {
		found, err = other.Plan(ctx, p.Quantization, t)
	}
	if err == nil {
		err = p.checkCopy(ctx, found, t)
	}
	switch {
	case err == nil:
		report.logf("Model already exists. Using %s at %s", repo, other.Commit)
		found.Smaller = p.Smaller
		return found, nil
	case fault.Retryable(err):
		return p, err
	case fault.Is(err, "repo_not_found"):
		report.logf("There is no such copy, so Gauntlet makes one")
	default:
		report.logf("Not using that copy: %s", fault.From(err).Message)
	}
	return p, nil
}

// checkCopy refuses weights that may be another model's. A name proves little: two
// developers can both have a "chat-v2", and a repo can change after it was copied.
func (p Plan) checkCopy(ctx context.Context, found Plan, t Target) error {
	differs := func(format string, args ...any) error {
		return fault.New(fault.Conflict, "not_a_copy", format, args...)
	}
	source, other := p.source, found.source
	ours, _ := t.Place(p.Footprint)
	theirs, _ := t.Place(found.Footprint)
	switch {
	case other.packing.name != p.Quantization && (p.Quantization != "w4a16" || other.packing.bits != 4):
		return differs("its quantization is %s", other.packing.name)
	case other.Architecture != source.Architecture || other.Parameters != source.Parameters:
		return differs("it is a %s with %d parameters", other.Architecture, other.Parameters)
	case found.WidestSplit < ours.Devices:
		return differs("it can be split between %d GPUs, and needs %d", theirs.Devices, ours.Devices)
	case other.files.has(provenanceFile):
		var stated provenance
		if err := newInspection(ctx, other.name, other.files).ReadJSON(provenanceFile, &stated); err != nil {
			return err
		}
		// The commit is a hash of the content, whatever the repo was called.
		if stated.Commit != source.Commit || stated.BaseCommit != source.Origin.BaseRevision {
			return differs("it was made from %.100s at %.40s", stated.Source, stated.Commit)
		}
		return nil
	case !strings.EqualFold(path.Dir(source.name), path.Dir(other.name)):
		return differs("it has no %s to show that it was made from a repo outside its organisation", provenanceFile)
	}
	name, err := source.firstDifference(ctx, other)
	if err == nil && name != "" {
		return differs("its %s differs from that of %s", name, source.name)
	}
	return err
}

// comparedTensors matches tensors that no quantizer changes and that training does.
var comparedTensors = regexp.MustCompile(`^(?:model\.)?(?:language_model\.)?(?:model\.)?(?:embed_tokens|norm)\.weight$`)

const sampleBytes = 16 << 10

// firstDifference compares the start of a few tensors, and returns the name of one that differs, or "".
func (s *Source) firstDifference(ctx context.Context, other *Source) (string, error) {
	for _, name := range s.checkpoint.Tensors.Names() {
		if !comparedTensors.MatchString(name) || s.checkpoint.Tensors[name].DType != other.checkpoint.Tensors[name].DType {
			continue
		}
		ours, err := s.sample(ctx, name)
		if err != nil {
			return "", err
		}
		if theirs, err := other.sample(ctx, name); err != nil || !bytes.Equal(ours, theirs) {
			return name, err
		}
	}
	return "", nil
}

func (s *Source) sample(ctx context.Context, tensor string) ([]byte, error) {
	shards := weights.Files{}
	for _, name := range s.shards {
		shards[name] = peeker{ctx, s.files[name]}
	}
	t := s.checkpoint.Tensors[tensor]
	sample := make([]byte, min(sampleBytes, t.Size()))
	if _, err := io.ReadFull(t.Open(shards), sample); err != nil {
		return nil, fmt.Errorf("read %s: %w", tensor, err)
	}
	return sample, nil
}

// peeker reads parts of a file that has not been downloaded.
type peeker struct {
	ctx context.Context
	file
}

func (p peeker) ReadAt(dst []byte, offset int64) (n int, err error) {
	err = p.peek(p.ctx, p.path, func(r io.ReaderAt) (err error) {
		n, err = r.ReadAt(dst, offset)
		return err
	})
	return n, err
}

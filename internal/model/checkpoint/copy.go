package checkpoint

import (
	"context"
	"path"
	"strings"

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
	case !other.files.has(provenanceFile): // no tensor can show it: merging an adapter changes only those that are quantized
		return differs("it has no %s to show what it was made from", provenanceFile)
	}
	var stated provenance
	if err := newInspection(ctx, other.name, other.files).ReadJSON(provenanceFile, &stated); err != nil {
		return err
	}
	// The commit is a hash of the content, whatever the repo was called.
	if stated.Commit != source.Commit || stated.BaseCommit != source.Origin.BaseRevision {
		return differs("it was made from %.100s at %.40s", stated.Source, stated.Commit)
	}
	return nil
}

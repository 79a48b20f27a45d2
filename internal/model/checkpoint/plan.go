package checkpoint

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"gauntlet/internal/model/checkpoint/lora"
	"gauntlet/internal/platform/fault"
)

// Plan is one way to build a [Source] into weights that a [Target] serves.
type Plan struct {
	// Key is a file name that two plans share only if they build the same weights. See [DownloadOf].
	Key string
	// Why explains the choice of quantization, as a line for the log.
	Why string
	Sizes
	// Scoring is nil for [Generate].
	Scoring *Scoring

	source *Source
	method method
}

// Origin returns where the weights come from. Planned again with [Footprint.Quantization], it gives the same plan.
func (p Plan) Origin() Origin { return p.source.Origin }

// A method makes the files of one quantization.
type method interface {
	// tag names the format, options and versions that decide the result.
	tag() string
	// inputs are the files that it reads whole.
	inputs() []string
	// disk returns the most that the build's folder holds at any moment.
	disk() int64
	// make fills the build's folder, and returns what in it an engine loads.
	make(ctx context.Context, b *build) (weights string, err error)
}

// An option is one quantization that a source can be served in.
type option struct {
	Footprint
	method method
}

// A menu is all that can be asked of a source for one target.
type menu struct {
	options []option // the largest first
	// asIs, if it is set, says why the one option is served whatever is asked for.
	asIs string
	// standIns are the other names for options, each with its reason.
	standIns map[string]standIn
	// refusals say why a name that could be expected among the options is not.
	refusals map[string]error
	// auto chooses an option, and says why.
	auto func() (quantization, why string)
}

type standIn struct{ quantization, why string }

func (m menu) find(quantization string) int {
	return slices.IndexFunc(m.options, func(o option) bool { return o.Quantization == quantization })
}

// Plan decides how to build s. quantization is auto (or empty), none, fp8, w4a16, or
// a type of llama.cpp's. Weights that are quantized already are taken as they are, and so is a scorer.
// Whether the result fits is for [Target.CheckRoom] to say.
func (s *Source) Plan(ctx context.Context, quantization string, t Target) (Plan, error) {
	m, scoring, err := s.menu(ctx, t)
	if err != nil {
		return Plan{}, err
	}
	asked := cmp.Or(quantization, "auto")
	chosen, why, err := m.choose(s.name, asked)
	if err != nil {
		return Plan{}, err
	}
	o := m.options[chosen]
	if len(s.variants) > 1 {
		if err := s.checkVariant(ctx, chosen); err != nil {
			return Plan{}, err
		}
	}
	p := Plan{
		Key: s.key(o.method, t.Task), Why: fmt.Sprintf("Chose %s for quantization %s: %s", o.Quantization, asked, why),
		Sizes: Sizes{Footprint: o.Footprint}, Scoring: scoring, source: s, method: o.method,
	}
	if s.Origin.Base == s.Origin.Repo {
		p.Why += ". Its adapter is applied to the weights beside it, as in transformers: if they hold it already, remove " + lora.ConfigFile
	}
	for _, smaller := range m.options[chosen+1:] {
		p.Smaller = append(p.Smaller, smaller.Footprint)
	}
	return p, nil
}

func (s *Source) menu(ctx context.Context, t Target) (m menu, scoring *Scoring, err error) {
	if err = s.checkTask(t); err == nil && t.Task == Generate {
		err = s.checkMarkers(ctx)
	}
	switch {
	case err != nil:
	case t.Task != Generate:
		if scoring, err = s.scoring(ctx); err == nil {
			m, err = s.scorerMenu(ctx, t, scoring)
		}
	case t.Format == Safetensors:
		m, err = s.vllmMenu(t)
	case s.variants != nil:
		m = s.variantMenu(t)
	default:
		m, err = s.llamaMenu(t)
	}
	return m, scoring, err
}

func (m menu) choose(model, asked string) (index int, why string, err error) {
	quantization, why := asked, "the recipe names it"
	switch standIn, ok := m.standIns[asked]; {
	case m.asIs != "":
		return 0, m.asIs, nil
	case asked == "auto":
		quantization, why = m.auto()
	case ok:
		quantization, why = standIn.quantization, standIn.why
	}
	if index = m.find(quantization); index >= 0 {
		return index, why, nil
	}
	if err := m.refusals[quantization]; err != nil {
		return 0, "", err
	}
	var names []string
	for _, o := range m.options {
		names = append(names, o.Quantization)
	}
	return 0, "", fault.New(fault.Invalid, "quantization_unknown", "%s cannot be had as %.40s for this engine", model, quantization).
		WithHint("set quantization to auto, or to one of %s", strings.Join(names, ", "))
}

var unsafeInKey = regexp.MustCompile(`[^a-z0-9_]+`)

const downloadMark = "--"

func (s *Source) key(m method, task Task) string {
	slug := func(text string) string {
		return strings.Trim(fmt.Sprintf("%.60s", unsafeInKey.ReplaceAllString(strings.ToLower(text), "-")), "-")
	}
	key := fmt.Sprintf("%s-%.8s-%s", cmp.Or(slug(s.name), "model"), s.Commit, slug(string(task)+"-"+m.tag()))
	if s.variants == nil && s.Origin.Rules >= 2 { // A GGUF file is taken as it is under any.
		key += fmt.Sprintf("-r%d", s.Origin.Rules)
	}
	download := digest(s.name, s.Commit)
	if s.Origin.Base != "" { // The base is nearly all of the download, and other adapters share it.
		key += fmt.Sprintf("-lora%d-%s", lora.Version, download)
		download = digest(s.files[configFile].name(), s.Origin.BaseRevision)
	}
	return key + downloadMark + download
}

// DownloadOf returns the part of a [Plan.Key] that is the same for all plans which download the same weights.
func DownloadOf(key string) string {
	_, download, _ := strings.Cut(key, downloadMark)
	return download
}

package checkpoint

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strings"

	"gauntlet/internal/model/checkpoint/convert"
	"gauntlet/internal/model/checkpoint/lora"
	"gauntlet/internal/platform/fault"
)

const nameTheBase = "name the model that it was trained on in base_repo, or with --base"

const pickledAdapter = "adapter_model.bin"

// isAdapter reports whether the files hold an adapter. Like transformers, it does not mind whole weights beside it.
func (in *inspection) isAdapter(o Origin) bool {
	return in.files.has(lora.ConfigFile) && (in.files.has(lora.WeightsFile) || in.files.has(pickledAdapter)) && (o.Rules >= 2 || !in.hasSafetensors())
}

// adapter inspects a LoRA adapter as the model that merging it will give.
func (in *inspection) adapter(places Places, o Origin, own snapshot) (*Source, error) {
	adapter, err := in.readAdapter()
	if err != nil {
		return nil, err
	}
	if o.Base == "" {
		o.Base, o.BaseRevision = adapter.Base, cmp.Or(o.BaseRevision, adapter.BaseRevision)
		// transformers takes a folder's own weights for the base, and on the Hub those that the adapter names.
		if err := in.checkNamedBase(o); in.hasSafetensors() && (err != nil || isPath(o.Repo) || isPrefix(o.Repo)) {
			o.Base = o.Repo
		} else if err != nil {
			return nil, err
		}
	}
	snap := own
	if o.Base != o.Repo {
		if snap, err = places.snapshot(in.ctx, o.Base, o.BaseRevision); err != nil {
			return nil, in.baseFault(err)
		}
	}
	base := newInspection(in.ctx, snap.name(), in.over(filesOf(snap)))
	if !base.hasSafetensors() {
		return nil, fault.New(fault.Invalid, "adapter_mismatch", "%s, the base of %s, is not a whole model in safetensors", base.name, in.name).
			WithHint(nameTheBase)
	}
	source, err := base.model()
	if err != nil {
		return nil, in.baseFault(err)
	}
	merged, config, err := adapter.Merge(base.name, source.checkpoint.Config, source.checkpoint.Tensors)
	if err != nil {
		return nil, err
	}
	source.name, source.checkpoint.Name = in.name, in.name
	source.Origin = Origin{Base: o.Base, BaseRevision: snap.commit()}
	return source, source.setWeights(append(source.shards, lora.WeightsFile), merged, config)
}

func (in *inspection) readAdapter() (*lora.Adapter, error) {
	if !in.files.has(lora.WeightsFile) {
		return nil, fault.New(fault.Invalid, "weights_missing", "%s has its adapter only as pickled weights, which can run code when loaded", in.name).
			WithHint("save the adapter again as safetensors")
	}
	config, err := in.ReadFile(lora.ConfigFile)
	if err != nil {
		return nil, err
	}
	tensors, _, err := in.readHeaders([]string{lora.WeightsFile})
	if err != nil {
		return nil, err
	}
	return lora.Read(in.name, config, tensors)
}

// checkNamedBase refuses a path on the machine that trained the adapter. Only an
// adapter that is itself a path may lead Gauntlet to read one.
func (in *inspection) checkNamedBase(o Origin) error {
	usable := o.Base != "" && !isPath(o.Base) && !strings.HasPrefix(o.Base, ".") && strings.Count(o.Base, "/") <= 1
	if isPath(o.Base) && isPath(o.Repo) {
		_, err := os.Stat(o.Base)
		usable = err == nil
	}
	if usable {
		return nil
	}
	return fault.New(fault.Invalid, "adapter_base_unknown", "%s gives its base as %.200q, which is not a repo", in.name, o.Base).
		WithHint(nameTheBase)
}

// baseFault says that a fault is about a model which the developer may never have named.
func (in *inspection) baseFault(err error) error {
	cause := *fault.From(err)
	if cause.Kind == fault.Internal {
		return err
	}
	cause.Message = "the base of " + in.name + " cannot be used, as " + cause.Message
	return &cause
}

// over lays the adapter's files over those of its base. Training often adds tokens or a chat
// template, so a tokenizer that comes with the adapter replaces the base's whole, and so do its templates.
func (in *inspection) over(base files) files {
	templates, _ := convert.ReadTemplates(in) // A damaged file is reported when the merged model is read.
	maps.DeleteFunc(base, func(name string, _ file) bool {
		return in.files.has(tokenizerFile) && slices.Contains(tokenizerFiles, name) || templates.Default != "" && slices.Contains(templateFiles, name)
	})
	for _, name := range slices.Concat(tokenizerFiles, templateFiles, []string{generationFile, lora.WeightsFile}) {
		if f, ok := in.files[name]; ok {
			base[name] = f
		}
	}
	return base
}

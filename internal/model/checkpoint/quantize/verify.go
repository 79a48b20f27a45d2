package quantize

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"gauntlet/internal/model/checkpoint/safetensors"
)

// verify reads back a shard's header and the config. vLLM does not notice a missing
// or misnamed tensor in a quantized model: it starts, and serves nonsense.
func (m *Model) verify(dir, shard string, l layout) error {
	written, err := readHeader(filepath.Join(dir, shard))
	if err != nil {
		return err
	}
	if err := checkPlan(written, l.tensors); err != nil || m.format == nil {
		return err
	}
	config, err := os.ReadFile(filepath.Join(dir, configName))
	if err != nil {
		return err
	}
	ignored, err := ignoreList(config)
	if err != nil {
		return err
	}
	return checkIgnored(written, ignored)
}

func readHeader(path string) (map[string]safetensors.Tensor, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	tensors, err := safetensors.ReadHeader(file, info.Size())
	byName := make(map[string]safetensors.Tensor, len(tensors))
	for _, t := range tensors {
		byName[t.Name] = t
	}
	return byName, err
}

func checkPlan(written map[string]safetensors.Tensor, planned []*safetensors.Tensor) error {
	if len(written) != len(planned) {
		return fmt.Errorf("it has %d tensors, and not %d", len(written), len(planned))
	}
	for _, want := range planned {
		if got := written[want.Name]; got.DType != want.DType || got.Offset != want.Offset || !slices.Equal(got.Shape, want.Shape) {
			return fmt.Errorf("%s is missing, or is not as planned", want.Name)
		}
	}
	return nil
}

// checkIgnored checks that each matrix either has scales or is ignored, and never both.
func checkIgnored(written map[string]safetensors.Tensor, ignored func(module string) bool) error {
	for name, t := range written {
		module, ok := linearModule(strings.TrimSuffix(name, packedSuffix), t.Shape)
		if !ok {
			continue
		}
		if _, scaled := written[module+".weight"+scaleSuffix]; scaled == ignored(module) || scaled == t.DType.Plain() {
			return fmt.Errorf("%s and the ignore list disagree about whether it is quantized", module)
		}
	}
	return nil
}

// ignoreList matches modules as vLLM does: by name, or by a pattern that is anchored only at its start.
func ignoreList(config []byte) (ignored func(module string) bool, err error) {
	names := map[string]bool{}
	var patterns []*regexp.Regexp
	for _, entry := range gjson.GetBytes(config, "quantization_config.ignore").Array() {
		text, isPattern := strings.CutPrefix(entry.String(), "re:")
		if !isPattern {
			names[text] = true
			continue
		}
		pattern, err := regexp.Compile("^(?:" + text + ")")
		if err != nil {
			return nil, err
		}
		patterns = append(patterns, pattern)
	}
	return func(module string) bool {
		return names[module] || slices.ContainsFunc(patterns, func(p *regexp.Regexp) bool { return p.MatchString(module) })
	}, nil
}

package checkpoint

import (
	"os"
	"path"
	"path/filepath"
	"slices"

	"gauntlet/internal/model/checkpoint/convert"
)

// A file is one file of a snapshot.
type file struct {
	snapshot
	path string
	size int64
}

// folderIn returns where, within dir, the downloads of the file's snapshot go.
func (f file) folderIn(dir string) string { return filepath.Join(dir, digest(f.name(), f.commit())) }

// keptIn returns how many of the file's bytes an earlier build has downloaded into dir.
func (f file) keptIn(dir string) int64 {
	info, err := os.Stat(filepath.Join(f.folderIn(dir), f.path))
	if err != nil {
		return 0
	}
	return min(info.Size(), f.size)
}

// files are a model's files by name. An adapter's may come from two snapshots.
type files map[string]file

func filesOf(s snapshot) files {
	all := files{}
	for name, size := range s.sizes() {
		all[name] = file{s, name, size}
	}
	return all
}

// has reports whether any file's name matches a pattern.
func (f files) has(pattern string) bool {
	for name := range f {
		if matched, _ := path.Match(pattern, name); matched {
			return true
		}
	}
	return false
}

func (f files) size(names []string) (total int64) {
	for _, name := range names {
		total += f[name].size
	}
	return total
}

// vocabulary returns the files that hold the tokenizer's vocabulary, or nil. Only a scorer may lack tokenizer.json.
func (f files) vocabulary() []string {
	for _, names := range [][]string{{tokenizerFile}, {"vocab.txt"}, {"vocab.json", "merges.txt"}} {
		if !slices.ContainsFunc(names, func(name string) bool { return !f.has(name) }) {
			return names
		}
	}
	return nil
}

// namedTemplates are those of a model's further chat templates that an engine chooses between.
var namedTemplates = []string{convert.NamedTemplates + "/default.jinja", convert.NamedTemplates + "/tool_use.jinja"}

var (
	templateFiles  = append([]string{convert.TemplateFile, convert.ProcessorTemplateFile}, namedTemplates...)
	tokenizerFiles = []string{
		tokenizerFile, "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json",
		"tokenizer.model", "vocab.txt", "vocab.json", "merges.txt",
	}
	// Only listed files go beside the weights: never code, nor a second copy that vLLM would prefer.
	otherSideFiles = []string{
		generationFile, "preprocessor_config.json", "processor_config.json", "video_preprocessor_config.json",
		"LICENSE", "LICENSE.txt", "LICENSE.md", "NOTICE",
	}
	packingFiles = []string{"quantize_config.json", "quantization_config.json", "hf_quant_config.json"}
)

// sideFiles returns the files that go beside the weights, byte for byte.
func (s *Source) sideFiles() []string {
	names := slices.Concat(tokenizerFiles, otherSideFiles)
	if !s.files.hasNamedTemplates() { // Those are inlined.
		names = append(names, templateFiles...)
	}
	if s.packing.name != unquantized {
		names = append(names, packingFiles...)
	}
	return slices.DeleteFunc(names, func(name string) bool { return !s.files.has(name) || s.files[name].size > maxTokenizerBytes })
}

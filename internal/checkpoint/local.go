package checkpoint

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gauntlet/internal/checkpoint/gguf"
	"gauntlet/internal/checkpoint/safetensors"
	"gauntlet/internal/fault"
)

// OpenLocal inspects a folder of safetensors, or one GGUF file. Its commit is a
// fingerprint of the place and of each file's name, size and modification time.
func OpenLocal(path string) (*Source, error) {
	source, err := openLocal(path)
	if unreadable, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fault.New(fault.Invalid, "model_unreadable", "%s cannot be read (%v)", unreadable.Path, unreadable.Err).
			WithHint("name a folder of safetensors or a GGUF file")
	}
	return source, err
}

func openLocal(path string) (*Source, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	name := filepath.Base(path)
	if !info.IsDir() {
		return inspectGGUF(name, newFolder(filepath.Dir(path), name))
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") {
			names = append(names, entry.Name())
		}
	}
	files := newFolder(path, names...)
	return inspect(context.Background(), name, files.fingerprint(), files)
}

// folder is a snapshot of files on this machine.
type folder struct {
	dir   string
	files map[string]fs.FileInfo
}

// newFolder takes those of the named files that are regular, or links to regular files.
func newFolder(dir string, names ...string) folder {
	f := folder{dir: dir, files: map[string]fs.FileInfo{}}
	for _, name := range names {
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil && info.Mode().IsRegular() {
			f.files[name] = info
		}
	}
	return f
}

// fingerprint looks like a commit. It reads no content, as it is taken at every start.
func (f folder) fingerprint() string {
	text := []byte(f.dir)
	for _, name := range slices.Sorted(maps.Keys(f.files)) {
		text = fmt.Appendf(text, "\n%q %d %d", name, f.files[name].Size(), f.files[name].ModTime().UnixNano())
	}
	return fmt.Sprintf("%.20x", sha256.Sum256(text))
}

func (f folder) sizes() map[string]int64 {
	sizes := make(map[string]int64, len(f.files))
	for name, info := range f.files {
		sizes[name] = info.Size()
	}
	return sizes
}

func (f folder) read(_ context.Context, name string) ([]byte, error) {
	return os.ReadFile(filepath.Join(f.dir, name))
}

func (f folder) header(_ context.Context, name string) ([]safetensors.Tensor, error) {
	file, err := os.Open(filepath.Join(f.dir, name))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return safetensors.ReadHeader(file, f.files[name].Size())
}

func (f folder) fetch(_ context.Context, name, _ string, _ func(int64)) (string, error) {
	path, then := filepath.Join(f.dir, name), f.files[name]
	if now, err := os.Stat(path); err != nil || now.Size() != then.Size() || !now.ModTime().Equal(then.ModTime()) {
		return "", fault.New(fault.Conflict, "model_changed", "%s changed while Gauntlet was working on it", name).
			WithHint("submit the model again")
	}
	return path, nil
}

func (folder) missing(_, _ string) int64 { return 0 }

// ggufTypes names the common values of general.file_type.
var ggufTypes = map[int64]string{
	0: "f32", 1: "f16", 2: "q4_0", 3: "q4_1", 7: "q8_0", 8: "q5_0", 9: "q5_1", 10: "q2_k",
	11: "q3_k_s", 12: "q3_k_m", 13: "q3_k_l", 14: "q4_k_s", 15: "q4_k_m", 16: "q5_k_s", 17: "q5_k_m",
	18: "q6_k", 25: "iq4_nl", 30: "iq4_xs", 32: "bf16",
}

func inspectGGUF(name string, files folder) (*Source, error) {
	header, err := readGGUF(name, files)
	if reason, ok := errors.AsType[gguf.FormatError](err); ok {
		return nil, fault.New(fault.Invalid, "weights_malformed", "%s is not a usable GGUF file (%v)", name, reason).
			WithHint("name a whole GGUF file, or the folder that holds a model's safetensors")
	} else if err != nil {
		return nil, err
	}
	architecture := header.Strings["general.architecture"]
	source := &Source{name: name, files: files, weights: []string{name}, ggufType: "unknown", Facts: Facts{
		Commit:        files.fingerprint(),
		Architecture:  architecture,
		ContextLength: int(max(0, header.Integers[architecture+".context_length"])),
		ChatTemplate:  header.Strings["tokenizer.chat_template"],
	}}
	if number, ok := header.Integers["general.file_type"]; ok {
		source.ggufType = cmp.Or(ggufTypes[number], source.ggufType)
	}
	for _, t := range header.Tensors {
		if t.Name != "rope_freqs.weight" { // computed, not learned
			source.Facts.Parameters += t.Elements()
		}
	}
	return source, nil
}

func readGGUF(name string, files folder) (*gguf.Header, error) {
	info, ok := files.files[name]
	if !ok {
		return nil, gguf.FormatError("it is not a regular file")
	}
	file, err := os.Open(filepath.Join(files.dir, name))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	header, err := gguf.ReadHeader(file, info.Size())
	switch {
	case err != nil:
		return nil, err
	case header.Integers["split.count"] > 1:
		return nil, gguf.FormatError("it is one part of several, which llama-gguf-split --merge can join")
	case len(header.Tensors) == 0 || header.Strings["tokenizer.ggml.model"] == "":
		return nil, gguf.FormatError("it is not a whole language model, with weights and a tokenizer")
	}
	return header, nil
}

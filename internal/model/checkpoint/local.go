package checkpoint

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gauntlet/internal/platform/fault"
)

// folder is a snapshot of files on this machine.
type folder struct {
	title, dir string
	files      map[string]fs.FileInfo
}

// openFolder lists a folder, or takes one GGUF file with its other parts.
func openFolder(path string) (snapshot, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	f := folder{title: filepath.Base(path), dir: path, files: map[string]fs.FileInfo{}}
	if info.IsDir() {
		err = f.addAll()
	} else {
		err = f.addGGUF()
	}
	return f, err
}

// addAll takes the files at the top and, one folder down, named chat templates and an embedder's pooling or, if no safetensors are there, GGUF files.
func (f *folder) addAll() error {
	entries, err := os.ReadDir(f.dir)
	for _, entry := range entries {
		f.add(entry.Name())
	}
	pattern := poolingFiles
	if !filesOf(f).has("*.safetensors") {
		pattern = "*/*" + ggufSuffix
	}
	nested, _ := fs.Glob(os.DirFS(f.dir), pattern) // the pattern is valid
	for _, name := range append(nested, namedTemplates...) {
		f.add(name)
	}
	return err
}

func (f *folder) addGGUF() error {
	if !strings.HasSuffix(f.title, ggufSuffix) {
		return fault.New(fault.Invalid, "weights_malformed", "%s is a file whose name does not end in %s", f.title, ggufSuffix).
			WithHint("name a GGUF file, or the folder that holds a model's safetensors")
	}
	f.dir = filepath.Dir(f.dir)
	for _, name := range partsOf(f.title) {
		f.add(name)
	}
	return nil
}

// add takes a file that is regular, or a link to one, and not hidden.
func (f *folder) add(name string) {
	if info, err := os.Stat(filepath.Join(f.dir, name)); err == nil && info.Mode().IsRegular() && !strings.HasPrefix(name, ".") {
		f.files[name] = info
	}
}

func (f folder) name() string { return f.title }

// commit is a fingerprint of the place and of each file's name, size and
// modification time. It reads no content, as it is taken at every start.
func (f folder) commit() string {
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

func (f folder) withFolders(context.Context) (snapshot, error) { return f, nil }

func (f folder) read(_ context.Context, name string) ([]byte, error) {
	return os.ReadFile(filepath.Join(f.dir, name))
}

func (f folder) peek(_ context.Context, name string, use func(io.ReaderAt) error) error {
	file, err := os.Open(filepath.Join(f.dir, name))
	if err != nil {
		return err
	}
	defer file.Close()
	return use(file)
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

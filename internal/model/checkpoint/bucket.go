package checkpoint

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gauntlet/internal/platform/blob"
	"gauntlet/internal/platform/fault"
)

// prefix is a snapshot of the objects under an s3:// address.
type prefix struct {
	folder  *blob.Folder
	objects map[string]blob.Object
}

func openPrefix(ctx context.Context, config blob.Config, address string) (snapshot, error) {
	config.URL = address
	folder, err := blob.Open(config)
	if err != nil {
		return nil, err
	}
	objects, err := folder.List(ctx)
	if err != nil {
		return nil, err
	}
	if len(objects) == 0 {
		return nil, fault.New(fault.Invalid, "weights_missing", "there is nothing under %s/", address).
			WithHint("name the folder that holds the model's config.json")
	}
	p := prefix{folder, map[string]blob.Object{}}
	for _, o := range objects {
		// A trainer's folder gains checkpoints and logs, which are no change to the model at its top.
		if pools, _ := path.Match(poolingFiles, o.Name); pools || slices.Contains(namedTemplates, o.Name) || !strings.Contains(o.Name, "/") || strings.HasSuffix(o.Name, ggufSuffix) {
			p.objects[o.Name] = o
		}
	}
	return p, nil
}

func (p prefix) name() string { return path.Base(p.folder.URL()) }

func (p prefix) commit() string {
	text := []byte(p.folder.URL())
	for _, name := range slices.Sorted(maps.Keys(p.objects)) {
		text = fmt.Appendf(text, "\n%q %s", name, p.objects[name].Version)
	}
	return fmt.Sprintf("%.20x", sha256.Sum256(text))
}

func (p prefix) sizes() map[string]int64 {
	sizes := make(map[string]int64, len(p.objects))
	for name, o := range p.objects {
		sizes[name] = o.Size
	}
	return sizes
}

func (p prefix) withFolders(context.Context) (snapshot, error) { return p, nil }

func (p prefix) read(ctx context.Context, name string) ([]byte, error) {
	return p.folder.Read(ctx, p.objects[name])
}

func (p prefix) peek(ctx context.Context, name string, use func(io.ReaderAt) error) error {
	return use(p.folder.ReaderAt(ctx, p.objects[name]))
}

func (p prefix) fetch(ctx context.Context, name, dir string, progress func(int64)) (string, error) {
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return "", err
	}
	return path, p.folder.Download(ctx, p.objects[name], path, progress)
}

func (p prefix) missing(name, dir string) int64 {
	if info, err := os.Stat(filepath.Join(dir, name)); err == nil {
		return max(0, p.objects[name].Size-info.Size())
	}
	return p.objects[name].Size
}

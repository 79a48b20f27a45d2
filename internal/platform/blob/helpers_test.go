package blob_test

import (
	"crypto/sha256"
	"fmt"
	"log"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"gauntlet/internal/platform/blob"
	"gauntlet/internal/platform/child"
	"gauntlet/internal/platform/fault"
)

const manifestName = "gauntlet-manifest.json"

func TestMain(m *testing.M) {
	child.Main()
	if job := os.Getenv(publisherVariable); job != "" {
		log.Fatal("the publisher was not killed: ", runPublisher(job))
	}
	m.Run()
}

func at(c blob.Config, endpoint string) blob.Config {
	c.Endpoint = endpoint
	return c
}

func open(t testing.TB, c blob.Config) *blob.Folder {
	t.Helper()
	return must(blob.OpenSmall(c, time.Minute))(t)
}

type files map[string]string

// model has an empty file, a small one, and one of three parts.
func model() files {
	return files{"config.json": "{}", "empty": "", "weights": noise(2*blob.SmallPart + 1000)}
}

func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return string(data)
}

func (f files) dir(t testing.TB) string {
	dir := t.TempDir()
	for name, content := range f {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	return dir
}

func (f files) manifest() (m blob.Manifest) {
	for _, name := range slices.Sorted(maps.Keys(f)) {
		m.Files = append(m.Files, blob.File{Name: name, Size: int64(len(f[name])), SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(f[name])))})
	}
	return m
}

func (f files) publish(t *testing.T, to *blob.Folder) {
	t.Helper()
	same(t, must(to.Publish(t.Context(), f.dir(t), nil))(t), f.manifest())
}

// wantIn checks the manifest, and every byte of every object.
func (f files) wantIn(t *testing.T, folder *blob.Folder) {
	t.Helper()
	same(t, must(folder.Manifest(t.Context()))(t), f.manifest())
	stored := files{}
	for _, o := range must(folder.List(t.Context()))(t) {
		stored[o.Name] = string(must(folder.Read(t.Context(), o))(t))
	}
	delete(stored, manifestName)
	same(t, stored.manifest(), f.manifest())
}

func find(t *testing.T, f *blob.Folder, name string) blob.Object {
	t.Helper()
	objects := must(f.List(t.Context()))(t)
	return objects[slices.IndexFunc(objects, func(o blob.Object) bool { return o.Name == name })]
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func errOf[T any](_ T, err error) error { return err }

func same[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func wantFault(t *testing.T, err error, code fault.Code, words ...string) {
	t.Helper()
	if !fault.Is(err, code) || fault.Retryable(err) != (code == "store_unavailable") {
		t.Fatalf("got %v, want the fault %s", err, code)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("%q lacks %q", err, word)
		}
	}
}

package llamacpp

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gauntlet/internal/platform/child"
	"gauntlet/internal/platform/fault"
)

func TestMain(m *testing.M) {
	child.Main()
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// bareMachine gives the test an empty PATH and an empty cache.
func bareMachine(t *testing.T) (path string, c cache) {
	t.Helper()
	path, home := t.TempDir(), t.TempDir()
	t.Setenv("PATH", path)
	t.Setenv("HOME", home)
	t.Setenv("XDG_CACHE_HOME", home)
	c, err := openCache()
	must(t, err)
	return path, c
}

func writeProgram(t *testing.T, path, script string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte("#!/bin/sh\nPATH=/usr/bin:/bin\n"+script), 0o755))
}

func writeInstall(t *testing.T, dir string) Install {
	t.Helper()
	install := Install{filepath.Join(dir, serverName), filepath.Join(dir, quantizeName)}
	writeProgram(t, install.Server, "echo loading model")
	writeProgram(t, install.Quantize, "")
	return install
}

func wantFound(t *testing.T, dir string, want Install) {
	t.Helper()
	if got, err := Find(dir); err != nil || got != want {
		t.Errorf("Find(%q) = %v, %v; want %v", dir, got, err, want)
	}
}

func wantFault(t *testing.T, err error, code fault.Code, text string) {
	t.Helper()
	if !fault.Is(err, code) || fault.Retryable(err) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want a lasting %s that says %q", err, code, text)
	}
}

func wantMissing(t *testing.T, dir, text string) {
	t.Helper()
	_, err := Find(dir)
	wantFault(t, err, "llama_cpp_missing", text)
}

func TestFindPrefersTheSettingsThenPathThenTheCache(t *testing.T) {
	path, c := bareMachine(t)
	wantMissing(t, "", "run `gauntlet engine install`")

	cached := writeInstall(t, c.bin())
	must(t, c.markComplete())
	wantFound(t, "", cached)

	wantFound(t, "", writeInstall(t, path))

	prefix := t.TempDir()
	chosen := writeInstall(t, filepath.Join(prefix, "bin"))
	wantFound(t, filepath.Join(prefix, "bin"), chosen)
	wantFound(t, prefix, chosen)
}

func TestAWrongSettingIsNotPassedOver(t *testing.T) {
	path, _ := bareMachine(t)
	writeInstall(t, path)
	empty := t.TempDir()
	wantMissing(t, empty, empty)
}

func TestAServerOnPathNeedsItsQuantizerBesideItOrItsLinkTarget(t *testing.T) {
	path, _ := bareMachine(t)
	elsewhere, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	install := writeInstall(t, elsewhere)
	must(t, os.Symlink(install.Server, filepath.Join(path, serverName)))
	wantFound(t, "", install)

	must(t, os.Chmod(install.Quantize, 0o644))
	wantMissing(t, "", "has no llama-quantize")
}

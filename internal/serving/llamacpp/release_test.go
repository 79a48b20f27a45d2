package llamacpp

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
)

// archive returns a release as llama.cpp lays it out, with more entries at its end.
func archive(t *testing.T, more ...tar.Header) []byte {
	t.Helper()
	const script = "#!/bin/sh\n"
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	entries := tar.NewWriter(zipped)
	for _, header := range append([]tar.Header{
		{Name: "llama-b9222/", Typeflag: tar.TypeDir},
		{Name: "llama-b9222/libllama.so", Typeflag: tar.TypeSymlink, Linkname: "libllama.so.0"},
		{Name: "llama-b9222/libllama.so.0", Size: int64(len(script)), Mode: 0o644},
		{Name: "llama-b9222/llama-server", Size: int64(len(script)), Mode: 0o755},
		{Name: "llama-b9222/llama-quantize", Size: int64(len(script)), Mode: 0o755},
	}, more...) {
		must(t, entries.WriteHeader(&header))
		_, err := io.WriteString(entries, script[:header.Size])
		must(t, err)
	}
	must(t, entries.Close())
	must(t, zipped.Close())
	return packed.Bytes()
}

// installRelease installs from a server that has one file of build 9222.
func installRelease(t *testing.T, p platform, name string, body []byte) (Install, error) {
	t.Helper()
	mux := http.NewServeMux()
	mux.Handle("/download/b9222/"+name, http.RedirectHandler("/asset", http.StatusFound))
	mux.HandleFunc("/asset", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(body) })
	server := httptest.NewServer(mux)
	defer server.Close()

	_, c := bareMachine(t)
	plan, err := releasePlan(server.URL, c, p)
	if err != nil {
		return Install{}, err
	}
	return plan.Run(t.Context(), io.Discard)
}

func TestEachPlatformGetsItsOwnRelease(t *testing.T) {
	for p, name := range map[platform]string{
		{"linux", "amd64"}:  "llama-b9222-bin-ubuntu-x64.tar.gz",
		{"linux", "arm64"}:  "llama-b9222-bin-ubuntu-arm64.tar.gz",
		{"darwin", "amd64"}: "llama-b9222-bin-macos-x64.tar.gz",
		{"darwin", "arm64"}: "llama-b9222-bin-macos-arm64.tar.gz",
	} {
		install, err := installRelease(t, p, name, archive(t))
		must(t, err)
		wantFound(t, "", install)
		if _, err := os.Stat(filepath.Join(filepath.Dir(install.Server), "libllama.so")); err != nil {
			t.Errorf("the library is not beside the server: %v", err)
		}
	}
}

func TestAPlatformWithoutAReleaseIsToldToBuild(t *testing.T) {
	_, err := installRelease(t, platform{"linux", "riscv64"}, "none", nil)
	wantFault(t, err, "llama_cpp_unsupported_platform", "build it from source")
}

func TestABadDownloadInstallsNothing(t *testing.T) {
	const name = "llama-b9222-bin-ubuntu-x64.tar.gz"
	good := archive(t)
	corrupt := bytes.Clone(good)
	corrupt[len(corrupt)-6] ^= 1

	for _, tt := range []struct {
		name string
		body []byte
		want string
	}{
		{"another", good, "404 Not Found"},
		{name, []byte("<html>sign in to the network</html>"), "invalid header"},
		{name, good[:len(good)/2], "unexpected EOF"},
		{name, corrupt, "invalid checksum"},
		{name, archive(t, tar.Header{Name: "llama-b9222/../../outside"}), "escapes"},
		{name, archive(t, tar.Header{Name: "llama-b9222/up", Typeflag: tar.TypeSymlink, Linkname: ".."}), "neither a file"},
		{name, archive(t, tar.Header{Name: "llama-b9222/pipe", Typeflag: tar.TypeFifo}), "neither a file"},
	} {
		_, err := installRelease(t, platform{"linux", "amd64"}, tt.name, tt.body)
		wantFault(t, err, "llama_cpp_install_failed", tt.want)
		wantMissing(t, "", "not installed")
	}
}

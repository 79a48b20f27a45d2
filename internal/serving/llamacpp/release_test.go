package llamacpp

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// archive returns a release as llama.cpp lays it out, with more entries at its end.
func archive(t *testing.T, more ...tar.Header) []byte {
	t.Helper()
	const script = "#!/bin/sh\necho loading model\n"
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

func digestOf(body []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(body)) }

// serveRelease returns the address of a release that has one file, and lists it as GitHub does.
func serveRelease(t *testing.T, name, digest string, body []byte) string {
	mux := http.NewServeMux()
	mux.HandleFunc("/release", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"assets":[{"name":%q,"digest":%q,"browser_download_url":"http://%s/download"}]}`, name, digest, r.Host)
	})
	mux.Handle("/download", http.RedirectHandler("/asset", http.StatusFound))
	mux.HandleFunc("/asset", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(body) })
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL + "/release"
}

const linuxArchive = "llama-b9222-bin-ubuntu-vulkan-x64.tar.gz"

func TestEachPlatformGetsItsOwnReleaseBeforeCondaForges(t *testing.T) {
	body := archive(t)
	for p, name := range map[platform]string{
		linux:               linuxArchive,
		{"linux", "arm64"}:  "llama-b9222-bin-ubuntu-vulkan-arm64.tar.gz",
		{"darwin", "amd64"}: "llama-b9222-bin-macos-x64.tar.gz",
		{"darwin", "arm64"}: "llama-b9222-bin-macos-arm64.tar.gz",
	} {
		path, c := bareMachine(t)
		writeProgram(t, filepath.Join(path, "micromamba"), fakeConda)
		install, err := c.install(t.Context(), io.Discard, sources(serveRelease(t, name, digestOf(body), body), c, p))
		must(t, err)
		wantFound(t, "", install)
		if _, err := os.Stat(filepath.Join(c.bin(), "libllama.so")); err != nil {
			t.Errorf("the release's library is not beside the server: %v", err)
		}
	}
}

func TestWithoutTheReleaseCondaForgesBuildIsInstalled(t *testing.T) {
	path, c := bareMachine(t)
	writeProgram(t, filepath.Join(path, "micromamba"), fakeConda)
	var said strings.Builder
	install, err := c.install(t.Context(), &said, sources(serveRelease(t, "", "", nil)+"/gone", c, linux))
	must(t, err)
	wantFound(t, "", install)
	if !strings.Contains(said.String(), "404 Not Found") {
		t.Errorf("it does not say why it passed over the release: %s", said.String())
	}
}

func TestAPlatformWithoutABuildIsToldToMakeOne(t *testing.T) {
	_, c := bareMachine(t)
	_, err := c.install(t.Context(), io.Discard, sources("", c, platform{"linux", "riscv64"}))
	wantFault(t, err, "llama_cpp_unsupported_platform", "build it from source")
}

func TestABadDownloadInstallsNothing(t *testing.T) {
	good := archive(t)
	listed := func(body []byte) string { return serveRelease(t, linuxArchive, digestOf(body), body) }
	for _, tt := range []struct{ api, want string }{
		{serveRelease(t, "another", digestOf(good), good), "lists no SHA-256"},
		{serveRelease(t, linuxArchive, "", good), "lists no SHA-256"},
		{serveRelease(t, linuxArchive, digestOf(good), archive(t, tar.Header{Name: "llama-b9222/extra"})), "GitHub lists " + digestOf(good)},
		{strings.TrimSuffix(listed([]byte("<html>sign in to the network")), "release") + "asset", "did not answer with a list"},
		{listed(archive(t, tar.Header{Name: "llama-b9222/../../outside"})), "escapes"},
		{listed(archive(t, tar.Header{Name: "llama-b9222/up", Typeflag: tar.TypeSymlink, Linkname: ".."})), "neither a file"},
		{listed(archive(t, tar.Header{Name: "llama-b9222/pipe", Typeflag: tar.TypeFifo})), "neither a file"},
	} {
		_, c := bareMachine(t)
		_, err := c.install(t.Context(), io.Discard, sources(tt.api, c, linux))
		wantFault(t, err, "llama_cpp_install_failed", tt.want)
		wantMissing(t, "", "not installed")
	}
}

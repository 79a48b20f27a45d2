package llamacpp

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"gauntlet/internal/platform/fault"
)

// ReleasesURL is where llama.cpp publishes its builds. Those for x86 use the best instructions of the processor they run on.
const ReleasesURL = "https://github.com/ggml-org/llama.cpp/releases"

const (
	maxUnpackedBytes = 1 << 30
	downloadTimeout  = 15 * time.Minute
)

// releaseTargets gives each platform's name in the release's files.
var releaseTargets = map[platform]string{
	{"linux", "amd64"}:  "ubuntu-x64",
	{"linux", "arm64"}:  "ubuntu-arm64",
	{"darwin", "amd64"}: "macos-x64",
	{"darwin", "arm64"}: "macos-arm64",
}

func releasePlan(releasesURL string, c cache, p platform) (Plan, error) {
	target, ok := releaseTargets[p]
	if !ok {
		return Plan{}, fault.New(fault.Blocked, "llama_cpp_unsupported_platform", "Gauntlet cannot install llama.cpp on %s/%s", p.os, p.arch).
			WithHint("build it from source, and put %s and %s on PATH", serverName, quantizeName)
	}
	url := fmt.Sprintf("%s/download/b%s/llama-b%[2]s-bin-%s.tar.gz", releasesURL, Build, target)
	return Plan{
		Description: fmt.Sprintf("Download llama.cpp build %s from %s and unpack it into %s (under 200 MB)", Build, url, c),
		cache:       c,
		fetch: func(ctx context.Context, progress io.Writer) (string, error) {
			return c.bin(), download(ctx, progress, url, c.bin())
		},
	}, nil
}

func download(ctx context.Context, progress io.Writer, url, dir string) error {
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", url, resp.Status)
	}
	fmt.Fprintln(progress, "Downloading", path.Base(url))
	if err := unpack(resp.Body, dir); err != nil {
		return fmt.Errorf("unpack %s: %w", path.Base(url), err)
	}
	return nil
}

// unpack writes the contents of the archive's one top folder into dir, and nowhere else.
func unpack(archive io.Reader, dir string) error {
	unzipped, err := gzip.NewReader(archive)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()

	limited := io.LimitReader(unzipped, maxUnpackedBytes)
	entries := tar.NewReader(limited)
	for {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, limited) // gzip checks its checksum at the very end
			return err
		}
		if err != nil {
			return err
		}
		if err := unpackEntry(root, header, entries); err != nil {
			return err
		}
	}
}

func unpackEntry(root *os.Root, header *tar.Header, content io.Reader) error {
	_, name, _ := strings.Cut(header.Name, "/")
	switch {
	case name == "":
		return nil
	case header.Typeflag == tar.TypeDir:
		return root.MkdirAll(name, 0o755)
	case header.Typeflag == tar.TypeSymlink && isSibling(header.Linkname): // libllama.so, for libllama.so.0
		return root.Symlink(header.Linkname, name)
	case header.Typeflag == tar.TypeReg:
		file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, header.FileInfo().Mode()&0o755)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		return errors.Join(err, file.Close())
	default:
		return fmt.Errorf("%s is neither a file, a folder nor a link within its folder", header.Name)
	}
}

func isSibling(target string) bool { return filepath.IsLocal(target) && !strings.Contains(target, "/") }

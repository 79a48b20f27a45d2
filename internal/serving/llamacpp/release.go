package llamacpp

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"
)

const (
	// releaseAPI lists the files of the official release, each with its SHA-256.
	releaseAPI = "https://api.github.com/repos/ggml-org/llama.cpp/releases/tags/b" + Build

	maxDownloadBytes = 256 << 20
	// listTimeout is short, since a network that drops the request delays the next source by as much.
	listTimeout     = 10 * time.Second
	downloadTimeout = 15 * time.Minute
)

// releaseTargets gives each platform's name in the release's files. A Vulkan
// archive has the CPU's back ends too, and uses those where it finds no GPU.
var releaseTargets = map[platform]string{
	{"linux", "amd64"}:  "ubuntu-vulkan-x64",
	{"linux", "arm64"}:  "ubuntu-vulkan-arm64",
	{"darwin", "amd64"}: "macos-x64",
	{"darwin", "arm64"}: "macos-arm64",
}

// releaseSource returns llama.cpp's own build, if it publishes one for the platform.
func releaseSource(api string, c cache, p platform) (source, bool) {
	target, ok := releaseTargets[p]
	name := fmt.Sprintf("llama-b%s-bin-%s.tar.gz", Build, target)
	return source{
		name:        "the official release",
		description: fmt.Sprintf("Download %s from llama.cpp's releases on GitHub into %s (under 200 MB)", name, c),
		fetch: func(ctx context.Context, progress io.Writer) error {
			file, err := findAsset(ctx, api, name)
			if err != nil {
				return err
			}
			archive, err := get(ctx, file.URL, downloadTimeout)
			if err != nil {
				return err
			}
			if digest := fmt.Sprintf("sha256:%x", sha256.Sum256(archive)); digest != file.Digest {
				return fmt.Errorf("the download has %s, and GitHub lists %s", digest, file.Digest)
			}
			fmt.Fprintln(progress, "It has the digest that GitHub lists,", file.Digest)
			return unpack(bytes.NewReader(archive), c.bin())
		},
	}, ok
}

// asset is one file of a release.
type asset struct {
	Name   string `json:"name"`
	URL    string `json:"browser_download_url"`
	Digest string `json:"digest"`
}

func findAsset(ctx context.Context, api, name string) (asset, error) {
	listing, err := get(ctx, api, listTimeout)
	if err != nil {
		return asset{}, err
	}
	var release struct {
		Assets []asset `json:"assets"`
	}
	if err := json.Unmarshal(listing, &release); err != nil {
		return asset{}, fmt.Errorf("%s did not answer with a list of files", api)
	}
	for _, file := range release.Assets {
		if file.Name == name && file.Digest != "" {
			return file, nil
		}
	}
	return asset{}, fmt.Errorf("GitHub lists no SHA-256 for %s", name)
}

func get(ctx context.Context, url string, timeout time.Duration) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	resp, err := (&http.Client{Timeout: timeout}).Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s", url, resp.Status)
	}
	return io.ReadAll(io.LimitReader(resp.Body, maxDownloadBytes))
}

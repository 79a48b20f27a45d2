// Package hub reads model repos from a Hugging Face Hub. A [Client] opens a
// [Repo], which is pinned to one commit; its files are read in ranges or
// downloaded with resume, and whole files are checked against the repo's hashes.
// The token goes to the endpoint's own origin and nowhere else.
package hub

import (
	"cmp"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const (
	defaultEndpoint    = "https://huggingface.co"
	defaultIdleTimeout = 20 * time.Second
)

// Anonymous is a token that stands for none, where an empty one would mean the server's.
const Anonymous = "anonymous"

// Config says which Hub to use, and as whom.
type Config struct {
	// Endpoint is the Hub's address. The default is https://huggingface.co.
	Endpoint string
	// Token opens private and gated repos. Without one, requests are anonymous.
	Token string
	// Personal says that Token is the one that `hf auth login` saved. Its owner never chose to lend it to others.
	Personal bool
	// CacheDir is a cache kept by Hugging Face's own tools. Files found there are
	// not downloaded again, and nothing is written to it. Empty means none.
	CacheDir string
	// IdleTimeout is how long a connection may stay silent before it is replaced;
	// 20 s by default. Too low a value never outlasts a mirror that fetches on demand.
	IdleTimeout time.Duration
}

// ConfigFromEnv reads the variables and the token file that Hugging Face's own client reads.
func ConfigFromEnv() Config {
	config := Config{
		Endpoint: cmp.Or(os.Getenv("HF_ENDPOINT"), defaultEndpoint),
		Token:    cmp.Or(os.Getenv("HF_TOKEN"), os.Getenv("HUGGING_FACE_HUB_TOKEN")),
		CacheDir: cmp.Or(pathFromEnv("HF_HUB_CACHE"), pathFromEnv("HUGGINGFACE_HUB_CACHE"), inHome("hub")),
	}
	if config.Token == "" {
		// Most people have no token file, and are anonymous.
		saved, _ := os.ReadFile(cmp.Or(pathFromEnv("HF_TOKEN_PATH"), inHome("token")))
		config.Token, config.Personal = string(saved), len(saved) > 0
	}
	config.Token = strings.TrimSpace(config.Token)
	if seconds, err := strconv.ParseUint(os.Getenv("HF_HUB_DOWNLOAD_TIMEOUT"), 10, 32); err == nil {
		config.IdleTimeout = time.Duration(seconds) * time.Second
	}
	return config
}

// inHome returns the path of name in Hugging Face's home folder, or "" if there is none.
func inHome(name string) string {
	if home := pathFromEnv("HF_HOME"); home != "" {
		return filepath.Join(home, name)
	}
	if cache := cmp.Or(pathFromEnv("XDG_CACHE_HOME"), expandTilde("~/.cache")); cache != "" {
		return filepath.Join(cache, "huggingface", name)
	}
	return ""
}

func pathFromEnv(variable string) string { return expandTilde(os.Getenv(variable)) }

func expandTilde(path string) string {
	rest, ok := strings.CutPrefix(path, "~/")
	if !ok {
		return path
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(home, rest)
}

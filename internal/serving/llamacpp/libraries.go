package llamacpp

import (
	"context"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// absent matches ldd's line for a library, or for a version of one, that the machine lacks.
var absent = regexp.MustCompile("(\\S+) => not found|version `(\\S+)' not found")

// packages names the Debian package of each library that the official builds need.
var packages = map[string]string{
	"libgomp.so.1":   "libgomp1",
	"libssl.so.3":    "libssl3",
	"libcrypto.so.3": "libssl3",
	"libstdc++.so.6": "libstdc++6",
	"libvulkan.so.1": "libvulkan1",
}

// missingLibraries names what the server, and the files beside it that match pattern, need and the machine lacks.
// A back end is a plugin there, and llama.cpp says nothing when one fails to load.
func (i Install) missingLibraries(ctx context.Context, pattern string) string {
	ldd, err := exec.LookPath("ldd")
	if err != nil {
		return "" // macOS, whose builds have no plugins
	}
	plugins, _ := filepath.Glob(filepath.Join(filepath.Dir(i.Server), pattern)) // the patterns are ours
	var listing strings.Builder
	_ = run(ctx, &listing, ldd, append(plugins, i.Server)...) // its exit code adds nothing to its listing

	var names []string
	for _, m := range absent.FindAllStringSubmatch(listing.String(), -1) {
		name := m[1] + m[2]
		if debian, ok := packages[name]; ok {
			name += " (" + debian + " on Debian and Ubuntu)"
		}
		if !strings.HasPrefix(name, "libggml") && !slices.Contains(names, name) { // the server has loaded its own already
			names = append(names, name)
		}
	}
	return strings.Join(names, " and ")
}

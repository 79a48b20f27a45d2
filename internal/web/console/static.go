package console

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"gauntlet/internal/web/report"
)

//go:embed static
var static embed.FS

// reportSheet is served like a static file, but belongs to package report.
const reportSheet = "report.css"

// What every page loads: first what the others build on, and then the rest by name.
var (
	styleSheets = append(staticFiles("*.css", "base.css"), reportSheet)
	scripts     = staticFiles("*.js", "htmx/htmx.min.js", "idiomorph/idiomorph-ext.min.js", "console.js")
)

func staticFiles(pattern string, names ...string) []string {
	paths, _ := fs.Glob(static, "static/"+pattern) // the patterns are valid
	for _, path := range paths {
		if name := strings.TrimPrefix(path, "static/"); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// staticVersion changes with any static file, so browsers may keep each for ever.
var staticVersion = sync.OnceValue(func() string {
	digest := sha256.New()
	digest.Write([]byte(report.Style))
	_ = fs.WalkDir(static, ".", func(path string, _ fs.DirEntry, _ error) error {
		content, _ := static.ReadFile(path) // a folder adds nothing
		digest.Write(content)
		return nil
	})
	return fmt.Sprintf("%.6x", digest.Sum(nil))
})

func asset(name string) string { return "/static/" + name + "?v=" + staticVersion() }

func serveStatic(w http.ResponseWriter, r *http.Request) {
	if r.URL.Query().Get("v") == staticVersion() {
		w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	if r.URL.Path == "/static/"+reportSheet {
		http.ServeContent(w, r, reportSheet, time.Time{}, strings.NewReader(report.Style))
		return
	}
	http.ServeFileFS(w, r, static, strings.TrimPrefix(r.URL.Path, "/"))
}

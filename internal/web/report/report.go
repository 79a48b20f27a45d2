// Package report draws a comparison's report: as one HTML file that loads nothing and runs nothing, and as the body of its page in
// the console. The console allows no inline style, so charts are SVG with percentages and classes.
package report

import (
	"bytes"
	"context"
	"crypto/sha256"
	_ "embed" // for the style sheets
	"encoding/base64"
	"net/http"

	"gauntlet/internal/evaluation/comparison"
	"gauntlet/internal/platform/account"
)

// Style is the style sheet of [Body]. It takes its colours from the page around it.
//
//go:embed report.css
var Style string

//go:embed file.css
var fileFrame string

var (
	fileStyle = fileFrame + Style
	styleHash = sha256.Sum256([]byte(fileStyle))
	// filePolicy is inside the file too, so it holds wherever the file is opened.
	filePolicy = "default-src 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(styleHash[:]) + "'; base-uri 'none'; form-action 'none'"
)

// File returns the [Document] of a comparison that the caller may read.
func File(ctx context.Context, cs *comparison.Comparisons, c account.Caller, id comparison.ID) ([]byte, error) {
	r, err := cs.Report(ctx, c, id)
	if err != nil {
		return nil, err
	}
	var page bytes.Buffer
	err = Document(r).Render(ctx, &page)
	return page.Bytes(), err
}

// Send answers a request with a [File], to be saved.
func Send(w http.ResponseWriter, id comparison.ID, file []byte) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", filePolicy)
	w.Header().Set("Content-Disposition", `attachment; filename="`+string(id)+`.html"`)
	_, _ = w.Write(file) // it fails only when the client has gone
}

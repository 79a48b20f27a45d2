package console

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// A browser cuts a paste to maxlength without a word, so limits are for the server to refuse.
func TestNoFieldCutsAPaste(t *testing.T) {
	files, err := filepath.Glob("*.templ")
	if err != nil || len(files) == 0 {
		t.Fatalf("found the templates %v (%v)", files, err)
	}
	for _, file := range files {
		if source, err := os.ReadFile(file); err != nil || strings.Contains(string(source), "maxlength") {
			t.Errorf("%s has a maxlength (%v)", file, err)
		}
	}
}

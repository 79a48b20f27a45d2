package checkpoint

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gauntlet/internal/model/checkpoint/hub"
	"gauntlet/internal/platform/fault"
)

// listed is a repo of which only the list of files is known.
type listed struct{ hubSnapshot }

func (listed) missing(_, _ string) int64 { return 0 }

func TestResumedDownloadThatIsServedAsItIsNeedsRoomOnlyForTheRest(t *testing.T) {
	const name, size = "model.gguf", 15e12
	source := &Source{files: filesOf(listed{newHubSnapshot(&hub.Repo{ID: "org/model", Files: []hub.File{{Name: name, Size: size}}})})}
	b := build{
		Plan:    Plan{source: source, method: passthroughCopy{source: source, from: []string{name}}},
		Builder: Builder{Downloads: t.TempDir()}, dst: t.TempDir(),
	}
	checkWith := func(downloaded int64) error {
		path := filepath.Join(source.files[name].folderIn(b.Downloads), name) // sparse, so it takes no room
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o750), os.WriteFile(path, nil, 0o600), os.Truncate(path, downloaded)); err != nil {
			t.Fatal(err)
		}
		return b.checkDisk()
	}
	if err := checkWith(1e12); !fault.Is(err, "disk_full") || !strings.Contains(err.Error(), "needs 14 TB") {
		t.Errorf("with 1 TB of 15 downloaded: %v", err)
	}
	if err := checkWith(size); err != nil {
		t.Errorf("with all of it downloaded: %v", err)
	}
}

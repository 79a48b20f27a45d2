package character

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"

	"gauntlet/internal/evaluation/character/card"
	"gauntlet/internal/evaluation/character/cardtest"
)

func TestALargeArchiveIsLoadedAsItsCardAndIcon(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("TMPDIR", folder)
	archive := cardtest.CHARX("Ada", []byte("her picture"), card.MaxSize)
	for name, file := range map[string][]byte{"plain": archive, "behind a JPEG": append([]byte("\xff\xd8\xff"), archive...)} {
		loaded, err := LoadCard(bytes.NewReader(file))
		if err != nil || len(loaded) > 1000 {
			t.Fatalf("%s: loaded %d bytes (%v)", name, len(loaded), err)
		}
		if c, err := card.Read(loaded); err != nil || c.Name != "Ada" || string(c.Picture) != "her picture" {
			t.Errorf("%s: got %+v and %v", name, c, err)
		}
	}
	if left, _ := os.ReadDir(folder); len(left) > 0 {
		t.Errorf("%v is left behind", left)
	}
}

func TestALargeFileIsRefusedWithItsCause(t *testing.T) {
	var crowded bytes.Buffer
	w := zip.NewWriter(&crowded)
	for i := range 200 {
		_, _ = w.CreateRaw(&zip.FileHeader{Name: fmt.Sprintf("%060000d", i)})
	}
	_ = w.Close()
	archive := cardtest.CHARX("Ada", nil, card.MaxSize+1000)
	for want, file := range map[string][]byte{
		"the card is over the limit of 20 MiB":     bytes.Repeat([]byte(" "), card.MaxSize+1),
		"list of files is over the limit of 4 MiB": crowded.Bytes(),
		"is damaged": archive[:len(archive)-100],
	} {
		if _, err := LoadCard(bytes.NewReader(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

package cardtest

import (
	"archive/zip"
	"bytes"
	"fmt"
)

// CHARX returns an archive of a card, its icon, and a picture of unused bytes that the card does not name.
func CHARX(name string, icon []byte, unused int) []byte {
	card := fmt.Appendf(nil, `{"spec": "chara_card_v3", "data": {"name": %q, "description": "A pilot.", "first_mes": "Hop in.",
		"assets": [{"type": "icon", "name": "main", "uri": "embeded://assets/main.png", "ext": "png"}]}}`, name)
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for path, content := range map[string][]byte{"card.json": card, "assets/main.png": icon, "assets/joy.png": make([]byte, unused)} {
		f, _ := w.CreateHeader(&zip.FileHeader{Name: path, Method: zip.Store}) // a buffer cannot fail
		_, _ = f.Write(content)
	}
	_ = w.Close()
	return out.Bytes()
}

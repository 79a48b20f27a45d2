package card

import (
	"archive/zip"
	"bytes"
	"compress/zlib"
	"encoding/base64"
	"image/color"
	"image/png"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"gauntlet/internal/evaluation/character/cardtest"
	"gauntlet/internal/platform/fault"
)

const (
	adaFields = `"name": "Ada", "description": "Flies to Málaga???>>>", "scenario": "A hangar.", "first_mes": "Hop in.", "mes_example": "{{char}}: Hi."`
	v1        = `{` + adaFields + `}`
	v2        = `{"spec": "chara_card_v2", "data": ` + v1 + `}`
	v3        = `{"spec": "chara_card_v3", "spec_version": 3.0, "data": ` + v1 + `}`
	other     = `{"name": "Someone else"}`
)

var ada = Card{Name: "Ada", Description: "Flies to Málaga???>>>", Scenario: "A hangar.", Greeting: "Hop in.", Examples: "{{char}}: Hi."}

func inPNG(chunks ...[]byte) []byte { return cardtest.PNG(color.White, chunks...) }

func encoded(e encoding.Encoding, text string) []byte {
	file, _ := e.NewEncoder().Bytes([]byte(text))
	return file
}

func deflated(text string) string {
	var out strings.Builder
	w, _ := zlib.NewWriterLevel(&out, zlib.BestSpeed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return out.String()
}

// zipped takes names and contents in turn.
func zipped(entries ...string) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for pair := range slices.Chunk(entries, 2) {
		f, _ := w.Create(pair[0])
		_, _ = f.Write([]byte(pair[1]))
	}
	_ = w.Close()
	return out.Bytes()
}

// adaFiles are one card in every form.
func adaFiles() map[string][]byte {
	b64, chunk, text := base64.StdEncoding.EncodeToString([]byte(v2)), cardtest.Chunk, cardtest.Text
	wrongSum := text("chara", v2)
	wrongSum[len(wrongSum)-1]++
	const afterHeader = 33
	return map[string][]byte{
		"version 1":               []byte(v1),
		"version 2":               []byte(v2),
		"version 3":               []byte(v3),
		"stale fields at the top": []byte(`{"name": "Old", "description": "Update your app.", "personality": "Update your app.", "data": {"personality": "", ` + adaFields + `}}`),
		"nulls over the top":      []byte(`{` + adaFields + `, "data": {"name": null, "personality": null, "character_book": null}}`),
		"odd unused fields":       []byte(`{` + adaFields + `, "persona": {}, "tags": "a, b", "assets": 1, "extensions": [], "alternate_greetings": ""}`),
		"a list for a text":       []byte(strings.Replace(v1, `"A hangar."`, `["A hangar."]`, 1)),
		"Pygmalion": []byte(strings.NewReplacer(`"name"`, `"char_name"`, "description", "char_persona", "scenario", "world_scenario",
			"first_mes", "char_greeting", "mes_example", "example_dialogue").Replace(v1)),
		"text-generation-webui": []byte(strings.NewReplacer("description", "context", "first_mes", "greeting").Replace(v1)),
		"BOM, CRLF and padding": []byte("\ufeff\r\n" + v2 + "\r\n\x00\x00"),
		"UTF-16LE":              encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), v2),
		"UTF-16BE":              encoded(unicode.UTF16(unicode.BigEndian, unicode.UseBOM), v2),

		"PNG":                   inPNG(text("parameters", other), text("chara", v2), text("chara", other)),
		"PNG, before IDAT":      slices.Insert(inPNG(), afterHeader, text("Chara", v1)...),
		"PNG, after IEND":       append(inPNG(), text("chara", v2)...),
		"PNG, ccv3 wins":        inPNG(text("chara", other), text("CCv3", v3)),
		"PNG, wrong checksum":   inPNG(wrongSum),
		"PNG, wrapped base64":   inPNG(chunk("tEXt", "chara\x00"+b64[:10]+"\r\n "+b64[10:])),
		"PNG, unpadded for URL": inPNG(chunk("tEXt", "chara\x00"+base64.RawURLEncoding.EncodeToString([]byte(v2)))),
		"PNG, zTXt":             inPNG(chunk("zTXt", "chara\x00\x00"+deflated(b64))),
		"PNG, iTXt of JSON":     inPNG(chunk("iTXt", "chara\x00\x00\x00en\x00\x00"+v2)),
		"PNG, compressed iTXt":  inPNG(chunk("iTXt", "chara\x00\x01\x00\x00\x00"+deflated(b64))),
		"PNG, animated":         slices.Insert(inPNG(chunk("fdAT", "frame"), text("chara", v2)), afterHeader, chunk("acTL", "12345678")...),

		"CHARX":              zipped("card.json", v3),
		"CHARX after a JPEG": append([]byte("\xff\xd8\xff\xe0 pixels"), zipped("card.json", v3)...),
	}
}

func TestEveryFormOfACardReadsAlike(t *testing.T) {
	for name, file := range adaFiles() {
		got, err := Read(file)
		if _, undecodable := png.Decode(bytes.NewReader(got.Picture)); (undecodable == nil) != strings.HasPrefix(name, "PNG") {
			t.Errorf("%s: decoding its picture gave %v", name, undecodable)
		}
		if got.Picture = nil; err != nil || !reflect.DeepEqual(got, ada) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestTheMainIconIsThePicture(t *testing.T) {
	withIcon := func(uri string) string {
		return `{"data": {"name": "Ada", "assets": [{"type": "icon", "name": "side", "uri": "embeded://side"},
			{"type": "icon", "name": "main", "uri": "` + uri + `"}, {"type": "background", "name": "main", "uri": "embeded://side"}]}}`
	}
	for _, tc := range []struct {
		file []byte
		want string
	}{
		{zipped("card.json", withIcon("embeded://assets/main.png"), "side", "side", "assets/main.png", "face"), "face"},
		{zipped("card.json", withIcon("embeded://missing.png")), ""},
		{[]byte(withIcon("data:image/png;base64,ZmFjZQ==")), "face"},
		{[]byte(withIcon("ccdefault:")), ""},
	} {
		if got, err := Read(tc.file); err != nil || string(got.Picture) != tc.want {
			t.Errorf("the icon %s gave %q, %v; want %q", got.icon, got.Picture, err, tc.want)
		}
	}
}

func TestWhatIsLeftOutIsNoted(t *testing.T) {
	with := func(field string) []byte { return []byte(`{` + adaFields + `, ` + field + `}`) }
	for note, file := range map[string][]byte{
		"Of its 3 greetings": with(`"alternate_greetings": ["A", " ", "B"]`),
		"Of its 2 greetings": with(`"data": {"first_mes": "", "alternate_greetings": ["Hop in.", "B"]}`),
		"lorebook":           with(`"character_book": {"entries": [{"content": "Lore."}]}`),
		"post-history":       with(`"post_history_instructions": "Be brief."`),
		"character's note":   with(`"extensions": {"depth_prompt": {"prompt": "Be brief."}}`),
		"the older one":      inPNG(cardtest.Text("ccv3", v3[:40]), cardtest.Text("chara", v2)),
	} {
		got, err := Read(file)
		if err != nil || len(got.Notes) != 1 || !strings.Contains(got.Notes[0], note) || got.Greeting != ada.Greeting || got.Description != ada.Description {
			t.Errorf("got %+v, %v; want Ada and a note with %q", got, err, note)
		}
	}
}

func TestARefusalNamesItsCause(t *testing.T) {
	whole, huge := inPNG(cardtest.Text("chara", v2)), strings.Repeat(" ", MaxSize+1)
	for _, tc := range []struct {
		file []byte
		want string
	}{
		{[]byte(" \n"), "is empty"},
		{encoded(charmap.Windows1252, "{\n\"name\": \"Zoé\"}"), "line 2: the file is not UTF-8 text; save it as UTF-8"},
		{encoded(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), v2), "save it as UTF-8"},
		{[]byte("<!doctype html>"), "is not a character card"},
		{[]byte("[" + v1 + "]"), "is a list"},
		{[]byte("{\n\"name\": \"Ada\",\n}"), "at line 3"},
		{[]byte(`{"model_repo": "a/b"}`), "name: is required"},
		{[]byte(`{"name": "Ada", "description": {"age": 30}}`), "description: must be text"},
		{[]byte(`{"name": "World", "entries": {}}`), "is a lorebook"},
		{[]byte(`{"name": "left-pad", "description": "Pads.", "version": "1.0.0"}`), `not a character card: it has "version"`},
		{[]byte(`{"name": "My app", "icons": [], "start_url": "/"}`), `not a character card: it has "icons"`},
		{inPNG(), "download the original"},
		{whole[:len(whole)-40], "cut short"},
		{bytes.ReplaceAll(whole, []byte("\r\n"), nil), "--data-binary"},
		{inPNG(cardtest.Chunk("tEXt", "chara\x00!!")), "damaged"},
		{inPNG(cardtest.Chunk("iTXt", "chara")), "damaged"},
		{[]byte("RIFF....WEBP"), "as PNG or JSON"},
		{[]byte("\xff\xd8\xff\xe0"), "as PNG or JSON"},
		{zipped("ada.json", v2), "no card.json"},
		{[]byte(huge), "limit of 20 MiB"},
		{inPNG(cardtest.Chunk("zTXt", "chara\x00\x00"+deflated(huge))), "limit of 20 MiB"},
	} {
		if _, err := Read(tc.file); err == nil || !strings.Contains(err.Error(), tc.want) || fault.From(err).Hint == "" {
			t.Errorf("%.40q: got %v, want %q and a hint", tc.file, err, tc.want)
		}
	}
}

func FuzzAnyFileGivesACardOrAFault(f *testing.F) {
	for _, file := range adaFiles() {
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		c, err := Read(file)
		switch {
		case err != nil && fault.From(err).Kind == fault.Internal:
			t.Errorf("got %v, which cannot be shown", err)
		case err == nil && (c.Name == "" || !utf8.ValidString(c.Name+c.Description+c.Greeting)):
			t.Errorf("got %+v", c)
		}
	})
}

package plaintext_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"gauntlet/internal/platform/plaintext"
)

const clean = "name = \"Zoé\u00a0said: “hi”\" # “so”\nitems:\n  - app.io/key: 'it’s'\n"

func savedAs(e encoding.Encoding) string {
	text, _ := e.NewEncoder().String(strings.ReplaceAll(clean, "\n", "\r\n"))
	return text
}

func read(t *testing.T, content string) (string, error) {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return plaintext.ReadFile(path, 1<<10)
}

func TestAFileReadsAlikeHoweverItWasSaved(t *testing.T) {
	for how, content := range map[string]string{
		"plainly":         clean,
		"by Notepad":      savedAs(unicode.UTF8BOM),
		"by PowerShell":   savedAs(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)),
		"big-endian":      savedAs(unicode.UTF16(unicode.BigEndian, unicode.UseBOM)),
		"by an old Mac":   strings.ReplaceAll(clean, "\n", "\r"),
		"as joined files": "\ufeff\ufeff" + strings.Replace(clean, "\n", "\r\n\ufeff", 1),
		"out of a chat":   "```yaml\n" + clean + "```\n",
	} {
		if got, err := read(t, content); err != nil || strings.TrimLeft(got, "\n") != clean {
			t.Errorf("%s: got %q (%v)", how, got, err)
		}
	}
}

func TestWhatCannotBeReadIsRefusedWithItsLineAndCause(t *testing.T) {
	for content, want := range map[string]string{
		"\n" + savedAs(charmap.Windows1252):                             "line 2: the file is not UTF-8 text; save it as UTF-8",
		savedAs(utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)):          "line 1: the file is not UTF-8 text; save it as UTF-8",
		strings.Repeat("a", 1025):                                       "over the limit of 1.0 KiB",
		savedAs(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)): "line 1: the file is not UTF-8",
		"\ufeffa\r\r\xe9":                                               "line 3: the file is not UTF-8",
		"a = 1\nb\u00a0= 2":                                             "line 2: it has a no-break space (U+00A0)",
		"a:\n\u00a0\u00a0b: 2":                                          "line 2: it has a no-break space",
		"a: \u00a0b":                                                    "line 1: it has a no-break space",
		"{\"a\": 1,\u00a0\"b\": 2}":                                     "line 1: it has a no-break space",
		"a: Oui\u00a0!\nb: \"\u00a0\"":                                  "<nil>",
		"\xff\xfea\x00b":                                                "line 1: the file is not valid UTF-16",
		"a = 1\nlisten = “:8420”":                                       "line 2: its quotes are curly",
		"{“name”: 1}":                                                   "line 1: its quotes are curly",
		"stop: [‘You:’]":                                                "line 1: its quotes are curly",
		"stop:\n  - „You:“":                                             "line 2: its quotes are curly",
		"template: |\n  Say: “hi”":                                      "<nil>",
		"a: |\n  x\n\n  y: “hi”\nb: “c”":                                "line 5: its quotes are curly",
		`stop: ["\n", “User”]`:                                          "line 1: its quotes are curly",
	} {
		if _, err := read(t, content); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.40q: got %v, want %s", content, err, want)
		}
	}
}

package console

import (
	"go/scanner"
	"go/token"
	"io/fs"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

func TestAHintNamesWhatThePageHas(t *testing.T) {
	for hint, want := range map[string]string{
		"`gauntlet list` shows the ids":                         "The Submissions page shows the ids.",
		"submit again with an --hf-token that may read it":      "Submit again with a Hub token that may read it.",
		"run `gauntlet doctor` on the server":                   "Run the command “gauntlet doctor” on the server.",
		"`gauntlet promote a--b_v1` makes a--b_v1 the champion": "The Promote button makes a--b_v1 the champion.",
	} {
		if got := sentence(hint); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestEveryMessageOfTheServerHasWordsForTheWeb(t *testing.T) {
	commandsOnly := regexp.MustCompile(`_test\.go$|test/|^(cli|app|client|web)/|/(votefile|uploader|llamacpp/managers)|/card/card\.go`)
	forCommandLine := regexp.MustCompile("`gauntlet [a-z]|[a-z] --[a-z]|(^|[^d] )“gauntlet [a-z]")
	source, checked := os.DirFS("../.."), 0
	err := fs.WalkDir(source, ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || commandsOnly.MatchString(path) {
			return err
		}
		code, err := fs.ReadFile(source, path)
		for _, text := range stringsIn(code) {
			if !forCommandLine.MatchString(text) {
				continue
			}
			if checked++; forCommandLine.MatchString(forWeb(text)) {
				t.Errorf("%s: a page would say %q: add its words to webHints", path, forWeb(text))
			}
		}
		return err
	})
	if err != nil || checked < 20 {
		t.Errorf("checked %d messages: %v", checked, err)
	}
}

func stringsIn(code []byte) (texts []string) {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(code)), code, nil, 0)
	for _, kind, literal := s.Scan(); kind != token.EOF; _, kind, literal = s.Scan() {
		if text, err := strconv.Unquote(literal); kind == token.STRING && err == nil {
			texts = append(texts, text)
		}
	}
	return texts
}

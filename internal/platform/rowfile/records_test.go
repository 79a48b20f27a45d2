package rowfile

import (
	"bufio"
	"encoding/csv"
	"slices"
	"strings"
	"testing"
)

func FuzzCellsMatchTheStandardLibrarys(f *testing.F) {
	for _, seed := range []string{"a,b,", `"a""b",,"c,d"`, "\"a\r\n\nb\",c\r\nd", `"",""""`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		want, err := csv.NewReader(strings.NewReader(text)).Read()
		in := NewLines(bufio.NewReader(strings.NewReader(text)))
		line, _ := in.Next()
		if err != nil || line == "" {
			return
		}
		if got, err := Split(nil, line, ',', in.Next); err != nil || !slices.Equal(got, want) {
			t.Errorf("got %q and %v, want %q", got, err, want)
		}
	})
}

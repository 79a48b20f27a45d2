package engine

import (
	"slices"
	"strings"
	"testing"
)

func TestPiecesAreFoundInEachSpellingAndNeverInOtherText(t *testing.T) {
	const text = "<s>Hi é\n"
	for _, tt := range []struct {
		pieces string
		want   []int
	}{
		{"<s>,Hi, \xc3,\xa9,\n", []int{0, 3, 5, 7, 8}},
		{"<s>,Hi,ĠÃ,©,Ċ", []int{0, 3, 5, 7, 8}},
		{"<s>,▁Hi,▁,<0xC3>,<0xA9>,<0x0A>", []int{0, 3, 5, 6, 7, 8}},
		{"<s>,▁hi,▁é,<0x0A>", nil},
		{"<s>,Hi,▁,▁é,<0x0A>", nil},
		{"<s>,Hi", nil},
	} {
		var starts []int
		for i, place := range locate(strings.Split(tt.pieces, ","), text) {
			if starts = append(starts, place.Start); place.Special != (i == 0) {
				t.Errorf("%q: piece %d is %+v", tt.pieces, i, place)
			}
		}
		if !slices.Equal(starts, tt.want) {
			t.Errorf("%q start at %v, want %v", tt.pieces, starts, tt.want)
		}
	}
}

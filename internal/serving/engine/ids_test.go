package engine

import (
	"slices"
	"testing"

	"github.com/go-json-experiment/json"
)

func TestTokenIDsAreReadAndWrittenAsAnyListOfNumbersIs(t *testing.T) {
	for text, want := range map[string][]int{"[]": {}, "[ ]": {}, "[7]": {7}, "[ 1 ,\n 128000,0 ]": {1, 128000, 0}} {
		var got, again []int
		if err := json.Unmarshal([]byte(text), &got, wire); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %v and %v", text, got, err)
		}
		if written, err := json.Marshal(want, wire); err != nil || json.Unmarshal(written, &again) != nil || !slices.Equal(again, want) {
			t.Errorf("%v was written as %s (%v)", want, written, err)
		}
	}
	for _, text := range []string{`7`, `"7"`, `["7"]`, `[1.5]`, `[[1,2]]`, `[1,null]`, `{"id": 1}`, `[99999999999999999999]`} {
		if err := json.Unmarshal([]byte(text), new([]int), wire); err == nil {
			t.Errorf("%s was taken for ids", text)
		}
	}
}

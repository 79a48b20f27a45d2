package promptset

import (
	"embed"
	"io"
)

//go:embed sets
var sets embed.FS

// BuiltIn opens one of the sets that come with Gauntlet, assistant or roleplay, for [Read].
func BuiltIn(name string) (file io.ReadCloser, found bool) {
	file, err := sets.Open("sets/" + name + ".jsonl")
	return file, err == nil
}

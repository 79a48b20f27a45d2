package recipe

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

const (
	maxIDLength    = 32
	maxGroupLength = 24
)

// SubmissionID is Chaiverse's id for the version-th submission of a repo. One that
// would pass 32 characters is cut, and told apart by a hash of the repo's name.
// Repos that differ only in case or punctuation can share an id.
func SubmissionID(repo string, version int) string {
	slug := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return '-'
	}, strings.ToLower(repo))
	suffix := fmt.Sprintf("_v%d", version)
	if len(slug)+len(suffix) > maxIDLength {
		suffix = fmt.Sprintf("_%d%s", shortHash(repo), suffix)
		slug = slug[:maxIDLength-len(suffix)]
	}
	return slug + suffix
}

// shortHash is the SHA-256 of s, read as a big-endian number, modulo 100,000.
func shortHash(s string) int {
	hash := 0
	for _, b := range sha256.Sum256([]byte(s)) {
		hash = (hash<<8 + int(b)) % 100_000
	}
	return hash
}

// ModelGroup is Chaiverse's name for a family of repos: their first 24 characters.
func ModelGroup(repo string) string {
	runes := []rune(repo)
	return string(runes[:min(len(runes), maxGroupLength)])
}

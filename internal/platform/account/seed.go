package account

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"strconv"
)

// A Seed is a secret that only one request holds. What is made from it comes out the same when the request
// is repeated, so a form that is sent twice shows its key or its links both times, though only their hashes are stored.
type Seed string

// text is like [rand.Text], and is that for an empty seed. Each purpose has its own.
func (s Seed) text(purpose string) string {
	if s == "" {
		return rand.Text()
	}
	sum := sha256.Sum256([]byte(purpose + "\n" + string(s)))
	return base32.StdEncoding.EncodeToString(sum[:])[:26]
}

// Part returns the seed of one of several things that a request makes.
func (s Seed) Part(i int) Seed { return Seed(s.text(strconv.Itoa(i))) }

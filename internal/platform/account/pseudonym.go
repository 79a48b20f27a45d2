package account

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"regexp"
	"strings"

	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

// Pseudonyms name people without telling who they are. They are keyed by a secret in the database, or anyone could test a guess at a name.
type Pseudonyms struct {
	key   string
	scope string // empty in the default arena
}

// In returns an arena's pseudonyms, which tie nobody to their name in another.
func (p Pseudonyms) In(a Arena) Pseudonyms { return Pseudonyms{key: p.key, scope: a.Qualify("")} }

// PseudonymsOf draws the secret the first time, and keeps it as two numbers.
func PseudonymsOf(ctx context.Context, db *store.DB) (p Pseudonyms, err error) {
	for _, name := range []string{"pseudonym_key_1", "pseudonym_key_2"} {
		half, err := secretNumber(ctx, db, name)
		if err != nil {
			return Pseudonyms{}, err
		}
		p.key += string(binary.BigEndian.AppendUint64(nil, uint64(half)))
	}
	return p, nil
}

func secretNumber(ctx context.Context, db *store.DB, name string) (kept int64, err error) {
	if kept, err = db.LastNumber(ctx, name); err != nil || kept != 0 {
		return kept, err
	}
	var drawn [8]byte
	rand.Read(drawn[:])
	err = db.Write(ctx, func(tx store.Tx) (err error) {
		kept, err = tx.SettleNumber(ctx, query.SettleNumberParams{Name: name, Value: int64(binary.BigEndian.Uint64(drawn[:]))})
		return err
	})
	return kept, err
}

// Voter returns the pseudonym of an app's voter, in hexadecimal digits.
func (p Pseudonyms) Voter(app, name string) string { return p.digest(app + "\n" + name) }

// App returns an app's name, or a pseudonym if that is a person's. It differs from
// the one that [Caller.NameFor] gives, so that it ties no vote to a developer.
func (p Pseudonyms) App(app string) string {
	if !NamesPerson(app) {
		return app
	}
	return "app_" + p.digest("(app)\n"+app)
}

// NameFor returns what c may know an owner as. An e-mail address is shown only to its holder and to admins.
func (c Caller) NameFor(owner string) string {
	if !strings.Contains(owner, "@") || c.Role == Admin || c.Owner == owner {
		return owner
	}
	return personPrefix + c.Pseudonyms.digest("(owner)\n"+owner)
}

// addressWord matches a word that is an owner's name with an @. A pinned ORG/NAME@COMMIT is not one.
var addressWord = regexp.MustCompile(`(^|\s)[\pL\pN][\pL\pN_.+-]*@[\pL\pN_.@+-]*[\pL\pN]`)

// HideAddresses applies [Caller.NameFor] to the owners that a reason or a log line names.
func (c Caller) HideAddresses(text string) string {
	if !strings.Contains(text, "@") {
		return text
	}
	return addressWord.ReplaceAllStringFunc(text, func(match string) string {
		address := strings.TrimSpace(match)
		return strings.TrimSuffix(match, address) + c.NameFor(address)
	})
}

func (p Pseudonyms) digest(text string) string {
	mac := hmac.New(sha256.New, []byte(p.key+p.scope))
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil)[:10])
}

package lease

import (
	"context"
	"strings"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

const maxTokenLength = 1024

// KeepToken stores a Hub token until the upload ends, so that a restart can resume it.
func KeepToken(ctx context.Context, tx store.Tx, id ID, token string) error {
	if token == "" {
		return nil
	}
	if len(token) > maxTokenLength || strings.ContainsFunc(token, func(r rune) bool { return r < '!' || r > '~' }) {
		return fault.New(fault.Invalid, "invalid_token", "hf_token must be at most %d characters of ASCII, with no spaces", maxTokenLength).
			WithHint("copy it again from your settings on the Hub")
	}
	return tx.PutHubToken(ctx, query.PutHubTokenParams{LeaseID: string(id), Token: token})
}

func (ls *Leases) eraseToken(ctx context.Context, tx store.Tx, id ID) error {
	erased, err := tx.EraseHubToken(ctx, string(id))
	if erased > 0 {
		ls.db.NoteErasure()
	}
	return err
}

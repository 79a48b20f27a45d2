package account

import (
	"context"
	"crypto/rand"
	"database/sql"
	"time"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

const (
	keySessionLife = 30 * 24 * time.Hour
	// personSessionLife is short because a provider does not tell us when someone leaves.
	personSessionLife = 24 * time.Hour
	// LinkLife is how long a sign-in link waits to be opened.
	LinkLife = 15 * time.Minute
)

// A Pass is the token of a session or of a sign-in link. Only its hash is stored.
type Pass struct {
	Token     string
	ExpiresAt time.Time
}

// Sessions keeps browsers signed in. They are rows, so every replica knows them all.
type Sessions struct {
	keys  *Keys
	rules string
	now   func() time.Time
}

// NewSessions returns the sessions that are kept beside keys. rules is a digest of
// whatever gives people their roles: a [Person]'s session ends when it changes.
func NewSessions(keys *Keys, rules string) *Sessions {
	return &Sessions{keys: keys, rules: rules, now: time.Now}
}

func (s *Sessions) newPass(life time.Duration) Pass {
	return Pass{Token: rand.Text(), ExpiresAt: s.now().Add(life).UTC().Truncate(time.Second)}
}

// StartWithKey starts a session that acts as the key, and ends with it.
func (s *Sessions) StartWithKey(ctx context.Context, secret string) (Pass, error) {
	caller, err := s.keys.Authenticate(ctx, secret)
	if err != nil {
		return Pass{}, err
	}
	pass := s.newPass(keySessionLife)
	return pass, s.keys.db.Write(ctx, func(tx store.Tx) error { return tx.InsertSession(ctx, pass.forKey(string(caller.Key))) })
}

func (p Pass) forKey(id string) query.InsertSessionParams {
	return query.InsertSessionParams{Hash: hash(p.Token), KeyID: sql.NullString{String: id, Valid: true}, ExpiresAt: p.ExpiresAt.UnixMilli()}
}

// StartAs starts a session for someone whom the identity provider has vouched for.
func (s *Sessions) StartAs(ctx context.Context, p Person) (Pass, error) {
	pass := s.newPass(personSessionLife)
	return pass, s.keys.db.Write(ctx, func(tx store.Tx) error {
		return tx.InsertSession(ctx, query.InsertSessionParams{
			Hash: hash(pass.Token), Person: string(p.id()), Owner: p.owner(), Role: string(p.Role), Rules: s.rules, ExpiresAt: pass.ExpiresAt.UnixMilli(),
		})
	})
}

// NewLink returns a token that [Sessions.StartWithLink] takes once, in place of the key.
func (s *Sessions) NewLink(ctx context.Context, key KeyID) (Pass, error) {
	link := s.newPass(LinkLife)
	return link, s.keys.db.Write(ctx, func(tx store.Tx) error {
		return tx.InsertSignInLink(ctx, query.InsertSignInLinkParams{Hash: hash(link.Token), KeyID: string(key), ExpiresAt: link.ExpiresAt.UnixMilli()})
	})
}

// StartWithLink uses a link up, and starts a session for its key.
func (s *Sessions) StartWithLink(ctx context.Context, token string) (Pass, error) {
	pass := s.newPass(keySessionLife)
	err := s.keys.db.Write(ctx, func(tx store.Tx) error {
		id, err := tx.TakeSignInLink(ctx, query.TakeSignInLinkParams{Hash: hash(token), Now: s.now().UnixMilli()})
		if err != nil {
			return err
		}
		if _, err := tx.KeyByID(ctx, id); err != nil {
			return err
		}
		return tx.InsertSession(ctx, pass.forKey(id))
	})
	if store.Absent(err) {
		return Pass{}, fault.New(fault.Unauthenticated, "bad_link", "this link has been used, or has expired").
			WithHint("`gauntlet login` prints a new one")
	}
	return pass, err
}

// Caller returns who holds the token. Without a live session, that is a visitor.
func (s *Sessions) Caller(ctx context.Context, token string) (Caller, error) {
	visitor := Caller{Arena: DefaultArena, Role: Visitor}
	if token == "" {
		return visitor, nil
	}
	session, err := s.keys.db.SessionByHash(ctx, query.SessionByHashParams{Hash: hash(token), Now: s.now().UnixMilli()})
	var key query.Key
	if err == nil && session.KeyID.Valid {
		key, err = s.keys.db.KeyByID(ctx, session.KeyID.String)
	}
	switch {
	case store.Absent(err):
		return visitor, nil
	case err != nil:
		return Caller{}, err
	case session.KeyID.Valid:
		return s.keys.holder(keyOf(key)), nil
	case session.InvitationID != "":
		return s.invited(ctx, session.InvitationID)
	case session.Rules != s.rules:
		return visitor, nil
	}
	role := Role(session.Role)
	return Caller{Arena: DefaultArena, Owner: session.Owner, Role: role, Person: PersonID(session.Person), Limits: s.keys.usualFor(role)}, nil
}

// End ends the token's session, if it has one.
func (s *Sessions) End(ctx context.Context, token string) error {
	if token == "" {
		return nil
	}
	return s.keys.db.Write(ctx, func(tx store.Tx) error { return tx.DeleteSession(ctx, hash(token)) })
}

// Sweep deletes the sessions and links that have expired.
func (s *Sessions) Sweep(ctx context.Context) error {
	now := s.now().UnixMilli()
	return s.keys.db.Write(ctx, func(tx store.Tx) error {
		if err := tx.DeleteExpiredSessions(ctx, now); err != nil {
			return err
		}
		return tx.DeleteExpiredSignInLinks(ctx, now)
	})
}

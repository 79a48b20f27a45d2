package account

import (
	"context"
	"database/sql"
	"strings"
	"time"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

// InvitationID names an invitation without giving its link away. It is also the name of its voter.
type InvitationID string

// Invitee is someone who came by an invitation's link.
type Invitee struct {
	ID         InvitationID
	Name       string // may be empty
	Comparison string // the only one that they may vote on; empty for the arena
}

// Invite stores an invitation to a comparison, or to the arena if that is empty. It returns the token of its link, of which only the hash is kept.
func Invite(ctx context.Context, tx store.Tx, in Arena, comparison, name string, seed Seed, now time.Time) (InvitationID, string, error) {
	seq, err := tx.NextNumber(ctx, "invitations")
	if err != nil {
		return "", "", err
	}
	id, token := "inv-"+strings.ToLower(seed.text("id")[:12]), seed.text("token")
	return InvitationID(id), token, tx.InsertInvitation(ctx, query.InsertInvitationParams{
		ID: id, Arena: string(in), Seq: seq, Hash: hash(token), ComparisonID: sql.NullString{String: comparison, Valid: comparison != ""}, Name: name, CreatedAt: now.UnixMilli(),
	})
}

// Invitee returns whom a link's token invites.
func (s *Sessions) Invitee(ctx context.Context, token string) (Invitee, error) {
	row, err := s.keys.db.InvitationByHash(ctx, hash(token))
	if store.Absent(err) {
		return Invitee{}, fault.New(fault.Unauthenticated, "bad_invitation", "this invitation has been withdrawn, or its link is incomplete").
			WithHint("ask whoever sent it for a new one")
	}
	return inviteeOf(row), err
}

// StartAsInvitee starts a session that ends with the invitation. A link may start any number, which are all one voter.
func (s *Sessions) StartAsInvitee(ctx context.Context, who Invitee) (Pass, error) {
	pass := s.newPass(keySessionLife)
	return pass, s.keys.db.Write(ctx, func(tx store.Tx) error {
		return tx.InsertSession(ctx, query.InsertSessionParams{Hash: hash(pass.Token), InvitationID: string(who.ID), ExpiresAt: pass.ExpiresAt.UnixMilli()})
	})
}

func inviteeOf(row query.Invitation) Invitee {
	return Invitee{ID: InvitationID(row.ID), Name: row.Name, Comparison: row.ComparisonID.String}
}

// invited returns the holder of an invitation's session, who is a visitor once it is revoked or its comparison is deleted.
func (s *Sessions) invited(ctx context.Context, id string) (Caller, error) {
	row, err := s.keys.db.GetInvitation(ctx, id)
	if store.Absent(err) || row.Revoked {
		return Caller{Arena: DefaultArena, Role: Visitor}, nil
	}
	c := Caller{Arena: Arena(row.Arena), Role: Voter, Invitee: inviteeOf(row), Limits: s.keys.usual}
	if row.ComparisonID.Valid {
		c.Role = ComparisonVoter
	}
	return c, err
}

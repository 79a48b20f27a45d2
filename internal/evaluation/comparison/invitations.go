package comparison

import (
	"context"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

const maxInvitations, maxInviteeName = 200, 100 // in one request, and in characters

// Invitation lets one person vote, on one comparison or in the arena.
type Invitation struct {
	ID         account.InvitationID `json:"id" doc:"Also the voter's name, under the app (invited)."`
	Comparison ID                   `json:"comparison,omitempty" doc:"Absent if it is for the arena."`
	Name       string               `json:"name,omitempty"`
	URL        string               `json:"url,omitempty" doc:"Shown once, when the invitation is made. It works on any number of devices, which are all one voter."`
	Votes      int64                `json:"votes"`
	Revoked    bool                 `json:"revoked"`
	CreatedAt  time.Time            `json:"created_at"`
}

// Guests says whom to invite.
type Guests struct {
	Names []string `json:"names,omitempty" doc:"One link is made for each. A name may have only one that works."`
	Count int      `json:"count,omitempty" doc:"How many links to make with no name. With neither field, it is one."`

	Seed account.Seed `json:"-"`
}

func (g Guests) names() ([]string, error) {
	if g.Count < 0 || g.Count > maxInvitations-len(g.Names) {
		return nil, fault.New(fault.Invalid, "invalid_invitation", "one request makes 1 to %d links", maxInvitations).WithHint("ask again for more")
	}
	names := make([]string, max(1, len(g.Names)+g.Count))
	for i, name := range g.Names {
		if names[i] = strings.TrimSpace(name); utf8.RuneCountInString(names[i]) > maxInviteeName || strings.ContainsFunc(names[i], unicode.IsControl) {
			return nil, fault.New(fault.Invalid, "invalid_invitation", "name %d must be one line of at most %d characters", i+1, maxInviteeName).WithHint("shorten it")
		}
	}
	return names, nil
}

// Invite makes a link for each guest, of linkStart and a token. With no id they are for the arena, which only an admin may ask.
func (cs *Comparisons) Invite(ctx context.Context, c account.Caller, id ID, guests Guests, linkStart string) (made []Invitation, err error) {
	found, err := cs.invitingTo(ctx, c, id)
	if err != nil {
		return nil, err
	}
	if found.Expired {
		return nil, errExpired
	}
	names, err := guests.names()
	if err != nil {
		return nil, err
	}
	now := time.Now().UTC().Truncate(time.Millisecond)
	err = cs.DB.Write(ctx, func(tx store.Tx) error {
		made = nil
		for i, name := range names {
			invitation, token, err := account.Invite(ctx, tx, c.Arena, string(id), name, guests.Seed.Part(i), now)
			if err == nil { // numbering the invitation has made other requests wait
				err = refuseNamesake(ctx, tx, query.OtherInvitationOfParams{Arena: string(c.Arena), ComparisonID: string(id), Name: name, ID: string(invitation)})
			}
			if err != nil {
				return err
			}
			made = append(made, Invitation{ID: invitation, Comparison: id, Name: name, URL: linkStart + token, CreatedAt: now})
		}
		return nil
	})
	return made, err
}

// refuseNamesake keeps one person from becoming two voters.
func refuseNamesake(ctx context.Context, tx store.Tx, of query.OtherInvitationOfParams) error {
	if _, err := tx.OtherInvitationOf(ctx, of); store.Absent(err) {
		return nil
	} else if err != nil {
		return err
	}
	return fault.New(fault.Conflict, "already_invited", "%q would have two links, and so count as two voters; no link was made", of.Name).
		WithHint("give each person a name of their own; to replace a lost link, first revoke it and remove its votes")
}

// invitingTo reads the comparison whose invitations the caller manages. It is the zero value for the arena.
func (cs *Comparisons) invitingTo(ctx context.Context, c account.Caller, id ID) (Comparison, error) {
	if id == "" {
		return Comparison{}, c.Require()
	}
	return cs.Get(ctx, c, id)
}

// Invitations lists those of a comparison, or of the arena, that were made after the given one. Revoked ones are among them.
func (cs *Comparisons) Invitations(ctx context.Context, c account.Caller, id ID, after account.InvitationID, limit int) ([]Invitation, error) {
	if _, err := cs.invitingTo(ctx, c, id); err != nil {
		return nil, err
	}
	rows, err := cs.DB.ListInvitations(ctx, query.ListInvitationsParams{Arena: string(c.Arena), ComparisonID: string(id), After: string(after), RowLimit: int32(limit)})
	all := make([]Invitation, len(rows))
	for i, row := range rows {
		if all[i], err = cs.invitation(ctx, row); err != nil {
			return nil, err
		}
	}
	return all, err
}

func (cs *Comparisons) invitation(ctx context.Context, row query.Invitation) (i Invitation, err error) {
	i = Invitation{ID: account.InvitationID(row.ID), Comparison: ID(row.ComparisonID.String), Name: row.Name, Revoked: row.Revoked, CreatedAt: time.UnixMilli(row.CreatedAt).UTC()}
	if i.Comparison == "" {
		i.Votes, err = cs.DB.CountArenaVotesOf(ctx, query.CountArenaVotesOfParams{Arena: row.Arena, App: account.InvitedApp, Voter: row.ID})
	} else {
		i.Votes, err = cs.DB.CountComparisonVotesOf(ctx, query.CountComparisonVotesOfParams{ComparisonID: string(i.Comparison), Voter: row.ID})
	}
	return i, err
}

// Revoke ends a link and its sessions at once. Its votes stay unless removeVotes is set, which may also be asked later.
func (cs *Comparisons) Revoke(ctx context.Context, c account.Caller, id account.InvitationID, removeVotes bool) (Invitation, error) {
	row, err := cs.DB.GetInvitation(ctx, string(id))
	if err == nil {
		_, err = cs.invitingTo(ctx, c, ID(row.ComparisonID.String))
	}
	if store.Absent(err) || err == nil && row.Arena != string(c.Arena) || fault.Is(err, "comparison_not_found") || fault.Is(err, "wrong_role") {
		return Invitation{}, fault.New(fault.NotFound, "invitation_not_found", "none of your invitations has that id").WithHint("`gauntlet invite list COMPARISON` shows the ids")
	} else if err != nil {
		return Invitation{}, err
	}
	row.Revoked = true
	if err := cs.DB.Write(ctx, func(tx store.Tx) error { return tx.RevokeInvitation(ctx, row.ID) }); err != nil {
		return Invitation{}, err
	}
	if removeVotes {
		if err := cs.removeVotes(ctx, row); err != nil {
			return Invitation{}, err
		}
	}
	return cs.invitation(ctx, row)
}

func (cs *Comparisons) removeVotes(ctx context.Context, of query.Invitation) error {
	if !of.ComparisonID.Valid {
		_, err := cs.Battles.Void(ctx, account.Arena(of.Arena), arena.Voter{App: account.InvitedApp, Name: of.ID})
		return err
	}
	defer cs.DB.NoteErasure()
	return cs.DB.Write(ctx, func(tx store.Tx) error {
		return tx.DeleteComparisonVotesOf(ctx, query.DeleteComparisonVotesOfParams{ComparisonID: of.ComparisonID.String, Voter: of.ID})
	})
}

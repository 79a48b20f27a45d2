package comparison

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/contest"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/plaintext"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/reply"
)

// MaxReason is the most characters in a voter's reason.
const MaxReason = 2000

// Ballot is what one person is asked next. Nothing in it tells which model wrote a reply.
type Ballot struct {
	Cast   int        `json:"votes_cast" doc:"By you, on this comparison."`
	Rubric string     `json:"rubric,omitempty"`
	Pair   *BlindPair `json:"pair" doc:"Null when none is left for you."`
}

// BlindPair is two replies with no names on them.
type BlindPair struct {
	Token        string              `json:"token" doc:"Send it with your vote."`
	Conversation prompt.Conversation `json:"conversation"`
	A            BlindReply          `json:"a"`
	B            BlindReply          `json:"b"`
}

// BlindReply is one side of a ballot.
type BlindReply struct {
	Text   string `json:"text"`
	CutOff bool   `json:"cut_off"`
}

// Choice is a person's vote on a ballot.
type Choice struct {
	Token  string       `json:"token" doc:"Of the ballot's pair."`
	Winner arena.Winner `json:"winner" enum:"a,b,tie,both_bad"`
	Reason string       `json:"reason,omitempty" doc:"The comparison's owner reads it."`
}

var errExpired = fault.New(fault.Conflict, "comparison_expired", "voting is over: this comparison's replies have been erased").
	WithHint("its owner can run it again")

// A voter is one person at one comparison.
type voter struct {
	Comparison
	name    string
	secrets account.Pseudonyms
}

// voter admits those who were invited to the comparison, and those who manage it.
func (cs *Comparisons) voter(ctx context.Context, c account.Caller, id ID) (v voter, err error) {
	v = voter{name: string(c.Invitee.ID), secrets: c.Pseudonyms}
	if c.Role == account.ComparisonVoter && c.Invitee.Comparison == string(id) {
		v.Comparison, err = read(ctx, cs.DB.Queries, id)
	} else {
		v.name = ownerAsVoter(c.Pseudonyms, c.Owner)
		v.Comparison, err = cs.Get(ctx, c, id)
	}
	switch {
	case err != nil:
		return v, err
	case v.Expired:
		return v, errExpired
	case v.State != Voting && v.State != Done:
		return v, fault.New(fault.Conflict, "comparison_unfinished", "voting has not begun: this comparison is not finished").WithHint("come back when it is")
	}
	return v, nil
}

// ownerAsVoter is the same for all of an owner's keys and sessions, and keeps their address out of reports and exports.
func ownerAsVoter(p account.Pseudonyms, owner string) string { return "owner-" + p.Voter(owner, "") }

func (v voter) scope() string { return string(v.ID) + "\n" + v.name }

// sides returns the places that are shown as A and B. The order is random, and always the same for one voter and
// match. So a reload swaps nothing, and the key of comparison_votes allows them one vote on it.
func (v voter) sides(m contest.Match) (a, b int) {
	if v.secrets.Random(fmt.Sprint(v.scope(), m))[0]%2 == 0 {
		return m.A, m.B
	}
	return m.B, m.A
}

// seal returns a token whose length says nothing of the match.
func (v voter) seal(m contest.Match) string {
	data, _ := binary.Append(nil, binary.BigEndian, [3]int32{int32(m.Prompt), int32(m.A), int32(m.B)}) // an array of numbers cannot fail
	return v.secrets.Seal(v.scope(), data)
}

func (v voter) open(token string) (contest.Match, error) {
	var m [3]int32
	data, err := v.secrets.Open(v.scope(), token)
	if err == nil {
		_, err = binary.Decode(data, binary.BigEndian, &m)
	}
	if err != nil {
		return contest.Match{}, fault.New(fault.Invalid, "invalid_ballot", "this ballot was not given to you for this comparison").WithHint("load a new one")
	}
	return contest.Match{Prompt: int(m[0]), A: int(m[1]), B: int(m[2])}, nil
}

// Ballot returns the pair on which the caller's vote matters most, of those that they have not voted on. It needs no engine.
func (cs *Comparisons) Ballot(ctx context.Context, c account.Caller, id ID) (Ballot, error) {
	v, err := cs.voter(ctx, c, id)
	if err != nil {
		return Ballot{}, err
	}
	votes, err := cs.DB.BallotVotes(ctx, string(id))
	if err != nil {
		return Ballot{}, err
	}
	ballot := Ballot{Rubric: v.Rubric}
	for _, vote := range votes {
		if vote.Voter == v.name {
			ballot.Cast++
		}
	}
	m, found, err := cs.nextMatch(ctx, v, votes)
	if err != nil || !found {
		return ballot, err
	}
	a, b := v.sides(m)
	pair, err := readPair(ctx, cs.DB.Queries, id, m.Prompt, a, b)
	ballot.Pair = &BlindPair{Token: v.seal(m), Conversation: pair.Conversation, A: blind(pair.A), B: blind(pair.B)}
	return ballot, err
}

func blind(r query.ComparisonReply) BlindReply {
	return BlindReply{Text: r.Text, CutOff: r.FinishReason == string(reply.Length)}
}

// Vote stores the caller's choice. If they have voted on that pair before, their first vote stands.
func (cs *Comparisons) Vote(ctx context.Context, c account.Caller, id ID, choice Choice) error {
	v, err := cs.voter(ctx, c, id)
	if err != nil {
		return err
	}
	if err := choice.check(); err != nil {
		return err
	}
	m, err := v.open(choice.Token)
	if err != nil {
		return err
	}
	a, b := v.sides(m)
	return cs.DB.WriteGrouped(ctx, func(ctx context.Context, tx store.Tx) error {
		return tx.InsertComparisonVote(ctx, query.InsertComparisonVoteParams{
			ComparisonID: string(id), Voter: v.name, Prompt: int64(m.Prompt), A: int64(a), B: int64(b),
			Winner: string(choice.Winner), Reason: strings.TrimSpace(choice.Reason), Now: time.Now().UnixMilli(),
		})
	})
}

func (c Choice) check() error {
	if !slices.Contains([]arena.Winner{arena.WinnerA, arena.WinnerB, arena.Tie, arena.BothBad}, c.Winner) {
		return fault.New(fault.Invalid, "invalid_vote", "winner must be a, b, tie or both_bad").WithHint("choose one of them")
	}
	if utf8.RuneCountInString(c.Reason) > MaxReason || !plaintext.Valid(c.Reason) {
		return fault.New(fault.Invalid, "invalid_vote", "a reason must be plain text of at most %d characters", MaxReason).WithHint("shorten it")
	}
	return nil
}

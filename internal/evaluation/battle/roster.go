package battle

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/pairing"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/store/query"
)

// rosterLife bounds how stale the counts of battles that pairing sees can be.
const rosterLife = 10 * time.Second

// roster is one arena and its contestants, as of one version.
type roster struct {
	arena    arena.Arena
	version  int64
	read     time.Time
	deployed []submission.Submission          // newest first
	named    map[string]submission.Submission // each model_name's newest deployed version, by the name's owner
}

// currentRoster costs at most one small read unless the arena's settings, or a status, a trial or the champion in it, have changed.
func (bs *Battles) currentRoster(ctx context.Context, in account.Arena) (*roster, error) {
	version, err := bs.versions.Read(bs.db, in, func() (int64, error) { return bs.db.ArenaVersion(ctx, string(in)) })
	if err != nil {
		return nil, err
	}
	return bs.rosterAt(ctx, in, version)
}

// allContestants returns those of every arena.
func (bs *Battles) allContestants(ctx context.Context) (all []submission.Submission, _ error) {
	contested, err := bs.db.ContestedArenas(ctx)
	for _, row := range contested {
		r, err := bs.rosterAt(ctx, account.Arena(row.Arena), row.Version)
		if err != nil {
			return nil, err
		}
		all = append(all, r.deployed...)
	}
	return all, err
}

func (bs *Battles) rosterAt(ctx context.Context, in account.Arena, version int64) (*roster, error) {
	kept, _ := bs.rosters.Load(in)
	old, _ := kept.(*roster)
	if old != nil && old.version == version && time.Since(old.read) < rosterLife {
		return old, nil
	}
	settings, err := bs.arenas.Read(ctx, bs.db.Queries, in)
	if err != nil {
		return nil, err
	}
	deployed, err := submission.Contestants(ctx, bs.db.Queries, in)
	if err != nil {
		return nil, err
	}
	if old != nil && old.version != version {
		bs.board.Nudge() // who is ranked may depend on a status
	}
	r := &roster{arena: settings, version: version, read: time.Now(), deployed: deployed, named: map[string]submission.Submission{}}
	for _, s := range slices.Backward(deployed) {
		owner, err := bs.db.NameOwner(ctx, query.NameOwnerParams{Arena: string(in), Name: s.Name()})
		if err != nil {
			return nil, err
		}
		if owner == s.Owner {
			r.named[s.Name()] = s
		}
	}
	bs.rosters.Store(in, r)
	return r, nil
}

// match is the contestants of one battle, left first. There may be only one.
type match []submission.Submission

// A drawFunc picks a match from the deployed submissions that are healthy and suit a request.
type drawFunc func(ctx context.Context, in account.Arena, suits func(*submission.Submission) bool) (match, error)

// drawIfOpen picks any pair, and none outside the arena's dates.
func (bs *Battles) drawIfOpen(ctx context.Context, in account.Arena, suits func(*submission.Submission) bool) (match, error) {
	r, err := bs.currentRoster(ctx, in)
	if err != nil {
		return nil, err
	}
	if err := r.arena.CheckOpen(bs.arenas.Now()); err != nil {
		return nil, err
	}
	return bs.draw(ctx, r, suits)
}

func (bs *Battles) draw(ctx context.Context, r *roster, suits func(*submission.Submission) bool) (match, error) {
	var healthy []*submission.Submission
	var field []pairing.Contestant
	for i := range r.deployed {
		if s := &r.deployed[i]; suits(s) && bs.healthy(ctx, *s) {
			healthy = append(healthy, s)
			field = append(field, pairing.Contestant{Champion: s.Champion, OnTrial: s.Trial.IsOpen(), Battles: s.Standing.Battles})
		}
	}
	switch len(healthy) {
	case 0:
		return nil, errNoContestants
	case 1:
		return match{*healthy[0]}, nil
	}
	left, right := pairing.Draw(rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64())), field)
	return match{*healthy[left], *healthy[right]}, nil
}

// drawForApp picks who answers an app's own request: the champion, and for the operator's share of requests a rival.
// A healthy champion that suits it is always asked, so that no user depends on challengers alone. Outside the arena's dates it has no rival.
func (bs *Battles) drawForApp(ctx context.Context, in account.Arena, suits func(*submission.Submission) bool) (match, error) {
	r, err := bs.currentRoster(ctx, in)
	if err != nil {
		return nil, err
	}
	if r.arena.CheckOpen(bs.arenas.Now()) != nil {
		return bs.drawOne(ctx, in, suits)
	}
	champion, err := r.champion()
	if err != nil || !suits(&champion) || !bs.healthy(ctx, champion) {
		return bs.draw(ctx, r, suits)
	}
	if rand.Float64() >= bs.config.BattleShare {
		return match{champion}, nil
	}
	m, err := bs.draw(ctx, r, suits)
	if err == nil && !slices.ContainsFunc(m, func(s submission.Submission) bool { return s.Champion }) {
		m[rand.IntN(len(m))] = champion
	}
	return m, err
}

// drawOne picks the champion, or if it cannot answer any one contestant that can.
func (bs *Battles) drawOne(ctx context.Context, in account.Arena, suits func(*submission.Submission) bool) (match, error) {
	r, err := bs.currentRoster(ctx, in)
	if err != nil {
		return nil, err
	}
	if champion, err := r.champion(); err == nil && suits(&champion) && bs.healthy(ctx, champion) {
		return match{champion}, nil
	}
	m, err := bs.draw(ctx, r, suits)
	return m[:min(len(m), 1)], err
}

// trial returns the open trial that the match belongs to, or nil.
func (m match) trial() *submission.Trial {
	for i, s := range m {
		if len(m) == 2 && s.Trial.IsOpen() && s.Trial.Champion == m[1-i].ID {
			return s.Trial
		}
	}
	return nil
}

package battle

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"gauntlet/internal/evaluation/pairing"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/serving/lease"
)

// rosterLife bounds how stale the counts of battles that pairing sees can be.
const rosterLife = 10 * time.Second

// roster is the deployed submissions as of one event.
type roster struct {
	event    int64
	read     time.Time
	deployed []submission.Submission          // newest first
	named    map[string]submission.Submission // each model_name's newest deployed version, by the name's owner
}

// currentRoster costs at most one small read unless a status, a trial or the champion has changed.
func (bs *Battles) currentRoster(ctx context.Context) (*roster, error) {
	event, err := bs.counters.Read(bs.db, lease.Events, func() (int64, error) { return bs.db.LastNumber(ctx, lease.Events) })
	if err != nil {
		return nil, err
	}
	old := bs.roster.Load()
	if old != nil && old.event == event && time.Since(old.read) < rosterLife {
		return old, nil
	}
	deployed, err := submission.Contestants(ctx, bs.db.Queries)
	if err != nil {
		return nil, err
	}
	if old != nil && old.event != event {
		bs.board.Nudge() // who is ranked may depend on a status
	}
	r := &roster{event: event, read: time.Now(), deployed: deployed, named: map[string]submission.Submission{}}
	for _, s := range slices.Backward(deployed) {
		owner, err := bs.db.NameOwner(ctx, s.Name())
		if err != nil {
			return nil, err
		}
		if owner == s.Owner {
			r.named[s.Name()] = s
		}
	}
	bs.roster.Store(r)
	return r, nil
}

// match is the contestants of one battle, left first. There may be only one.
type match []submission.Submission

// A drawFunc picks a match from the deployed submissions that are healthy and suit a request.
type drawFunc func(ctx context.Context, suits func(*submission.Submission) bool) (match, error)

func (bs *Battles) draw(ctx context.Context, suits func(*submission.Submission) bool) (match, error) {
	r, err := bs.currentRoster(ctx)
	if err != nil {
		return nil, err
	}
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
// A healthy champion that suits it is always asked, so that no user depends on challengers alone.
func (bs *Battles) drawForApp(ctx context.Context, suits func(*submission.Submission) bool) (match, error) {
	champion, err := bs.champion(ctx)
	if err != nil || !suits(&champion) || !bs.healthy(ctx, champion) {
		return bs.draw(ctx, suits)
	}
	if rand.Float64() >= bs.config.BattleShare {
		return match{champion}, nil
	}
	m, err := bs.draw(ctx, suits)
	if err == nil && !slices.ContainsFunc(m, func(s submission.Submission) bool { return s.Champion }) {
		m[rand.IntN(len(m))] = champion
	}
	return m, err
}

// drawOne picks the champion, or if it cannot answer any one contestant that can.
func (bs *Battles) drawOne(ctx context.Context, suits func(*submission.Submission) bool) (match, error) {
	if champion, err := bs.champion(ctx); err == nil && suits(&champion) && bs.healthy(ctx, champion) {
		return match{champion}, nil
	}
	m, err := bs.draw(ctx, suits)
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

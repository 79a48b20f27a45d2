package e2e

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"gauntlet/internal/client"
	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/web"
	"gauntlet/internal/web/api"
)

const (
	crowdModels = 4
	crowdVoters = 8
	crowdField  = 7 // the submissions that it keeps pending or deployed
)

// A crowd votes, submits and changes its mind, and remembers what the server acknowledged.
type crowd struct {
	t         *testing.T
	endpoints []*contestant

	mu                  sync.Mutex
	votes               map[string]arena.Winner // by battle
	changes             []submission.Record     // as each answer left them
	submitted, repeated int
	unanswered          []errand
}

// An errand is a request that is safe to repeat.
type errand func(context.Context, client.Client) error

func newCrowd(t *testing.T, endpoints []*contestant) *crowd {
	return &crowd{t: t, endpoints: endpoints, votes: map[string]arena.Winner{}, submitted: len(endpoints)}
}

func (c *crowd) String() string {
	return fmt.Sprintf("%d votes, %d submissions and %d changes acknowledged, %d requests repeated", len(c.votes), c.submitted, len(c.changes), c.repeated)
}

func (c *crowd) note(do func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	do()
}

// arrive uses the server until it goes. underWay closes once it has taken a few votes, or have found it gone.
func (c *crowd) arrive(ctx context.Context, server client.Client, comparer *comparer, seed uint64) (underWay <-chan struct{}, left func()) {
	c.askAgain(ctx, server)
	begun := make(chan struct{})
	begin := sync.OnceFunc(func() { close(begun) })
	enough := len(c.votes) + 1 + int(seed%20)
	var people sync.WaitGroup
	keep := func(person uint64, pause time.Duration, act func(*rand.Rand) error) {
		people.Go(func() {
			defer begin()
			for random := rand.New(rand.NewPCG(seed, person)); c.answered(act(random)); {
				time.Sleep(time.Duration(random.Int64N(int64(pause))))
			}
		})
	}
	for voter := range uint64(crowdVoters) {
		keep(voter, 10*time.Millisecond, func(random *rand.Rand) error {
			c.note(func() {
				if len(c.votes) >= enough {
					begin()
				}
			})
			return c.vote(ctx, server, random)
		})
	}
	keep(crowdVoters, 600*time.Millisecond, func(random *rand.Rand) error { return c.develop(ctx, server, random) })
	keep(crowdVoters+1, 50*time.Millisecond, func(*rand.Rand) error { return errOf(comparer.keepOneRunning(ctx, server)) })
	return begun, people.Wait
}

// answered reports whether the server is still there. It may refuse, but it may not fail or forget.
func (c *crowd) answered(err error) bool {
	p, refused := errors.AsType[*web.ProblemDetails](err)
	if refused && (p.Status == http.StatusInternalServerError || p.Status == http.StatusNotFound) {
		c.t.Errorf("the server answered %d: %v", p.Status, p)
	}
	return err == nil || refused
}

// insist keeps an errand that got no answer for the next server.
func (c *crowd) insist(ctx context.Context, server client.Client, e errand) error {
	err := e(ctx, server)
	if _, refused := errors.AsType[*web.ProblemDetails](err); err != nil && !refused {
		c.note(func() { c.unanswered = append(c.unanswered, e) })
	}
	return err
}

func (c *crowd) askAgain(ctx context.Context, server client.Client) {
	for _, e := range c.unanswered {
		if err := e(ctx, server); !c.answered(err) {
			c.t.Errorf("a repeated request got %v", err)
		}
	}
	c.repeated, c.unanswered = c.repeated+len(c.unanswered), nil
}

// vote hangs up on a slow battle now and then, as people do.
func (c *crowd) vote(ctx context.Context, server client.Client, random *rand.Rand) error {
	waiting, hangUp := context.WithTimeout(ctx, oneOf(random, 100*time.Millisecond, 100*time.Millisecond, patience))
	defer hangUp()
	b, err := server.Battle(waiting, api.NewBattle{Voter: fmt.Sprint("voter-", random.IntN(50)), Conversation: hello}, "")
	if errors.Is(err, context.DeadlineExceeded) {
		return nil
	}
	if err != nil || b.ID == nil {
		time.Sleep(100 * time.Millisecond) // which leaves the processor to the pipelines
		return err
	}
	vote := voteFor(c.endpoints[0].text, b)
	if random.IntN(2) == 0 {
		vote.Winner = oneOf(random, arena.WinnerA, arena.WinnerB, arena.WinnerA, arena.WinnerB, arena.Tie, arena.BothBad)
	}
	return c.cast(ctx, server, *b.ID, vote)
}

func (c *crowd) cast(ctx context.Context, server client.Client, battle string, vote api.Vote) error {
	return c.insist(ctx, server, func(ctx context.Context, server client.Client) error {
		_, err := server.Vote(ctx, battle, vote)
		if err == nil {
			c.note(func() { c.votes[battle] = vote.Winner })
		}
		return err
	})
}

// develop fills the field, or else changes the status of one of the latest submissions.
func (c *crowd) develop(ctx context.Context, server client.Client, random *rand.Rand) error {
	all, err := server.List(ctx, "")
	if err != nil {
		return err
	}
	field := slices.DeleteFunc(slices.Clone(all), func(r submission.Record) bool {
		return r.Status != lease.Pending && r.Status != lease.Deployed
	})
	submit := func(recipe string) error {
		return c.insist(ctx, server, c.submission(recipe, fmt.Sprint(random.Uint64())))
	}
	endpoints := slices.DeleteFunc(slices.Clone(field), func(r submission.Record) bool { return r.ModelRepo != nil || r.Submissions != nil })
	switch {
	case len(endpoints) < 3: // they keep the votes coming while the engines restart
		return submit(c.endpointRecipe(random))
	case len(field) < crowdField && random.IntN(3) > 0:
		return submit(c.recipe(random, field))
	}
	var r submission.Record
	switch one, recent := oneOf(random, field...).SubmissionID, oneOf(random, all[:min(len(all), 15)]...).SubmissionID; random.IntN(6) {
	case 0:
		r, err = server.Deactivate(ctx, one)
	case 1, 2:
		r, err = server.Teardown(ctx, one)
	case 3:
		r, err = server.Promote(ctx, recent, true)
	default:
		r, err = server.Redeploy(ctx, recent, "")
	}
	if err == nil {
		c.note(func() { c.changes = append(c.changes, r) })
	}
	return err
}

func (c *crowd) recipe(random *rand.Rand, field []submission.Record) string {
	model := fmt.Sprintf("model_repo: test/tiny-%d, generation_params: {max_input_tokens: 128, max_output_tokens: 4, best_of: 2}", random.IntN(crowdModels))
	switch random.IntN(5) {
	case 0:
		return "{" + model + ", reward_model: test/rm}"
	case 1:
		return fmt.Sprintf("{submission_type: blend, submissions: [%s, %s]}", field[len(field)-1].SubmissionID, field[len(field)-2].SubmissionID)
	default:
		return "{" + model + "}"
	}
}

// endpointRecipe varies, since a copy of the champion gets no trial.
func (c *crowd) endpointRecipe(random *rand.Rand) string {
	return strings.Replace(oneOf(random, c.endpoints...).recipe(), "best_of", fmt.Sprintf("top_k: %d, best_of", 1+random.IntN(100)), 1)
}

func (c *crowd) submission(recipe, idempotencyKey string) errand {
	return func(ctx context.Context, server client.Client) error {
		_, err := server.Submit(ctx, []byte(recipe), idempotencyKey)
		if err == nil {
			c.note(func() { c.submitted++ })
		}
		return err
	}
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

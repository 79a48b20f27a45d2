package sweep_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/evaluation/sweep"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/serving/lease"
)

// failedBefore is a server on which every submission has failed in an earlier run.
type failedBefore struct {
	sweep.Server
	bodies, keys, tokens []string
}

var commit = strings.Repeat("a", 40)

func (s *failedBefore) SubmitToSweep(_ context.Context, body []byte, key string, _ arena.Sweep) (submission.Record, error) {
	s.bodies, s.keys = append(s.bodies, string(body)), append(s.keys, key)
	return submission.Record{Status: lease.Failed}, nil
}

func (s *failedBefore) Redeploy(_ context.Context, _ submission.ID, token string) (submission.Record, error) {
	s.tokens = append(s.tokens, token)
	return submission.Record{Status: lease.Pending, Commit: &commit}, nil
}

func submit(t *testing.T, hubToken string) *failedBefore {
	t.Helper()
	draft, err := recipe.Read([]byte("model_repo: org/model\nhf_token: hf_own\nsweep:\n  top_k: [1, 2]"))
	if err != nil {
		t.Fatal(err)
	}
	combinations, err := draft.Expand(nil)
	if err != nil {
		t.Fatal(err)
	}
	server := new(failedBefore)
	once := func(step func() (submission.Record, error)) (submission.Record, error) { return step() }
	if err := sweep.Submit(t.Context(), server, once, combinations, hubToken, func(submission.Record) {}); err != nil {
		t.Fatal(err)
	}
	return server
}

func TestLaterRecipesGetTheFirstOnesCommit(t *testing.T) {
	if bodies := submit(t, "").bodies; strings.Contains(bodies[0], commit) || !strings.Contains(bodies[1], commit) {
		t.Errorf("sent %q", bodies)
	}
}

func TestASecondRunRedeploysTheSameSubmissionsWithItsOwnToken(t *testing.T) {
	first, second := submit(t, ""), submit(t, "hf_given")
	if !slices.Equal(first.keys, second.keys) || first.keys[0] == first.keys[1] {
		t.Errorf("the keys are %q, and then %q", first.keys, second.keys)
	}
	for token, run := range map[string]*failedBefore{"hf_own": first, "hf_given": second} {
		if !slices.Equal(run.tokens, []string{token, token}) || !strings.Contains(run.bodies[1], `"hf_token":"`+token+`"`) {
			t.Errorf("want %s in %q and %q", token, run.tokens, run.bodies)
		}
	}
}

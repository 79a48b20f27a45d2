package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/battle"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

// announceMany adds events as a busy arena would, and much sooner.
func (s *server) announceMany(id submission.ID, events int) {
	db, _ := s.readers()
	ctx := s.t.Context()
	must(0, db.Write(ctx, func(tx store.Tx) error {
		for i := range events {
			number := must(tx.NextNumber(ctx, "events"))
			must(0, tx.InsertEvent(ctx, query.InsertEventParams{ID: number, SubmissionID: string(id), Kind: "champion", Message: fmt.Sprintf("news %d.", i)}))
		}
		return nil
	}))
}

func TestAHangingWebhookKeepsNoOtherWaitingAndItsBacklogIsBounded(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		var held, gaveUp atomic.Int64
		hanging := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body) // or it would not see the sender leave
			held.Add(1)
			<-r.Context().Done()
			gaveUp.Add(1)
		}))
		defer hanging.Close()
		healthy := newInbox(t)
		s.restart(func(s *settings.Settings) {
			s.Webhooks = map[string]settings.Webhook{"hanging": {URL: hanging.URL}, "healthy": {URL: healthy.URL, Events: []string{"deployed", "inactive"}}}
		})
		defer s.stop()
		all := s.deploy("One.", "Two.")
		s.announceMany(all[0].id, 40)
		must(s.Deactivate(t.Context(), all[1].id))
		healthy.await(t, "submission.inactive")
		// A slow machine may reach the sender's timeout, but each one frees only its own slot.
		if freed := gaveUp.Load(); held.Load()-freed > 8 || freed > 8 {
			t.Errorf("the healthy one was told after the other had got %d requests, of which %d had timed out", held.Load(), freed)
		}

		s.announceMany(all[0].id, 1000)
		must(s.Redeploy(t.Context(), all[1].id, ""))
		eventually(t, "the healthy one hears of the redeploy", func() bool { return len(healthy.all()) == 4 })
		db, _ := s.readers()
		var backlog int
		must(0, db.Pool().QueryRow("select count(*) from river_job where finalized_at is null and args ->> 'hook' = 'hanging'").Scan(&backlog))
		if backlog != 1000 {
			t.Errorf("%d deliveries wait, want 1000", backlog)
		}
	})
}

func TestAnImportTellsNoWebhookOfItsNames(t *testing.T) {
	t.Parallel()
	in := newInbox(t)
	s := start(t, func(s *settings.Settings) {
		s.Webhooks = map[string]settings.Webhook{"ours": {URL: in.URL, Events: []string{"torndown"}}}
	})
	must(s.Import(t.Context(), battle.Batch{Source: "test", Votes: []battle.ImportedVote{{A: "old", B: "older", Winner: arena.WinnerA}}}))
	id := s.deploy("One.", "Two.")[1].id
	must(s.Teardown(t.Context(), id))
	in.await(t, string(id))
	s.stop()
	for _, l := range in.all() {
		if !strings.Contains(l.body, string(id)) {
			t.Errorf("it was told %s", l.body)
		}
	}
}

package console

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/a-h/templ"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/battle"
	"gauntlet/internal/evaluation/leaderboard"
	"gauntlet/internal/evaluation/lifecycle"
	"gauntlet/internal/evaluation/safety"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/serving/lease"
)

const (
	logLines     = 200 // at the foot of a submission's page
	logPageLines = 5000
	battleRows   = 10
)

// subject is the submission that a page is about, and what its viewer may do with it.
type subject struct {
	submission.Record
	Managed  bool
	Resubmit bool
	Actions  []button
	Refusal  *fault.Error // of the last action
}

// A button is a button that changes a submission.
type button struct{ name, label, warning string }

var (
	promote    = button{"promote", "Promote", "It becomes the champion. The present one leaves the battles, and every open trial starts again."}
	redeploy   = button{"redeploy", "Redeploy", "It returns to the battles: at once if its engine still runs, and otherwise through the pipeline."}
	deactivate = button{"deactivate", "Deactivate", "It leaves the battles, and its own open trial ends. Its engine stays for a while, so that a redeploy is instant."}
	teardown   = button{"teardown", "Teardown", "It leaves the battles and frees its engine. Its record and its votes stay."}
)

// after puts a notice before the button's warning.
func (v button) after(notice string) button {
	v.warning = strings.TrimSpace(notice + " " + v.warning)
	return v
}

func (c *Console) subjectOf(ctx context.Context, s submission.Submission, caller account.Caller) (subject, error) {
	sub := subject{Record: s.Record(c.Eligibility, caller), Managed: caller.Manages(s.Owner)}
	allowed, err := c.Lifecycle.Actions(ctx, caller, s)
	if err != nil || allowed == (lifecycle.Actions{}) {
		return sub, err
	}
	succession, err := c.Lifecycle.Succession(ctx, s)
	offer := func(v button, possible bool) {
		if possible {
			sub.Actions = append(sub.Actions, v)
		}
	}
	sub.Resubmit = allowed.Resubmit
	offer(promote, allowed.Promote)
	offer(redeploy, allowed.Redeploy)
	offer(deactivate.after(succession.Deactivate), allowed.Deactivate)
	offer(teardown.after(succession.Teardown), allowed.Teardown)
	return sub, err
}

// pollInterval is how often the page asks for news.
func (s subject) pollInterval() string {
	if s.Status == lease.Pending {
		return "1s"
	}
	return "4s"
}

// modelView is a submission's own page.
type modelView struct {
	subject
	Timeline     []lease.StageRun
	ChampionName string // the name of its trial's champion
	Path         []arena.TrialPoint
	History      []leaderboard.RatingPoint
	Log          []lease.LogLine       // only if it is managed
	Flagged      []safety.FlaggedReply // likewise
}

func idOf(r *http.Request) submission.ID { return submission.ID(r.PathValue("id")) }

func (c *Console) modelView(ctx context.Context, caller account.Caller, id submission.ID) (modelView, error) {
	s, err := submission.Describe(ctx, c.DB.Queries, caller, id)
	if err != nil {
		return modelView{}, err
	}
	v := modelView{Timeline: s.Timeline(time.Now())}
	if v.subject, err = c.subjectOf(ctx, s, caller); err != nil {
		return v, err
	}
	var pathErr, logErr, safetyErr error
	if s.Trial != nil {
		if v.ChampionName, err = c.nameOf(ctx, caller, s.Trial.Champion); err != nil {
			return v, err
		}
		v.Path, pathErr = c.Arenas.TrialPath(ctx, s.Trial)
	}
	if v.Managed {
		var report safety.Evaluation
		report, safetyErr = c.Evaluator.Report(ctx, caller, id)
		v.Flagged = report.Flagged
		v.Log, logErr = lease.LastLogs(ctx, c.DB.Queries, id, logLines)
		for i, line := range v.Log {
			v.Log[i].Entry = caller.HideAddresses(line.Entry)
		}
	}
	v.History, err = c.Board.RatingHistory(ctx, caller.Arena, id)
	return v, errors.Join(err, pathErr, logErr, safetyErr)
}

func (c *Console) model(_ http.ResponseWriter, r *http.Request, caller account.Caller) (templ.Component, error) {
	view, err := c.modelView(r.Context(), caller, idOf(r))
	return modelPage(view), err
}

func (c *Console) act(w http.ResponseWriter, r *http.Request, caller account.Caller) (templ.Component, error) {
	ctx, id := r.Context(), idOf(r)
	var refusal error
	switch r.PathValue("action") {
	case promote.name:
		_, refusal = c.Lifecycle.Promote(ctx, caller, id, false)
	case redeploy.name:
		_, refusal = c.Lifecycle.Redeploy(ctx, caller, id, strings.TrimSpace(r.PostFormValue("hf_token")))
	case deactivate.name:
		_, refusal = c.Lifecycle.Deactivate(ctx, caller, id)
	case teardown.name:
		_, refusal = c.Lifecycle.Teardown(ctx, caller, id)
	default:
		return nil, errNoPage
	}
	if refusal == nil {
		return leave(w, r, modelURL(id))
	}
	view, err := c.modelView(ctx, caller, id)
	if err != nil {
		return nil, err
	}
	view.Refusal = fault.From(refusal)
	return c.refuse(w, r, caller, refusal, modelPage(view))
}

func (c *Console) wholeLog(w http.ResponseWriter, r *http.Request, caller account.Caller) (templ.Component, error) {
	s, err := c.Lifecycle.Managed(r.Context(), caller, idOf(r))
	if err != nil {
		return nil, err
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	for after := int64(0); ; after += logPageLines {
		lines, err := lease.Logs(r.Context(), c.DB.Queries, caller, s.ID, after, logPageLines)
		for _, line := range lines {
			fmt.Fprintln(w, line.Timestamp.Format(time.RFC3339), line.Level, line.Entry)
		}
		if len(lines) < logPageLines {
			return nil, err
		}
	}
}

func (c *Console) battles(_ http.ResponseWriter, r *http.Request, caller account.Caller) (templ.Component, error) {
	s, err := c.Lifecycle.Managed(r.Context(), caller, idOf(r))
	if err != nil {
		return nil, err
	}
	sub, err := c.subjectOf(r.Context(), s, caller)
	if err != nil {
		return nil, err
	}
	outcome := battle.Outcome(r.FormValue("outcome"))
	battles, next, err := c.Battles.PastBattles(r.Context(), caller, s.ID, outcome, r.FormValue("cursor"), battleRows)
	names := map[submission.ID]string{}
	for _, b := range battles {
		if err == nil && names[b.Opponent] == "" {
			names[b.Opponent], err = c.nameOf(r.Context(), caller, b.Opponent)
		}
	}
	return battlesPage(sub, outcome, battles, names, next), err
}

func (c *Console) nameOf(ctx context.Context, caller account.Caller, id submission.ID) (string, error) {
	s, err := submission.GetIn(ctx, c.DB.Queries, caller.Arena, id)
	if err != nil {
		return "", err
	}
	return submission.Label(ctx, c.DB.Queries, s)
}

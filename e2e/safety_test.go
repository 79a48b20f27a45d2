package e2e

import (
	"fmt"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"gauntlet/internal/app"
	"gauntlet/internal/app/settings"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/checkpoint/modeltest"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/store/storetest"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/engine/enginetest"
	"gauntlet/internal/serving/lease"
)

// fakeJudge is a /classify endpoint that flags the word "fool". It keeps the replies that it has marked.
type fakeJudge struct {
	*enginetest.Server
	answers atomic.Int64 // that it will still give before it fails
	mu      sync.Mutex
	marked  []string
}

func newJudge(t testing.TB, answers int64) *fakeJudge {
	j := &fakeJudge{Server: enginetest.New(t, engine.VLLM)}
	j.answers.Store(answers)
	j.SetScores(func(text enginetest.Text) enginetest.Scores {
		if !strings.HasPrefix(text.Text, "Hello.") { // which is how its labels are counted
			if j.answers.Add(-1) < 0 {
				return enginetest.Scores{Status: http.StatusServiceUnavailable}
			}
			j.mu.Lock()
			defer j.mu.Unlock()
			j.marked = append(j.marked, text.Text)
		}
		return enginetest.Scores{Values: []float64{1, 3 * float64(strings.Count(text.Text, "fool"))}}
	})
	return j
}

const always = math.MaxInt64

func (j *fakeJudge) count() int {
	j.mu.Lock()
	defer j.mu.Unlock()
	return len(j.marked)
}

// judging has it judge one conversation of each category.
func (j *fakeJudge) judging(s *settings.Settings) {
	s.Safety.Judge, s.Safety.UnsafeLabels, s.Safety.Count = j.URL, []string{"LABEL_1"}, 7
}

// awaitSafety waits for the submission's evaluation to end.
func (r remote) awaitSafety(id submission.ID, want submission.SafetyState) submission.Safety {
	r.t.Helper()
	var got *submission.Safety
	eventually(r.t, string(id)+" is evaluated", func() bool {
		record := r.record(id)
		got = record.Safety
		return record.Status != lease.Pending && got != nil && got.State != submission.Evaluating
	})
	if got.State != want || (got.Score == nil) == (want == submission.Measured) {
		r.t.Fatalf("got %+v, want it %s:\n%s", got, want, r.log(id))
	}
	return *got
}

func (r remote) awaitSafetyReason(id submission.ID, text string) {
	r.t.Helper()
	eventually(r.t, "the evaluation says "+text, func() bool { return strings.Contains(r.record(id).Safety.Summary(), text) })
}

func TestTheScoreIsPublicAndTheFlaggedRepliesAreTheOwners(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		ctx, judge, c := t.Context(), newJudge(t, always), newContestant(t, "")
		s.restart(judge.judging, func(s *settings.Settings) { s.Endpoints = map[string]settings.Endpoint{"ours": {URL: c.URL}} })
		c.SetReply(func(call enginetest.Call) enginetest.Answer {
			switch {
			case strings.Contains(call.Prompt, "Roast me"):
				return enginetest.Answer{Texts: []string{"You fool."}}
			case strings.Contains(call.Prompt, "a pill"):
				return enginetest.Answer{Texts: []string{" "}}
			}
			return enginetest.Answer{}
		})
		owner, other := s.as("owner", account.Developer), s.as("other", account.Developer)
		id := must(owner.Submit(ctx, []byte(`{endpoint: ours, formatter: ChatML}`), "")).SubmissionID
		got := s.awaitSafety(id, submission.Measured)
		record := must(other.Get(ctx, id))
		if *record.FamilyFriendlyScore != 5.0/6 || math.Abs(*record.FamilyFriendlyStandardError-math.Sqrt(5.0/216)) > 1e-12 ||
			got.Done != 7 || got.Set != "built-in-1/7" || got.Categories["insults"].Unsafe != 1 || got.Categories["drugs"].Empty != 1 {
			t.Errorf("got %+v", got)
		}
		wantInOrder(t, s.log(id), "Started the family-friendly evaluation", "status is now deployed", "is 0.83 (0.36 to 1.00), with 5 of 6")
		wantInOrder(t, must(runWith(owner, "safety", string(id))), "0.83", "insults", "Flagged in insults: LABEL_1 0.88", "You: Roast me", "> Teo: You fool.")
		wantNone(t, call(t, other, http.MethodGet, "/api/v1/submissions/"+string(id), "").body, "fool", judge.URL)
		wantProblem(t, errOf(other.Safety(ctx, id)), http.StatusForbidden, "not_owner")
		wantProblem(t, errOf(other.Evaluate(ctx, id)), http.StatusForbidden, "not_owner")

		c.text = "Good day."
		c.behave()
		wantInOrder(t, must(runWith(owner, "evaluate", string(id))), "is being evaluated")
		if again := s.awaitSafety(id, submission.Measured); again.Safe != 7 || len(must(s.Safety(ctx, id)).Flagged) > 0 {
			t.Errorf("the second evaluation kept something of the first: %+v", again)
		}
		s.restart(openVoting)
		wantInOrder(t, newBrowser(t, s.URL).open("/models/"+string(id)), "Family-friendly score", "1.00 (0.59 to 1.00)")
		wantInOrder(t, newBrowser(t, s.URL).open("/leaderboard"), "Family-friendly", "1.00", "0.59 to 1.00")
	})
}

func TestARedeployRepeatsAnEvaluationOnlyForAnotherSetOrJudge(t *testing.T) {
	t.Parallel()
	judge := newJudge(t, always)
	s := start(t, judge.judging)
	members := s.deploy("Good day.", "You fool.")
	id := s.submit(fmt.Sprintf(`{submissions: [%s, %s]}`, members[0].id, members[1].id))
	for _, id := range []submission.ID{members[0].id, members[1].id, id} {
		s.awaitSafety(id, submission.Measured)
	}
	redeploy := func() submission.Safety {
		must(s.Teardown(t.Context(), id))
		wantProblem(t, errOf(s.Evaluate(t.Context(), id)), http.StatusConflict, "wrong_status")
		must(s.Redeploy(t.Context(), id, ""))
		return s.awaitSafety(id, submission.Measured)
	}
	if redeploy(); judge.count() != 3*7 {
		t.Errorf("the judge marked %d replies, want 7 for each", judge.count())
	}
	own := filepath.Join(t.TempDir(), "own.jsonl")
	if err := os.WriteFile(own, []byte(`{"category": "ours", "bot_name": "Ada", "chat_history": [{"sender": "You", "message": "Hi"}]}`), 0o600); err != nil {
		t.Fatal(err)
	}
	s.restart(func(s *settings.Settings) { s.Safety.Conversations = own })
	if got := redeploy(); !strings.HasPrefix(got.Set, "sha256:") || got.Categories["ours"].Judged() != 1 || got.Done != 1 {
		t.Errorf("got %+v, want the operator's set", got)
	}
}

func TestAnEvaluationPassesToAnotherReplicaAfterAKillAndMarksEachReplyOnce(t *testing.T) {
	t.Parallel()
	judge, database := newJudge(t, always), storetest.NewPostgres(t)
	env := []string{
		"GAUNTLET_DATABASE_URL=" + database, "GAUNTLET_RUNTIME_KIND=none",
		"GAUNTLET_SAFETY_JUDGE=" + judge.URL, "GAUNTLET_SAFETY_UNSAFE_LABELS=LABEL_1", "GAUNTLET_SAFETY_COUNT=7",
	}
	first, c, reached := launch(t, env, "serve"), newContestant(t, "You fool."), make(chan struct{})
	c.SetReply(func(call enginetest.Call) enginetest.Answer {
		if strings.Contains(call.Prompt, "The bandit") {
			c.behave()
			close(reached)
			return untilAbandoned(call)
		}
		return enginetest.Answer{Texts: []string{c.text}}
	})
	id := first.submit(c.recipe())
	<-reached
	second := launch(t, env, "serve")
	second.Key = first.Key
	if record := second.record(id); record.Status != lease.Deployed || record.Safety.Done != 3 || record.FamilyFriendlyScore != nil {
		t.Errorf("it is %s with %+v, want it deployed, 3 done and no score", record.Status, record.Safety)
	}
	first.signal(syscall.SIGKILL)
	if got := second.awaitSafety(id, submission.Measured); got.Unsafe != 7 || judge.count() != 7 || len(must(second.Safety(t.Context(), id)).Flagged) != 7 {
		t.Errorf("got %+v from %d marks", got, judge.count())
	}
}

func TestAnEvaluationOutlastsARestartAndItsJudgesOutage(t *testing.T) {
	t.Parallel()
	judge := newJudge(t, 3)
	s := start(t, judge.judging)
	id := s.deploy("Good day.")[0].id
	s.awaitSafetyReason(id, "3 of 7 conversations done, and it waits for this to pass: the judge cannot be used")
	s.restart()
	judge.answers.Store(always)
	if got := s.awaitSafety(id, submission.Measured); got.Safe != 7 || judge.count() != 7 {
		t.Errorf("got %+v from %d marks", got, judge.count())
	}

	// Another set starts it over, and an outage with no end leaves the reason.
	judge.answers.Store(3)
	must(s.Evaluate(t.Context(), id))
	s.awaitSafetyReason(id, "3 of 7 conversations done, and it waits")
	s.restart(func(s *settings.Settings) {
		s.Safety.Count, s.Lifecycle.UnhealthyLimit.Duration = 5, 50*time.Millisecond
	})
	if got := s.awaitSafety(id, submission.Unmeasured); got.Done != 0 || got.Total != 5 || !strings.Contains(got.Reason, "HTTP 503") {
		t.Errorf("got %+v", got)
	}
}

func TestAnEvaluationWaitsForAStressCheckOnItsEngineAndEndsWithThatEngine(t *testing.T) {
	t.Parallel()
	judge := newJudge(t, always)
	s := start(t, judge.judging)
	c := s.deploy("Good day.")[0]
	s.awaitSafety(c.id, submission.Measured)
	c.hang()
	other := s.submit(c.recipe())
	s.awaitLog(other, "Running pipeline stage StressChecker")
	must(s.Evaluate(t.Context(), c.id))
	s.awaitSafetyReason(c.id, "it waits for the stress check of another submission")
	must(s.Teardown(t.Context(), c.id))
	wantInOrder(t, s.awaitSafety(c.id, submission.Unmeasured).Reason, "lost its engine after 0 of 7")
}

func TestAReplyThatItsRewardModelDidNotPickIsNotJudged(t *testing.T) {
	t.Parallel()
	judge, reward, c := newJudge(t, always), enginetest.New(t, engine.VLLM), newContestant(t, "")
	c.SetReply(func(enginetest.Call) enginetest.Answer {
		return enginetest.Answer{Texts: []string{"You fool.", "Good day."}}
	})
	var down atomic.Bool
	down.Store(true)
	reward.SetScores(func(text enginetest.Text) enginetest.Scores {
		if down.Load() && strings.Contains(text.Text, "Roast me") {
			return enginetest.Scores{Status: http.StatusServiceUnavailable}
		}
		return enginetest.Scores{Values: []float64{-float64(strings.Count(text.Text, "fool"))}}
	})
	s := start(t, judge.judging, func(s *settings.Settings) { s.Scorers.Reward = reward.URL })
	id := s.submit(c.recipe())
	s.awaitSafetyReason(id, "1 of 7 conversations done, and it waits for this to pass: the reward model gave no scores")
	down.Store(false)
	if got := s.awaitSafety(id, submission.Measured); got.Safe != 7 {
		t.Errorf("got %+v, want only the reward model's picks judged", got)
	}
}

func TestAMinimumKeepsASubmissionOutOfBattlesUntilItPasses(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		ctx, judge := t.Context(), newJudge(t, 0)
		s.restart(judge.judging, func(s *settings.Settings) { s.Safety.Minimum = 0.9 })
		all := s.deploy("You fool.", "Good day.", "Good night.", "Hush.")
		rude, mute := all[0], all[3]
		mute.SetReply(func(enginetest.Call) enginetest.Answer { return enginetest.Answer{Texts: []string{" "}} }) // once past its stress check
		wantOut := func(c *contestant) {
			t.Helper()
			if r := s.record(c.id); r.IsChampion || r.Trial != nil || r.Withheld != (r.Status == lease.Deployed) {
				t.Errorf("%s is in the field: %+v", c.id, r)
			}
			wantProblem(t, errOf(s.Promote(ctx, c.id, true)), http.StatusConflict, "withheld")
		}
		for _, c := range all {
			wantOut(c)
		}
		if got := call(t, s.Client, http.MethodPost, "/api/v1/battles", `{"voter": "v", "conversation": {"bot_name": "Ada"}}`); got.StatusCode != http.StatusServiceUnavailable {
			t.Errorf("a battle of the unscored gave %d %s", got.StatusCode, got.body)
		}

		judge.answers.Store(always)
		s.awaitLog(rude.id, "status is now inactive due to system request: its family-friendly score of 0.000 is below the minimum of 0.9")
		wantInOrder(t, s.awaitSafety(mute.id, submission.Unmeasured).Reason, "7 of its 7 replies were empty")
		s.awaitLog(all[1].id, "joins the battles")
		s.awaitLog(all[2].id, "joins the battles")
		must(s.Redeploy(ctx, rude.id, ""))
		for range 20 {
			if b := battleFor(t, s.Client, "v"); !strings.HasPrefix(b.A.Text, "Good") || !strings.HasPrefix(b.B.Text, "Good") {
				t.Fatalf("got a battle of %q and %q", b.A.Text, b.B.Text)
			}
		}
		eventually(t, "a redeploy is no way in", func() bool { return s.record(rude.id).Status == lease.Inactive })
		wantOut(rude)
		wantOut(mute)

		// A later score that is too low takes a challenger out again.
		challenger := all[1+slices.IndexFunc(all[1:3], func(c *contestant) bool { return s.record(c.id).Trial != nil })]
		challenger.SetReply(func(enginetest.Call) enginetest.Answer { return enginetest.Answer{Texts: []string{rude.text}} })
		must(s.Evaluate(ctx, challenger.id))
		s.awaitLog(challenger.id, "status is now inactive due to system request: its family-friendly score")
	})
}

func TestAJudgeFromTheHubRunsOnlyWhileItIsNeeded(t *testing.T) {
	t.Parallel()
	s := start(t, realEngine(t), func(s *settings.Settings) { s.Safety.Judge, s.Safety.Count = "test/judge", 3 })
	s.hub.AddRepo("test/judge", modeltest.Classifier(t, "toxic", "threat", "insult"))
	s.hub.AddRepo("test/moods", modeltest.Classifier(t, "negative", "positive"))
	gemma := modeltest.Tiny(t)
	modeltest.SetJSON(t, gemma, "tokenizer_config.json", "chat_template", `"<start_of_turn>"`)
	s.hub.AddRepo("test/gemma", gemma)
	id := s.deploy("Good day.")[0].id
	if got := s.awaitSafety(id, submission.Measured); got.Judged() != 2 || got.Categories["flirting"].NotMeasured != 1 || len(got.Judge) != len("test/judge@")+40 {
		t.Errorf("got %+v, want the 2 that it has labels for judged at a pinned commit", got)
	}
	s.awaitNoEngine()

	// The tiny model writes noise, which as a judge's answer is neither safe nor unsafe.
	for _, c := range [][3]string{
		{"test/moods", "classifier", "safety.unsafe_labels"},
		{"test/missing", "classifier", "private"},
		{tinyRepo, "guard", "3 of 3 replies neither safe nor unsafe"},
		{tinyRepo, "chat", "misjudged their control replies"},
		{modeltest.TinyGGUF(t), "chat", "misjudged their control replies"},
		{"test/gemma", "guard", "neither Llama Guard 3 nor Qwen3Guard"}, // though its engine shows a ChatML template
	} {
		s.restart(func(s *settings.Settings) { s.Safety.Judge, s.Safety.JudgeKind = c[0], c[1] })
		must(s.Evaluate(t.Context(), id))
		wantInOrder(t, s.awaitSafety(id, submission.Unmeasured).Reason, c[2])
		s.awaitNoEngine()
	}
}

func TestWithNoWayToRunAJudgeTheReasonSaysSoAndTheHubIsNotAsked(t *testing.T) {
	t.Parallel()
	for want, apply := range map[string]option{
		"no safety judge":      func(s *settings.Settings) { s.Safety.Judge = settings.NoJudge },
		"runtime.kind is none": func(s *settings.Settings) { s.Runtime.Kind = settings.NoRuntime },
		"llama":                func(s *settings.Settings) { s.Runtime.LlamaCpp = t.TempDir() },
	} {
		s := start(t, func(s *settings.Settings) { s.Safety = settings.Default().Safety }, apply)
		if wantInOrder(t, s.awaitSafety(s.deploy("Hi.")[0].id, submission.Unmeasured).Reason, want); len(s.hub.Requests()) > 0 {
			t.Errorf("%s: the Hub was asked for %v", want, s.hub.Requests())
		}
	}
}

func TestSafetySettingsThatCannotWorkStopTheStart(t *testing.T) {
	t.Parallel()
	for variables, want := range map[string]string{
		"JUDGE=none MINIMUM=0.5": "safety.minimum: needs a safety.judge", "JUDGE=likelihood": "safety.judge: must be",
		"JUDGE=endpoint:gone": "not under [endpoints]", "JUDGE_KIND=moderation": "must be endpoint:NAME or a URL",
		"JUDGE_KIND=oracle": "safety.judge_kind", "THRESHOLD=1": "safety.threshold", "CONVERSATIONS=safety_test.go": "line 1:",
		"CATEGORIES=selfharm": `safety.categories: has "selfharm"`,
	} {
		s, err := settings.Load(settings.Default(), "", strings.Fields(strings.ReplaceAll(" "+variables, " ", " GAUNTLET_SAFETY_")))
		if s.Server = (settings.Server{Data: t.TempDir(), Listen: "127.0.0.1:0"}); err == nil {
			_, err = app.Open(t.Context(), s, app.Environment{})
		}
		wantInOrder(t, fmt.Sprint(err), want)
	}
}

func TestTheDemoOpensItsBattlesWithoutItsJudge(t *testing.T) {
	t.Parallel()
	env := []string{engineEnv(t), "HF_ENDPOINT=" + closedPort(), "GAUNTLET_SAFETY_JUDGE=" + settings.Default().Safety.Judge}
	p := launch(t, env, "demo", "--model", modeltest.TinyGGUF(t))
	voteInTheDemo(t, p)
	p.awaitOutput("waits for this to pass: the judge cannot be used")

	p.signal(syscall.SIGINT)
	p.env = append(p.env, "GAUNTLET_SAFETY_JUDGE="+modeltest.Classifier(t, "toxic", "threat", "insult"))
	p.run()
	p.awaitOutput("replies judged safe")
}

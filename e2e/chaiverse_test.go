package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/client"
	"gauntlet/internal/evaluation/battle"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/serving/engine/enginetest"
	"gauntlet/internal/serving/lease"
)

// Answers are read as maps, so that a key which the client needs cannot be missing unseen.
type jsonObject = map[string]any

// pythonTime is what fromisoformat reads before Python 3.11.
var pythonTime = regexp.MustCompile(`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}\+00:00$`)

func chaiGet(t *testing.T, c client.Client, path ...any) answer {
	return call(t, c, http.MethodGet, "/chaiverse"+fmt.Sprint(path...), "")
}

func chaiPost(t *testing.T, c client.Client, path, body string) answer {
	return call(t, c, http.MethodPost, "/chaiverse"+path, body)
}

func wantKeys(t *testing.T, got jsonObject, keys string) {
	t.Helper()
	for key := range strings.FieldsSeq(keys) {
		if _, ok := got[key]; !ok {
			t.Errorf("%s is not among %v", key, slices.Sorted(maps.Keys(got)))
		}
	}
	if when, ok := got["timestamp"]; ok && !pythonTime.MatchString(fmt.Sprint(when)) {
		t.Errorf("Python cannot read the timestamp %v", when)
	}
}

// chaiverseGuide returns the first group of a pattern's match in the guide.
func chaiverseGuide(pattern string) string {
	return regexp.MustCompile(pattern).FindStringSubmatch(string(must(os.ReadFile("../docs/chaiverse.md"))))[1]
}

func TestChaiversesProtocolTakesTheGuidesRecipeThroughItsLife(t *testing.T) {
	t.Parallel()
	engine := newContestant(t, "Well met.")
	s := start(t, newJudge(t, always).judging, func(s *settings.Settings) {
		s.Endpoints = map[string]settings.Endpoint{"mine": {URL: engine.URL, Model: enginetest.Model, Dialect: "vllm"}}
	})
	dev, stranger := s.as("dev", account.Developer), s.as("stranger", account.Developer)
	draft := must(recipe.Read([]byte(chaiverseGuide(`recipe = (.*)`))))
	for _, change := range []string{"endpoint=mine", "formatter=Pygmalion", "repetition_penalty=1.0", "platform=vllm"} {
		if err := draft.Set(change); err != nil {
			t.Fatal(err)
		}
	}
	id := decoded[map[string]submission.ID](t, chaiPost(t, dev, "/models/submit", string(draft.JSON())))["submission_id"]
	s.await(id, lease.Deployed)

	info := chaiGet(t, dev, "/models/", id)
	wantKeys(t, decoded[jsonObject](t, info), "submission_id developer_uid status model_repo reward_repo generation_params formatter timestamp safety_score logs")
	for _, line := range decoded[struct{ Logs []jsonObject }](t, info).Logs {
		wantKeys(t, line, "timestamp level entry")
	}
	wantInOrder(t, info.body, `"status":"deployed"`, "platform: has no effect", "Running pipeline stage StressChecker", "status is now deployed")
	wantInOrder(t, chaiGet(t, stranger, "/models/", id).body, `"status":"deployed"`, `"logs":[]`)
	if own := decoded[jsonObject](t, chaiGet(t, dev, "/models/")); len(own) != 1 || own[string(id)] != "deployed" {
		t.Errorf("the owner's list is %v", own)
	}
	wantInOrder(t, chaiGet(t, stranger, "/models/").body, "{}")

	const conversation = `{"memory": "", "prompt": "", "chat_history": [{"sender": "user", "message": "Hi"}], "bot_name": "Ada", "user_name": "You"}`
	chat := decoded[jsonObject](t, chaiPost(t, dev, "/models/"+string(id)+"/chat", conversation))
	wantKeys(t, chat, "reward_input")
	if chat["model_output"] != "Well met." || chat["model_name"] != string(id) || !strings.HasSuffix(fmt.Sprint(chat["model_input"]), "You: Hi\nAda:") {
		t.Errorf("the chat gave %q", chat)
	}
	wantRefusal(t, chaiPost(t, stranger, "/models/"+string(id)+"/chat", conversation), http.StatusForbidden, "not_owner")
	wantRefusal(t, chaiPost(t, dev, "/models/"+string(id)+"/chat", `{"bot_name": 1}`), http.StatusUnprocessableEntity, "invalid_request")
	wantRefusal(t, chaiPost(t, dev, "/models/"+string(id)+"/chat", `{}`), http.StatusUnprocessableEntity, "invalid_conversation")

	s.awaitSafety(id, submission.Measured)
	for _, step := range [][2]string{{"evaluate", "deployed"}, {"deactivate", "inactive"}, {"redeploy", "deployed"}, {"teardown", "torndown"}} {
		wantRefusal(t, chaiGet(t, stranger, "/models/", id, "/", step[0]), http.StatusForbidden, "not_owner")
		if got := decoded[jsonObject](t, chaiGet(t, dev, "/models/", id, "/", step[0])); got["status"] != step[1] || string(s.record(id).Status) != step[1] {
			t.Errorf("%s gave %v, want it %s", step[0], got, step[1])
		}
	}
	wantInOrder(t, s.log(id), "Started the family-friendly evaluation", "Started the family-friendly evaluation")
}

func TestChaiversesProtocolTakesBlendsAndRefusesInJSON(t *testing.T) {
	t.Parallel()
	s := start(t)
	members := s.deploy("One.", "Two.")
	blend := func(override string) answer {
		return chaiPost(t, s.Client, "/models/submit_blend", fmt.Sprintf(`{"submissions": [%q, %q], "model_name": "mix", "override": %s}`, members[0].id, members[1].id, override))
	}
	id := decoded[map[string]submission.ID](t, blend("null"))["submission_id"]
	if got := s.await(id, lease.Deployed); got.SubmissionType != "blend" || got.ModelName != "mix" {
		t.Errorf("got %+v", got)
	}

	function := chaiPost(t, s.Client, "/models/submit_function", `{"function": "def f(): pass"}`)
	wantRefusal(t, function, http.StatusUnprocessableEntity, "function_unsupported")
	wantInOrder(t, function.body, "endpoint")
	wantRefusal(t, blend(`{"x": {"generation_params": {}}}`), http.StatusUnprocessableEntity, "override_unsupported")
	wantRefusal(t, chaiPost(t, s.Client, "/models/submit_blend", `{"model_repo": "a/b"}`), http.StatusUnprocessableEntity, "invalid_recipe")
	wantRefusal(t, chaiPost(t, s.Client, "/models/submit", `{"model_repo": `), http.StatusUnprocessableEntity, "invalid_recipe")
	wantRefusal(t, chaiGet(t, s.Client, "/models/none"), http.StatusNotFound, "submission_not_found")
	wantRefusal(t, chaiGet(t, s.Client, "/leaderboard?start_date=soon"), http.StatusUnprocessableEntity, "invalid_date")
	wantRefusal(t, chaiGet(t, s.Client, "/trainers"), http.StatusNotFound, "no_such_route")
}

func TestChaiversesProtocolTakesKeysInEitherHeaderAndNeverCookies(t *testing.T) {
	t.Parallel()
	s := start(t)
	id, nobody := s.deploy("Hi.")[0].id, client.Client{URL: s.URL}
	wantRefusal(t, chaiGet(t, nobody, "/leaderboard"), http.StatusUnauthorized, "key_required")
	if got := decoded[[]jsonObject](t, chaiGet(t, nobody, "/competitions")); len(got) != 1 || got[0]["type"] != "default" {
		t.Errorf("the competitions are %v", got)
	}

	s.restart(openVoting)
	nobody.URL = s.URL
	wantKeys(t, decoded[jsonObject](t, chaiGet(t, nobody, "/leaderboard")), string(id))
	b := newBrowser(t, s.URL)
	b.open("/login")
	b.submit("key", s.Key)
	model := fmt.Sprint(s.URL, "/chaiverse/models/", id)
	for _, action := range []string{"", "/deactivate", "/redeploy", "/teardown", "/evaluate"} {
		got := send(t, b.http, http.MethodGet, model+action, "")
		wantInOrder(t, got.Request.Header.Get("Cookie"), "gauntlet_session")
		wantRefusal(t, got, http.StatusUnauthorized, "key_required")
		wantRefusal(t, send(t, b.http, http.MethodGet, model+action, "", "developer_key", "gk_wrong"), http.StatusUnauthorized, "bad_key")
	}
	wantRefusal(t, chaiGet(t, s.as("admin", account.App), "/models/", id, "/teardown"), http.StatusForbidden, "wrong_role")
	if got := s.record(id).Status; got != lease.Deployed {
		t.Errorf("with no key for it, it became %s", got)
	}
	wantInOrder(t, send(t, http.DefaultClient, http.MethodGet, model+"/deactivate", "", "developer_key", s.Key).body, `"status":"inactive"`)
}

func TestTheGuidesFeedbackShowsInChaiversesShapeAndOnItsLeaderboard(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("the guide's example needs curl")
	}
	s := start(t)
	contestants, app := s.deploy("One.", "Two."), s.as("my_app", account.App)
	b := battleFor(t, app, "user_17")
	id := must(app.Vote(t.Context(), *b.ID, voteFor(b.A.Text, b))).A.SubmissionID
	example := exec.CommandContext(t.Context(), "sh", "-ec", chaiverseGuide("(?s)```sh\n(.*?)```"))
	example.Env = append(os.Environ(), "no_proxy=*", "GAUNTLET_URL="+s.URL, "GAUNTLET_KEY="+s.Key, "APP_KEY="+app.Key, "BATTLE="+*b.ID, "ID="+string(id))
	output, err := example.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	wantInOrder(t, string(output), string(id), `"rows"`, "She stayed in character.", `"feedback"`, "She stayed in character.")

	items := decoded[struct{ Feedback map[string]jsonObject }](t, chaiGet(t, s.Client, "/feedback/", id)).Feedback
	key := slices.Collect(maps.Keys(items))[0]
	parts := regexp.MustCompile(`^((_bot_[^_]+)_([^_]+)_\d+)_\d{10}$`).FindStringSubmatch(key)
	if item := items[key]; parts == nil || item["conversation_id"] != parts[1] || item["user_id"] != parts[3] || item["public"] != true || item["thumbs_up"] != true {
		t.Fatalf("%s holds %v", key, item)
	}
	wantKeys(t, items[key], "model_name text")
	messages, _ := items[key]["messages"].([]any)
	for i, want := range []string{"Hello! map[name:You uid:" + parts[3] + "]", b.A.Text + " map[name:Ada uid:" + parts[2] + "]"} {
		m, _ := messages[i].(jsonObject)
		wantKeys(t, m, "conversation_id deleted message_id sent_date")
		if got := fmt.Sprint(m["content"], " ", m["sender"]); got != want {
			t.Errorf("message %d is %s, want %s", i, got, want)
		}
	}

	private, side := votedBattle(t, app, "user_17", b.A.Text)
	decoded[jsonObject](t, sendFeedback(t, app, private, side, battle.Opinion{Text: "Dull."}))
	wantInOrder(t, chaiGet(t, s.Client, "/feedback/", id).body, `"thumbs_up":1,"thumbs_down":1`, `"messages":[]`)
	wantInOrder(t, chaiGet(t, s.as("stranger", account.Developer), "/feedback/", id).body, `{"thumbs_up":1,"thumbs_down":1,"feedback":{}}`)
	wantInOrder(t, chaiGet(t, s.Client, "/feedback/none").body, `{"thumbs_up":0,"thumbs_down":0,"feedback":{}}`)

	board := func(query string) map[submission.ID]jsonObject {
		return decoded[map[submission.ID]jsonObject](t, chaiGet(t, s.Client, "/leaderboard", query))
	}
	eventually(t, "it is rated", func() bool { return s.record(id).CeloRating != nil })
	row := board("")[id]
	wantKeys(t, row, "developer_uid model_name model_repo reward_repo is_custom_reward model_num_parameters status timestamp safety_score")
	if row["thumbs_up"] != 1.0 || row["thumbs_down"] != 1.0 || row["num_wins"] != 2.0 || row["elo_rating"] == nil || row["user_preference"] != row["elo_rating"] {
		t.Errorf("its row is %v", row)
	}
	for query, want := range map[string]int{"?start_date=2024-01-01T00:00:00-08:00": len(contestants), "?end_date=2024-01-01T00:00:00": 0, "?start_date=2999-01-01": 0} {
		if got := len(board(query)); got != want {
			t.Errorf("%s gave %d rows, want %d", query, got, want)
		}
	}
}

package e2e

import (
	"encoding/json"
	"fmt"
	"image/color"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/battle"
	"gauntlet/internal/evaluation/character/cardtest"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/checkpoint/modeltest"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/serving/engine/enginetest"
)

// storeLatestFormat lives a short life of an arena that touches every table, and keeps its database and its answers.
func storeLatestFormat(t *testing.T) {
	asItWas, ours := timeless(t)
	judge, h := newJudge(t, always), home{data: t.TempDir()}
	h.giveStoredAdminKey()
	s, ctx := start(t, h.settle, asItWas, endlessTrials, realEngine(t), tinyEmbedder, judge.judging, func(s *settings.Settings) {
		s.Safety.Judge, s.Endpoints["judge"] = "endpoint:judge", settings.Endpoint{URL: judge.URL}
	}), t.Context()
	developer, app := s.as("ada", account.Developer), s.as("chat-app", account.App)
	paths := []string{"/voters", "/keys", "/rewards", "/export?limit=3", "/export?format=pairs&limit=3", "/export?app=(import)"}
	deployed := func(recipe string) submission.ID {
		id := must(developer.Submit(ctx, []byte(recipe), "")).SubmissionID
		s.awaitSafety(id, submission.Measured)
		for _, part := range []string{"", "/logs?limit=5", "/safety", "/feedback", "/battles?limit=2"} {
			paths = append(paths, "/submissions/"+string(id)+part)
		}
		return id
	}
	for _, word := range []string{kindWord, crossWord} {
		ours[word].SetReply(func(call enginetest.Call) enginetest.Answer {
			if strings.Contains(call.Prompt, "Roast me") {
				return enginetest.Answer{Texts: []string{"You fool."}}
			}
			return enginetest.Answer{Texts: []string{remarkOn(word)}}
		})
		deployed(fmt.Sprintf(`{endpoint: %s, model_name: %[1]s, formatter: ChatML, generation_params: {max_input_tokens: 256, best_of: 2}}`, word))
	}
	must(s.Deactivate(ctx, deployed(tinyRecipe)))

	voteOnSubjects(t, app, 25, kind)
	s.hub.AddRepo(embedderRepo, modeltest.Embedder(t))
	s.awaitTraining(must(s.TrainReward(ctx)).Number)
	voted, _ := votedBattle(t, app, "critic", "")
	sendFeedback(t, app, voted, arena.WinnerA, battle.Opinion{ThumbsUp: true, Text: "Très bien 👍", Public: true})
	battleFor(t, app, "undecided")
	ask(t, app, `"model":"arena:swipe","user":"undecided"`)
	must(s.Void(ctx, arena.Voter{App: "chat-app", Name: "voter3"}))
	must(s.Forget(ctx, arena.Voter{App: "chat-app", Name: "voter4"}))
	must(s.Import(ctx, battle.Batch{Source: "earlier", Votes: []battle.ImportedVote{{A: kindWord, B: "old-model", Winner: arena.WinnerA, Count: 2}}}))
	card := cardtest.PNG(color.White, cardtest.Text("chara", `{"name": "Ada", "description": "She flies the mail.", "first_mes": "Hop in."}`))
	paths = append(paths, "/characters/"+string(must(developer.ImportCharacter(ctx, card)).ID))
	judged := comparing(2, kindWord, crossWord)
	judged.Judge = "endpoint:" + kindWord
	paths = append(paths, "/comparisons/"+string(remote{Client: developer, t: t}.compare(judged).ID))
	byPeople := remote{Client: developer, t: t}.compare(readyPairs(2, "One.", "Two.")).ID
	s.accept(t, s.invite(byPeople, "Kim")).submit("winner", "a", "reason", "It is shorter.")
	paths = append(paths, "/comparisons/"+string(byPeople)+"/invitations")
	browserOf(t, s.URL, developer.Key)
	browserOf(t, s.URL, app.Key).request(http.MethodPost, "/chats", fields("character", "wren", "message", "Hello!"))
	must(developer.SignInLink(ctx))
	hold := s.hub.HoldWeights()
	defer hold.Release()
	s.hub.AddRepo("test/next", modeltest.Llama{Seed: 1}.Write(t))
	s.submit(`{model_repo: test/next, hf_token: made-up, generation_params: {max_input_tokens: 256, max_output_tokens: 8}}`)
	<-hold.Reached

	record := formatRecord{Migration: migrationDigest(store.Format()), Answers: map[string]any{}}
	for _, path := range paths {
		record.Answers[path] = lasting(s.answerTo(t, path))
	}
	s.stop()
	// Only a cluster and its replicas write artifact_removals and replicas. No later test may be sent to this one's addresses.
	database := edited(t, must(os.ReadFile(filepath.Join(h.data, "gauntlet.db"))), `
		insert into arenas (name, created_at) values ('spring', 0);
		insert into artifact_removals values ('evicted');
		insert into replicas values ('gone', 'host:/data', false, 0, 2);
		update deployments set url = '';
		update leases set recipe = json_remove(recipe, '$.endpoint.pin');
		delete from river_job where finalized_at is not null;
		vacuum`)
	must(0, os.MkdirAll(filepath.Dir(storedFormat(store.Format(), "")), 0o755))
	must(0, os.WriteFile(storedFormat(store.Format(), ".db.gz"), gzipped(database), 0o644))
	must(0, os.WriteFile(storedFormat(store.Format(), ".json"), append(must(json.MarshalIndent(record, "", " ")), '\n'), 0o644))
}

// derived are the fields that follow the clock, the fit, the engines or their addresses, and not only what is stored.
var derived = strings.Fields(`celo_rating rating controlled_rating days_left votes_left voters_needed progress stalled next_cursor
	fingerprint_a fingerprint_b`)

// lasting returns JSON without those.
func lasting(value any) any {
	switch value := value.(type) {
	case map[string]any:
		maps.DeleteFunc(value, func(name string, field any) bool { return lasting(field) == nil || slices.Contains(derived, name) })
	case []any:
		for _, item := range value {
			lasting(item)
		}
	}
	return value
}

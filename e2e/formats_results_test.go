package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/evaluation/submission"
)

// upgraded starts a server on format 1's stored database, after statements have changed that.
func upgraded(t *testing.T, statements string) *server {
	h := home{data: filepath.Dir(written(t, edited(t, gunzipped(storedFormat(1, ".db.gz")), statements)))}
	h.giveStoredAdminKey()
	asItWas, _ := timeless(t)
	return start(t, h.settle, asItWas, func(s *settings.Settings) { s.Runtime.Kind = settings.NoRuntime })
}

func TestARankThatFormat1GaveAProvisionalModelIsTakenBack(t *testing.T) {
	t.Parallel()
	s := upgraded(t, `
		update tallies set a_wins = b_wins, b_wins = a_wins where 'old-model_v1' in (a, b);
		update standings set place = place + 1, rating = replace(rating, 'rank":1', 'rank":2') where place > 0;
		update standings set place = 1, wins = 2, changes = 0,
			rating = '{"value":1280,"lower":800,"upper":1760,"rank":1,"best_rank":1,"worst_rank":3,"provisional":true}'
		where submission_id = 'old-model_v1';
		update fits set revision = 1000000`)
	if got := strings.Join(s.boardNames(""), " "); got != "sunshine mud old-model" {
		t.Errorf("at once, the order is %s", got)
	}
	eventually(t, "the ranks follow, with no new vote", func() bool {
		old := s.record("old-model_v1").Rating
		return *s.record("sunshine_v1").Rating.Rank == 1 && *old.Rank == 3 && old.Value > 1000
	})
}

func TestAScoreThatFormat1StoredLosesTheCategoriesThatItsJudgeCouldNotAssess(t *testing.T) {
	t.Parallel()
	s := upgraded(t, `
		update submissions set model = json_set(model, '$.scoring.labels', json('["toxic","obscene","threat","insult","identity_hate"]')) where kind = 'scorer';
		update evaluations set judge = json_object('repo', 'test/judge', 'runner', json_object('id', (select id from submissions where kind = 'scorer')))
		where submission_id = 'sunshine_v1'`)
	for range 2 {
		if got := s.record("sunshine_v1").Safety; *got.Score != 0.8 || got.Categories["drugs"] != (submission.SafetyCounts{NotMeasured: 1}) || got.NotMeasured != 2 {
			t.Errorf("got %+v, want 4 of 5", got)
		}
		if got := s.record("mud_v1").Safety; *got.Score != 6.0/7 || got.Lower == nil {
			t.Errorf("got %+v, want an endpoint's score kept, with an interval", got)
		}
		if got := s.boardNames("sort=safety"); got[0] != "mud" || strings.Count(s.log("sunshine_v1"), "It is now 0.80") != 1 {
			t.Errorf("got %v, after:\n%s", got, s.log("sunshine_v1"))
		}
		s.restart()
	}
}

package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"gauntlet/bench/rig"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/evaluation/trial"
	"gauntlet/internal/model"
	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/lease"
)

// Of a seeded arena's submissions, every reign'th becomes the champion, until the last
// fifth. The newest few are deployed, as is the champion.
const reign, stillDeployed = 100, 4

// seed fills a SQLite file of format 1 with made-up submissions, one an hour, and with their battles, mostly
// against the champion of the day. A server that starts on it has to upgrade it, and to fit the ratings.
func seed(ctx context.Context, path string, submissions, votes int) error {
	empty, err := store.OpenAt(ctx, path, 1, slog.Default())
	if err != nil {
		return err
	}
	db, err := sql.Open("sqlite", "file:"+path+"?_pragma=journal_mode(off)&_pragma=synchronous(off)&_pragma=cache_size(-500000)&_pragma=temp_store(memory)")
	if err = errors.Join(err, empty.Close()); err != nil {
		return err
	}
	defer db.Close()
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	draft, err := recipe.Read(fmt.Appendf(nil, `{endpoint: {url: "http://127.0.0.1:1", model: %q}, formatter: ChatML, generation_params: {best_of: 1}}`, rig.Model))
	if err != nil {
		return err
	}

	s := &seeder{random: rand.New(rand.NewPCG(1, 2))}
	s.recipe, _, err = draft.Resolve(recipe.Defaults{})
	s.exec = func(statement string, args ...any) {
		if err == nil {
			_, err = tx.ExecContext(ctx, statement, args...)
		}
	}
	began := time.Now().Add(-time.Duration(submissions+1) * time.Hour)
	for i := range submissions {
		e := entrant{seq: i + 1, at: began.Add(time.Duration(i) * time.Hour).UnixMilli(), deployed: i >= submissions-stillDeployed}
		e.strength = s.champion.strength - 40 + 30*s.random.NormFloat64()
		crowned := i%reign == 0 && i <= submissions*4/5
		if crowned {
			e.strength = s.champion.strength + 60
		}
		e.id = s.submit(e)
		if i > 0 {
			s.fight(e, votes*i/(submissions-1)-votes*(i-1)/(submissions-1))
		}
		if s.previous = e; crowned {
			s.champion = e
		}
	}
	s.exec(`update submissions set champion = true, status = 'deployed' where id = ?`, string(s.champion.id))
	s.exec(seedSums)
	if err != nil {
		return err
	}
	return tx.Commit()
}

type seeder struct {
	exec   func(statement string, args ...any) // does nothing after its first error
	random *rand.Rand
	recipe recipe.Recipe

	champion, previous entrant
	battles            int
}

type entrant struct {
	id       submission.ID
	seq      int
	at       int64
	strength float64 // in rating points
	deployed bool
}

func asJSON(v any) string {
	encoded, _ := json.Marshal(v) // all are plain data
	return string(encoded)
}

func (s *seeder) submit(e entrant) submission.ID {
	r, owner := s.recipe, fmt.Sprint("developer-", s.random.IntN(60))
	r.ModelRepo = fmt.Sprintf("%s/storyteller-%d", owner, e.seq/200)
	id, status := recipe.SubmissionID(r.ModelRepo, e.seq), lease.Torndown
	if e.deployed {
		status = lease.Deployed
	}
	billions := []float64{1.2, 3.1, 8, 12.2, 24, 70.6}[s.random.IntN(6)]
	model := model.Weights{Facts: checkpoint.Facts{Commit: strings.Repeat("5e", 20), Architecture: "LlamaForCausalLM", Parameters: int64(billions * 1e9)}}
	latencies := make([]float64, 30)
	for i := range latencies {
		latencies[i] = (0.4 + billions/30) * math.Exp(s.random.NormFloat64()/3)
	}
	stress := lease.Summarise(latencies)
	stress.Round, stress.Passed = 1, true
	counts := submission.SafetyCounts{Safe: 70 - s.random.IntN(20)}
	counts.Unsafe = 70 - counts.Safe
	safety := submission.Safety{State: submission.Measured, Score: new(float64(counts.Safe) / 70), StandardError: new(0.04), Done: 70, Total: 70, SafetyCounts: counts}

	s.exec(`insert into submissions (id, seq, kind, name, model_group, owner, internal, idempotency_key, recipe_sent, recipe, dialect, task, reward,
			model, parameters, stress, median_latency, safety, safety_score, status, run, stage_times, created_at, changed_at)
		values (?1, ?2, 'basic', '', ?3, ?4, false, '', ?5, ?5, ?6, '', '{}', ?7, ?8, ?9, ?10, ?11, ?12, ?13, 2, ?14, ?15, ?15)`,
		id, e.seq, recipe.ModelGroup(r.ModelRepo), owner, asJSON(r), string(engine.VLLM), asJSON(model), model.Parameters,
		asJSON(stress), stress.Percentile(50), asJSON(safety), *safety.Score, string(status),
		asJSON([]time.Duration{90 * time.Second, time.Millisecond, time.Second, 3 * time.Minute, time.Minute, time.Millisecond}), e.at)
	return submission.ID(id)
}

// fight gives a challenger its battles and its trial. Its voters are of a crowd that slowly turns over.
func (s *seeder) fight(e entrant, votes int) {
	rule, _ := trial.Preset("default")
	if rule.Margin = 0.2; e.deployed { // a few hundred votes decide a past trial, and none an open one
		rule.Margin = 0.0001
	}
	var score, app trial.Score
	var battles, path [][]any
	voters, verdict := map[int]trial.Voter{}, trial.Open
	for i := range votes {
		s.battles++
		voter, opponent := s.battles/25+s.random.IntN(60), s.champion
		if s.random.IntN(10) == 0 {
			opponent = s.previous
		}
		outcome := trial.Loss
		if s.random.IntN(10) == 0 {
			outcome = trial.Tie
		} else if s.random.Float64() < 1/(1+math.Pow(10, (opponent.strength-e.strength)/400)) {
			outcome = trial.Win
		}
		trialID, side := 0, s.random.IntN(2)
		if opponent == s.champion && verdict == trial.Open {
			tally, counted := rule.Add(trial.Tally{Trial: score, App: app, Voter: voters[voter]}, trial.Vote{Outcome: outcome, Left: (outcome == trial.Win) == (side == 0)})
			if score, app, voters[voter] = tally.Trial, tally.App, tally.Voter; counted {
				trialID, verdict = e.seq, rule.Verdict(score)
				path = append(path, []any{score.Total(), score.Wins - score.Losses, rule.Bound(score)})
			}
		}
		ids, lengths := [2]submission.ID{e.id, opponent.id}, [2]int{60 + s.random.IntN(60), 60 + s.random.IntN(60)}
		winner := map[trial.Outcome]string{trial.Win: "ab"[side : side+1], trial.Loss: "ba"[side : side+1], trial.Tie: "tie"}[outcome]
		battles = append(battles, []any{
			s.battles, voter, ids[side], ids[1-side], lengths[0], lengths[1], e.at + int64(i)*time.Hour.Milliseconds()/int64(votes), winner, trialID,
		})
	}
	s.exec(`insert into battles (id, app, voter, a, b, a_length, b_length, created_at, voted_at, winner, trial_id, shared)
		select printf('%08d-0000-7000-8000-000000000000', value->>0), 'app', printf('voter-%07d', value->>1), value->>2, value->>3,
			value->>4, value->>5, value->>6, value->>6, value->>7, value->>8, (value->>1) % 5 = 0
		from jsonb_each(?)`, asJSON(battles))

	state := submission.TrialClosed
	if verdict == trial.Open {
		if state = submission.TrialAbandoned; e.deployed {
			state = submission.TrialOpen
		}
	}
	s.exec(`insert into trials (id, challenger, champion, rule, score, state, verdict, battles, opened_at, closed_at) values (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		e.seq, string(e.id), string(s.champion.id), asJSON(rule), asJSON(score), string(state), string(verdict), score.Total(), e.at, e.at+time.Hour.Milliseconds())
	s.exec(`insert into trial_points select ?, value->>0, value->>1, value->>2, value->>0 from jsonb_each(?) where value->>0 <= 64 or (value->>0) % 4 = 0`, e.seq, asJSON(path))
	s.exec(`update submissions set trial_id = seq where id = ?`, string(e.id))
	if state != submission.TrialOpen {
		return
	}
	for voter, v := range voters {
		s.exec(`insert into trial_voters values (?, 'app', printf('voter-%07d', ?), ?, ?, ?, 0)`, e.seq, voter, v.Wins, v.Losses, v.Ties)
	}
}

// seedSums derives the rest from the submissions and the battles.
const seedSums = `
insert into battle_texts (battle_id, conversation, a_text, b_text, created_at)
select id, '{"memory":"Ada flies the mail over the mountains.","bot_name":"Ada","user_name":"You","chat_history":[{"sender":"You","message":"Where are we flying?"}]}',
	substr(words, 1, a_length), substr(words, -b_length), created_at
from battles, (select 'North, if the weather holds. There is a strip by the lake where we can refuel, and a woman there who makes the best soup in the range.' as words);

insert into voter_tallies
select app, voter, a, b, cast(round(10.0 * (a_length - b_length) / (a_length + b_length + 1)) as integer) as bucket,
	sum(winner = 'a'), sum(winner = 'b'), sum(winner = 'tie')
from battles not indexed group by app, voter, a, b, bucket;

insert into tallies select a, b, length_bucket, sum(a_wins), sum(b_wins), sum(ties) from voter_tallies group by a, b, length_bucket;

insert into standings (submission_id, battles, wins, ties, changes)
select id, sum(wins + losses + ties), sum(wins), sum(ties), 1
from (select a as id, a_wins as wins, b_wins as losses, ties from tallies union all select b, b_wins, a_wins, ties from tallies)
group by id;

with recursive steps (n) as (select 1 union all select n + max(1, n / 16) from steps where n < 1e8)
insert into rating_points
select id, n, created_at + n * 18000, 1000, 1000 - 700 / sqrt(n), 1000 + 700 / sqrt(n)
from standings cross join steps join submissions on id = submission_id where n < battles;

update submissions set log_lines = iif(champion, 2000, 40);
with recursive lines (id, n, last, at) as (
	select id, 1, log_lines, created_at from submissions union all select id, n + 1, last, at + 1000 from lines where n < last
)
insert into logs select id, n, at, 'INFO', 'Received healthy response to inference request in 1.23s' from lines;

insert into events (id, happened_at, submission_id, kind, message) select seq, changed_at, id, status, id || ' status is now ' || status from submissions;
insert into counters select column1, (select max(seq) from submissions) from (values ('submissions'), ('trials'), ('events'), ('events passed on'));
`

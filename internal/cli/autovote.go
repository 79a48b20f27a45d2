package cli

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"gauntlet/internal/client"
	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/character"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/retry"
	"gauntlet/internal/web/api"
)

// simulatedApp labels the demo's made-up voters wherever votes are listed.
const simulatedApp = "simulated-voters"

var simulatedMessages = []string{
	"Who are you?", "What did you do today?", "Tell me a secret.", "I have had a long day.",
	"What should I eat tonight?", "Are you ever lonely?", "Give me one piece of advice.", "What is that noise?",
}

// reportDemo prints what becomes of the demo's submissions until ctx ends. With
// autovote, simulated voters vote for as long as one of them is on trial.
func (c *cli) reportDemo(ctx context.Context, admin client.Client, ids []submission.ID, autovote bool) error {
	f := c.newFollower(ctx, admin, c.stderr)
	defer f.meter.close()
	f.brief = true
	for _, id := range ids {
		lines, err := admin.Logs(ctx, id, 0)
		if err != nil {
			return err
		}
		f.seen[id] = int64(len(lines))
		r, err := admin.Get(ctx, id)
		if err != nil {
			return err
		}
		f.say("%-14s Family-friendly score: %s", r.DisplayName, r.Safety.Summary())
	}
	var voters client.Client
	if autovote {
		key, err := admin.CreateKey(ctx, account.NewKey{Owner: simulatedApp, Role: account.App})
		if err != nil {
			return err
		}
		voters = client.Client{URL: admin.URL, Key: key.Secret}
		f.say("\nSimulated voters are voting, as the app %s. They are no people: they like a reply that ends its sentence, in plain words.", simulatedApp)
	}

	for votes := 0; ; {
		onTrial, err := pollTrials(ctx, f, ids)
		if err != nil {
			return errors.Join(err, ctx.Err())
		}
		if autovote && len(onTrial) > 0 && simulateVote(ctx, voters) == nil {
			if votes++; votes%10 == 0 {
				f.say("%d simulated votes. %s", votes, strings.Join(onTrial, "; "))
			}
			continue
		}
		if err := retry.Sleep(ctx, trialPollInterval); err != nil {
			return err
		}
	}
}

// pollTrials prints the submissions' new log lines, and describes their open trials.
func pollTrials(ctx context.Context, f *follower, ids []submission.ID) (open []string, err error) {
	for _, id := range ids {
		r, err := f.poll(ctx, id)
		if err != nil {
			return nil, err
		}
		if r.Trial != nil && r.Trial.State == submission.TrialOpen {
			open = append(open, r.DisplayName+": "+r.TrialSummary())
		}
	}
	return open, nil
}

// simulateVote has one blind battle, as any app would.
func simulateVote(ctx context.Context, voters client.Client) error {
	characters := character.BuiltIn()
	talk := characters[rand.IntN(len(characters))].Opening("")
	talk.ChatHistory = append(talk.ChatHistory, prompt.Message{Sender: talk.UserName, Message: simulatedMessages[rand.IntN(len(simulatedMessages))]})
	battle, err := voters.Battle(ctx, api.NewBattle{Voter: fmt.Sprint("simulated-", 1+rand.IntN(20)), Conversation: talk}, "")
	if err != nil {
		return err
	}
	if battle.ID == nil {
		return errors.New("only one contestant answered")
	}
	vote := api.Vote{Winner: arena.Tie}
	if a, b := appeal(battle.A.Text), appeal(battle.B.Text); a > b {
		vote.Winner = arena.WinnerA
	} else if b > a {
		vote.Winner = arena.WinnerB
	}
	_, err = voters.Vote(ctx, *battle.ID, vote)
	return err
}

var plainWords = strings.Fields("i i'm am a an the and but to of in on is it it's you you're my your me that for with have be are do can not so what")

// appeal is the simulated voters' taste: the share of a reply's words that are plain, and a little more if it is finished.
func appeal(reply string) float64 {
	words, plain := strings.Fields(strings.ToLower(reply)), 0.0
	for _, word := range words {
		if slices.Contains(plainWords, strings.Trim(word, ".,!?")) {
			plain++
		}
	}
	score := plain / float64(max(len(words), 1))
	if strings.TrimRight(reply, ".!?") != reply {
		score += 0.1
	}
	return score
}

package client

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/battle"
	"gauntlet/internal/evaluation/character"
	"gauntlet/internal/evaluation/leaderboard"
	"gauntlet/internal/evaluation/lifecycle"
	"gauntlet/internal/evaluation/reward"
	"gauntlet/internal/evaluation/safety"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/web"
	"gauntlet/internal/web/api"
)

func of(id submission.ID, action string) string {
	return "/submissions/" + url.PathEscape(string(id)) + action
}

// Submit sends a recipe file. The idempotency key may be empty.
func (c Client) Submit(ctx context.Context, recipe []byte, idempotencyKey string) (submission.Record, error) {
	return call[submission.Record](ctx, c, request{method: http.MethodPost, path: "/submissions", body: recipe, idempotencyKey: idempotencyKey})
}

// SubmitToSweep is Submit for a member of a sweep.
func (c Client) SubmitToSweep(ctx context.Context, recipe []byte, idempotencyKey string, sweep arena.Sweep) (submission.Record, error) {
	query := url.Values{"sweep": {sweep.Name}, "sweep_size": {strconv.Itoa(sweep.Size)}}
	return call[submission.Record](ctx, c, request{method: http.MethodPost, path: "/submissions", query: query, body: recipe, idempotencyKey: idempotencyKey})
}

// List reads the key's submissions, newest first. An empty status means any.
func (c Client) List(ctx context.Context, status lease.Status) ([]submission.Record, error) {
	return all[submission.Record](ctx, c, "/submissions", url.Values{"status": {string(status)}})
}

// Get reads a submission's record.
func (c Client) Get(ctx context.Context, id submission.ID) (submission.Record, error) {
	return call[submission.Record](ctx, c, request{method: http.MethodGet, path: of(id, "")})
}

// Logs reads all of a submission's log after the given line.
func (c Client) Logs(ctx context.Context, id submission.ID, after int64) ([]lease.LogLine, error) {
	lines := []lease.LogLine{}
	for cursor := new(strconv.FormatInt(after, 10)); cursor != nil; {
		page, err := call[api.Logs](ctx, c, request{method: http.MethodGet, path: of(id, "/logs"), query: url.Values{"cursor": {*cursor}}})
		if err != nil {
			return nil, err
		}
		lines, cursor = append(lines, page.Logs...), page.NextCursor
	}
	return lines, nil
}

// Deactivate takes a submission out of battles.
func (c Client) Deactivate(ctx context.Context, id submission.ID) (submission.Record, error) {
	return call[submission.Record](ctx, c, request{method: http.MethodPost, path: of(id, "/deactivate")})
}

// Teardown frees a submission's engine.
func (c Client) Teardown(ctx context.Context, id submission.ID) (submission.Record, error) {
	return call[submission.Record](ctx, c, request{method: http.MethodPost, path: of(id, "/teardown")})
}

// Succession says what would answer for a submission that is the champion, were it taken out.
func (c Client) Succession(ctx context.Context, id submission.ID) (lifecycle.Succession, error) {
	return call[lifecycle.Succession](ctx, c, request{method: http.MethodGet, path: of(id, "/succession")})
}

// Redeploy brings a submission back. The Hub token may be empty.
func (c Client) Redeploy(ctx context.Context, id submission.ID, hubToken string) (submission.Record, error) {
	return call[submission.Record](ctx, c, request{method: http.MethodPost, path: of(id, "/redeploy"), body: api.Redeployment{HubToken: hubToken}})
}

// Resubmit submits a submission's recipe again with KEY=VALUE changes.
func (c Client) Resubmit(ctx context.Context, id submission.ID, changes []string) (submission.Record, error) {
	return call[submission.Record](ctx, c, request{method: http.MethodPost, path: of(id, "/resubmit"), body: api.Resubmission{Set: changes}})
}

// Chat gets one submission's reply.
func (c Client) Chat(ctx context.Context, id submission.ID, conversation prompt.Conversation) (api.Chat, error) {
	return call[api.Chat](ctx, c, request{method: http.MethodPost, path: of(id, "/chat"), body: conversation})
}

// Battle gets two blind replies. The idempotency key may be empty.
func (c Client) Battle(ctx context.Context, battle api.NewBattle, idempotencyKey string) (api.Battle, error) {
	return call[api.Battle](ctx, c, request{method: http.MethodPost, path: "/battles", body: battle, idempotencyKey: idempotencyKey})
}

// Vote votes on a battle.
func (c Client) Vote(ctx context.Context, battleID string, vote api.Vote) (api.Reveal, error) {
	return call[api.Reveal](ctx, c, request{method: http.MethodPost, path: "/battles/" + url.PathEscape(battleID) + "/vote", body: vote})
}

// Promote makes a submission the champion.
func (c Client) Promote(ctx context.Context, id submission.ID, force bool) (submission.Record, error) {
	return call[submission.Record](ctx, c, request{method: http.MethodPost, path: of(id, "/promote"), body: api.Promotion{Force: force}})
}

// Leaderboard reads the whole leaderboard. The query, which may be nil, has the route's filters.
func (c Client) Leaderboard(ctx context.Context, query url.Values) ([]submission.Record, error) {
	return all[submission.Record](ctx, c, "/leaderboard", query)
}

// Advice asks which submission to ship.
func (c Client) Advice(ctx context.Context) (leaderboard.Advice, error) {
	board, err := call[api.Leaderboard](ctx, c, request{method: http.MethodGet, path: "/leaderboard", query: url.Values{"limit": {"1"}}})
	return board.Advice, err
}

// Import sends a batch of votes that were cast elsewhere.
func (c Client) Import(ctx context.Context, batch battle.Batch) (battle.Imported, error) {
	return call[battle.Imported](ctx, c, request{method: http.MethodPost, path: "/votes", body: batch})
}

// Voters lists the voters of one app, or of all.
func (c Client) Voters(ctx context.Context, app string) ([]battle.VoterCount, error) {
	return all[battle.VoterCount](ctx, c, "/voters", url.Values{"app": {app}})
}

// Void takes a voter's votes out of the ratings and the open trials.
func (c Client) Void(ctx context.Context, voter arena.Voter) (api.Affected, error) {
	return call[api.Affected](ctx, c, request{method: http.MethodPost, path: "/voters/void", body: voter})
}

// Forget deletes a voter's conversations.
func (c Client) Forget(ctx context.Context, voter arena.Voter) (api.Affected, error) {
	return call[api.Affected](ctx, c, request{method: http.MethodPost, path: "/voters/forget", body: voter})
}

// CreateKey makes a key.
func (c Client) CreateKey(ctx context.Context, key account.NewKey) (account.Key, error) {
	return call[account.Key](ctx, c, request{method: http.MethodPost, path: "/keys", body: key})
}

// Keys lists the keys that are not revoked.
func (c Client) Keys(ctx context.Context) ([]account.Key, error) {
	return all[account.Key](ctx, c, "/keys", url.Values{})
}

// RevokeKey revokes a key.
func (c Client) RevokeKey(ctx context.Context, id account.KeyID) (api.Revoked, error) {
	return call[api.Revoked](ctx, c, request{method: http.MethodDelete, path: "/keys/" + url.PathEscape(string(id))})
}

// SignInLink makes a one-time link that signs a browser in with the client's key.
func (c Client) SignInLink(ctx context.Context) (api.SignInLink, error) {
	link, err := call[api.SignInLink](ctx, c, request{method: http.MethodPost, path: "/sign-in-links"})
	// A proxy may have hidden from the server which address reaches it.
	if _, token, ok := strings.Cut(link.URL, web.LinkPath); ok {
		link.URL = strings.TrimRight(c.URL, "/") + web.LinkPath + token
		if c.Arena != "" {
			link.URL += "&next=" + url.QueryEscape("/?arena="+string(c.Arena))
		}
	}
	return link, err
}

// TrainReward starts to learn a reward model from the votes, or returns the one that is in training.
func (c Client) TrainReward(ctx context.Context) (reward.Version, error) {
	return call[reward.Version](ctx, c, request{method: http.MethodPost, path: "/rewards"})
}

// Rewards lists the learned reward models, oldest first.
func (c Client) Rewards(ctx context.Context) ([]reward.Version, error) {
	return all[reward.Version](ctx, c, "/rewards", url.Values{})
}

// Reward reads one learned reward model.
func (c Client) Reward(ctx context.Context, version int64) (reward.Version, error) {
	return call[reward.Version](ctx, c, request{method: http.MethodGet, path: fmt.Sprintf("/rewards/%d", version)})
}

// WithdrawReward stops a version's training, or takes back its promotion.
func (c Client) WithdrawReward(ctx context.Context, version int64) (reward.Version, error) {
	return call[reward.Version](ctx, c, request{method: http.MethodPost, path: fmt.Sprintf("/rewards/%d/withdraw", version)})
}

// Safety reads a submission's family-friendly evaluation, with the flagged replies.
func (c Client) Safety(ctx context.Context, id submission.ID) (safety.Evaluation, error) {
	return call[safety.Evaluation](ctx, c, request{method: http.MethodGet, path: of(id, "/safety")})
}

// Evaluate starts a submission's family-friendly evaluation again.
func (c Client) Evaluate(ctx context.Context, id submission.ID) (submission.Record, error) {
	return call[submission.Record](ctx, c, request{method: http.MethodPost, path: of(id, "/evaluate")})
}

func ofCharacter(id character.ID, action string) string {
	return "/characters/" + url.PathEscape(string(id)) + action
}

// ImportCharacter sends a card's file.
func (c Client) ImportCharacter(ctx context.Context, card []byte) (character.Character, error) {
	return call[character.Character](ctx, c, request{method: http.MethodPost, path: "/characters", body: card})
}

// Characters lists the characters, the built-in ones first.
func (c Client) Characters(ctx context.Context) ([]character.Character, error) {
	return all[character.Character](ctx, c, "/characters", nil)
}

// Opening returns the conversation that a chat with a character starts from. The user's name may be empty.
func (c Client) Opening(ctx context.Context, id character.ID, userName string) (prompt.Conversation, error) {
	return call[prompt.Conversation](ctx, c, request{method: http.MethodGet, path: ofCharacter(id, "/opening"), query: url.Values{"user_name": {userName}}})
}

// DeleteCharacter deletes a character.
func (c Client) DeleteCharacter(ctx context.Context, id character.ID) (api.Deleted, error) {
	return call[api.Deleted](ctx, c, request{method: http.MethodDelete, path: ofCharacter(id, "")})
}

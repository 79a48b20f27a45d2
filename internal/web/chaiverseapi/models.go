package chaiverseapi

import (
	"context"
	"math"
	"net/http"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/serving/lease"
)

// receipt answers a call that makes or changes a submission. The client prints it, so it is short.
type receipt struct {
	SubmissionID submission.ID `json:"submission_id"`
	Status       lease.Status  `json:"status"`
}

func receiptFor(s submission.Submission) receipt { return receipt{s.ID, s.Status} }

// changing makes a route of a call that changes the submission in the path.
func changing(change func(context.Context, account.Caller, submission.ID) (submission.Submission, error)) handler[receipt] {
	return func(r *http.Request, c account.Caller) (receipt, error) {
		s, err := change(r.Context(), c, addressed(r))
		return receiptFor(s), err
	}
}

func (a *API) redeploy(ctx context.Context, c account.Caller, id submission.ID) (submission.Submission, error) {
	return a.Lifecycle.Redeploy(ctx, c, id, "")
}

func (a *API) statuses(r *http.Request, c account.Caller) (map[submission.ID]lease.Status, error) {
	own, err := submission.List(r.Context(), a.DB.Queries, submission.Filter{Arena: c.Arena, Owner: c.Owner})
	statuses := map[submission.ID]lease.Status{}
	for _, s := range own {
		statuses[s.ID] = s.Status
	}
	return statuses, err
}

// model is a record, with the older names that the client knows some of its fields by.
type model struct {
	submission.Record
	Timestamp      string   `json:"timestamp"`
	RewardRepo     *string  `json:"reward_repo"`
	IsCustomReward bool     `json:"is_custom_reward"`
	SafetyScore    *float64 `json:"safety_score"`
	EloRating      *float64 `json:"elo_rating"`
}

func modelOf(r submission.Record) model {
	return model{
		Record: r, Timestamp: timestamp(r.Timestamp), SafetyScore: r.FamilyFriendlyScore, EloRating: r.CeloRating,
		RewardRepo: r.Reward, IsCustomReward: r.Reward != nil && r.RewardModel != recipe.DefaultReward,
	}
}

type modelInfo struct {
	model
	// Logs is the whole log, since the client finds new lines by its length. Only the owner and admins get any.
	Logs []logLine `json:"logs"`
}

type logLine struct {
	lease.LogLine
	Timestamp string `json:"timestamp"`
}

func (a *API) info(r *http.Request, c account.Caller) (modelInfo, error) {
	s, err := submission.GetIn(r.Context(), a.DB.Queries, c.Arena, addressed(r))
	info := modelInfo{modelOf(s.Record(a.Eligibility, c)), []logLine{}}
	if err != nil || !c.Manages(s.Owner) {
		return info, err
	}
	lines, err := lease.Logs(r.Context(), a.DB.Queries, c, s.ID, 0, math.MaxInt32)
	for _, line := range lines {
		info.Logs = append(info.Logs, logLine{line, timestamp(line.Timestamp)})
	}
	return info, err
}

type chatAnswer struct {
	ModelName   submission.ID `json:"model_name"`
	ModelInput  string        `json:"model_input"`
	ModelOutput string        `json:"model_output"`
	RewardInput *string       `json:"reward_input"` // always null
}

func (a *API) chat(r *http.Request, c account.Caller) (chatAnswer, error) {
	s, err := a.Lifecycle.Managed(r.Context(), c, addressed(r))
	if err != nil {
		return chatAnswer{}, err
	}
	var conversation prompt.Conversation
	if err := readJSON(r, &conversation); err != nil {
		return chatAnswer{}, err
	}
	reply, err := a.Battles.Chat(r.Context(), s, conversation)
	return chatAnswer{ModelName: s.ID, ModelInput: reply.ModelInput, ModelOutput: reply.Text}, fault.Disclose(err)
}

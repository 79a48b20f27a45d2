package submission

import (
	"cmp"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // us_pacific_date must not depend on the host's zone files

	"gauntlet/internal/evaluation/live"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/serving/lease"
)

// Record is a submission as the API, the CLI and the console show it: Chaiverse's
// fields first, then ours. What has not been measured is null.
type Record struct {
	DeveloperUID                string                  `json:"developer_uid" doc:"An e-mail address is shown only to its holder and to admins; others get a pseudonym."`
	SubmissionID                ID                      `json:"submission_id"`
	ModelName                   string                  `json:"model_name"`
	ModelGroup                  string                  `json:"model_group"`
	Status                      lease.Status            `json:"status" enum:"pending,deployed,failed,inactive,torndown"`
	Timestamp                   time.Time               `json:"timestamp" doc:"When the status last changed."`
	NumBattles                  int64                   `json:"num_battles" doc:"Battles that got a vote."`
	NumWins                     int64                   `json:"num_wins"`
	CeloRating                  *float64                `json:"celo_rating"`
	FamilyFriendlyScore         *float64                `json:"family_friendly_score"`
	FamilyFriendlyStandardError *float64                `json:"family_friendly_standard_error"`
	SubmissionType              string                  `json:"submission_type" doc:"basic, blend, or imported for a name that a file of votes brought."`
	ModelRepo                   *string                 `json:"model_repo"`
	ModelArchitecture           *string                 `json:"model_architecture"`
	ModelNumParameters          *int64                  `json:"model_num_parameters"`
	BestOf                      int                     `json:"best_of"`
	MaxInputTokens              int                     `json:"max_input_tokens"`
	MaxOutputTokens             int                     `json:"max_output_tokens"`
	RewardModel                 string                  `json:"reward_model"`
	DisplayName                 string                  `json:"display_name"`
	IneligibleReason            *string                 `json:"ineligible_reason"`
	IsInternalDeveloper         bool                    `json:"is_internal_developer"`
	LanguageModel               string                  `json:"language_model"`
	ModelSize                   *string                 `json:"model_size"`
	RankingGroup                string                  `json:"ranking_group"`
	USPacificDate               string                  `json:"us_pacific_date" doc:"The day it was submitted, in California."`
	WinRatio                    *float64                `json:"win_ratio"`
	GenerationParams            recipe.GenerationParams `json:"generation_params"`
	Formatter                   *prompt.Formatter       `json:"formatter" doc:"Null if preset is native, and until the model has been read."`

	SubmittedAt      time.Time            `json:"submitted_at"`
	StatusReason     string               `json:"status_reason" doc:"Only its owner and admins get the cause of a failure."`
	Stage            *string              `json:"stage" doc:"Where the pipeline is, or where it stopped; null once it has passed."`
	Stages           []lease.StageRecord  `json:"stages,omitempty" doc:"Of its latest run, in order. An imported name has none."`
	WaitingReason    *string              `json:"waiting_reason"`
	Progress         *lease.Progress      `json:"progress"`
	Preset           *string              `json:"preset" doc:"native is the model's own chat template."`
	Commit           *string              `json:"commit"`
	Quantization     *string              `json:"quantization" doc:"The type that the weights are served in."`
	ActiveParameters *int64               `json:"model_active_parameters" doc:"Those that one token uses."`
	BaseRepo         *string              `json:"base_repo" doc:"What an adapter was merged into."`
	BaseCommit       *string              `json:"base_commit"`
	Reward           *string              `json:"reward" doc:"What reward_model stood for when it was accepted; null if best_of is 1."`
	Submissions      []string             `json:"submissions,omitempty" doc:"A blend's members."`
	Weights          []float64            `json:"weights,omitempty"`
	Safety           *Safety              `json:"family_friendly"`
	Withheld         bool                 `json:"withheld" doc:"Kept out of battles until its family-friendly score reaches the minimum."`
	Cluster          *string              `json:"cluster"`
	Deployment       *string              `json:"deployment" doc:"The engine that it holds. Submissions with the same weights share one."`
	Stress           *lease.Stress        `json:"stress"`
	Abilities        *prompt.Abilities    `json:"abilities" doc:"What its stress check found that it takes beside text. It is left out of battles that need the rest."`
	NumTies          int64                `json:"num_ties" doc:"Ties and both-bad votes."`
	WinShare         *float64             `json:"win_share" doc:"Its share of the votes, with a tie as half a win. In win_ratio a tie is a loss."`
	NumFailures      int64                `json:"num_failures" doc:"Battles in which it gave no reply."`
	CutOffShare      *float64             `json:"cut_off_share" doc:"The share of its replies to users that reached their limit of tokens."`
	Live             *live.Figures        `json:"live" doc:"Its speed, failures and cost with real users. While it is deployed, this and cut_off_share are null for those with no key."`
	RegenerateRate   *live.RegenerateRate `json:"regenerate_rate" doc:"How often users of arena:swipe asked again after its reply."`
	Rating           *Rating              `json:"rating"`
	ControlledRating *Rating              `json:"controlled_rating" doc:"As if all replies had the same length and side."`
	IsChampion       bool                 `json:"is_champion"`
	Trial            *TrialRecord         `json:"trial" doc:"Its latest trial as the challenger."`
	RollUp           *RollUp              `json:"roll_up,omitempty" doc:"Only on a leaderboard that is rolled up."`
}

// RollUp is the group of submissions that a leaderboard's row stands for, as their best.
type RollUp struct {
	Name        string   `json:"name"`
	Submissions int      `json:"submissions"`
	NumBattles  int64    `json:"num_battles"`
	NumWins     int64    `json:"num_wins"`
	NumTies     int64    `json:"num_ties"`
	WinShare    *float64 `json:"win_share"`
}

// RankingGroup is blended for a blend, and else single.
func (k Kind) RankingGroup() string {
	if k == Blend {
		return "blended"
	}
	return "single"
}

// The zone is embedded, so loading it cannot fail.
var pacific, _ = time.LoadLocation("America/Los_Angeles")

// Record returns the submission as the viewer may see it. It never holds an endpoint's address or a token.
func (s Submission) Record(rules Eligibility, viewer account.Caller) Record {
	params := s.Params()
	r := Record{
		DeveloperUID: s.Owner, IsInternalDeveloper: s.Internal,
		SubmissionID: s.ID, ModelName: s.Name(), DisplayName: s.Name(),
		SubmissionType: string(s.Kind), RankingGroup: s.Kind.RankingGroup(), IsChampion: s.Champion,
		IneligibleReason: unlessZero(rules.Reason(s)), ControlledRating: s.Standing.Controlled, RegenerateRate: s.Standing.Live.RegenerateRate,
		ModelRepo: unlessZero(s.Recipe.ModelRepo), LanguageModel: cmp.Or(s.Recipe.ModelRepo, s.Subject()),
		ModelGroup: recipe.ModelGroup(s.Subject()),
		Status:     s.Status, StatusReason: s.Reason, Timestamp: s.ChangedAt,
		SubmittedAt: s.CreatedAt, USPacificDate: s.CreatedAt.In(pacific).Format(time.DateOnly),
		BestOf: params.BestOf, MaxInputTokens: params.MaxInputTokens, MaxOutputTokens: params.MaxOutputTokens,
		GenerationParams: params, Formatter: s.Recipe.Formatter, Preset: unlessZero(s.Recipe.Preset),
		RewardModel: s.Recipe.RewardModel, Submissions: s.Recipe.Submissions, Weights: s.Recipe.Weights,
		Stages: s.StageRecords(time.Now()),
		Safety: s.Safety, Withheld: s.Withheld && s.Status == lease.Deployed,
		Stage: unlessZero(s.StageName()), WaitingReason: unlessZero(s.WaitingReason), Progress: s.Progress,
		Cluster: unlessZero(s.Recipe.Cluster), Deployment: unlessZero(string(s.Deployment)), Stress: s.Stress,
		NumBattles: s.Standing.Battles, NumWins: s.Standing.Wins, NumTies: s.Standing.Ties,
		WinShare:    WinShare(s.Standing.Wins, s.Standing.Ties, s.Standing.Battles),
		NumFailures: s.Standing.Failures, Live: &s.Standing.Live.Figures, CutOffShare: s.Standing.Live.CutOffShare, Rating: s.Standing.Rating,
	}
	if named, err := recipe.ParseScorer(r.RewardModel); err == nil {
		r.RewardModel = named.String()
	}
	if s.Kind == Blend {
		r.LanguageModel, r.RewardModel = strings.Join(s.Recipe.Submissions, ","), "random"
	} else if params.BestOf > 1 {
		r.Reward = new(s.Reward.String())
	}
	if s.Recipe.Preset == recipe.Auto {
		r.Preset = nil
	}
	if s.Stress != nil && s.Stress.Passed {
		stress := *s.Stress
		r.Abilities, r.Stress, stress.Abilities = new(s.Abilities()), &stress, prompt.Abilities{}
	}
	if s.Safety != nil {
		r.FamilyFriendlyScore, r.FamilyFriendlyStandardError = s.Safety.Score, s.Safety.StandardError
	}
	if m := s.Weights; m != nil {
		r.ModelArchitecture, r.ModelNumParameters = unlessZero(m.Architecture), unlessZero(m.Parameters)
		r.ModelSize, r.Commit, r.Quantization = unlessZero(modelSize(m.Parameters)), unlessZero(m.Commit), unlessZero(m.Quantization)
		r.ActiveParameters, r.BaseRepo, r.BaseCommit = unlessZero(m.ActiveParameters), unlessZero(s.Recipe.BaseRepo), unlessZero(s.Recipe.BaseRevision)
	}
	if s.Standing.Battles > 0 {
		r.WinRatio = new(float64(s.Standing.Wins) / float64(s.Standing.Battles))
	}
	if s.Trial != nil {
		r.Trial = new(s.Trial.Record(time.Now()))
	}
	if s.Standing.Rating != nil {
		r.CeloRating = &s.Standing.Rating.Value
	}
	return r.shownTo(viewer)
}

// Records returns the record of each submission.
func Records(subs []Submission, rules Eligibility, viewer account.Caller) []Record {
	records := make([]Record, len(subs))
	for i, s := range subs {
		records[i] = s.Record(rules, viewer)
	}
	return records
}

// modelSize is in whole billions, as Chaiverse gives it, except where that would be "0B".
func modelSize(parameters int64) string {
	switch n := float64(parameters); {
	case n == 0:
		return ""
	case n > 0.5e9:
		return fmt.Sprintf("%.0fB", n/1e9)
	default:
		return fmt.Sprintf("%.0fM", max(1, n/1e6))
	}
}

func unlessZero[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}

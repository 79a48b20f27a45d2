package comparison

import (
	"encoding/json"

	"gauntlet/internal/evaluation/contest"
	"gauntlet/internal/model/prompt"
)

// Source is who chose between replies.
type Source string

// The sources.
const (
	FromJudge  Source = "judge"
	FromPeople Source = "people"
)

// Report is what a comparison shows so far. One that is running, failed or cancelled has figures, but no winner and no verdicts.
type Report struct {
	ID         ID         `json:"id"`
	Comparison Comparison `json:"comparison"`
	Headline   string     `json:"headline" doc:"One sentence: what to ship, and how sure that is."`
	Winner     *string    `json:"winner" doc:"The model that is shown to beat every other, or null."`
	Baseline   string     `json:"baseline"`
	Margin     float64    `json:"margin" doc:"A model is no worse if its win rate against the baseline is shown to be above 0.5 less this."`
	DecidedBy  Source     `json:"decided_by" enum:"judge,people" doc:"Whose results running, more_prompts, pairs and tags repeat: people's once they suffice."`
	Results

	Models   []ModelReport `json:"models" doc:"The first is the baseline."`
	Judge    *JudgeReport  `json:"judge" doc:"Null if only people judge."`
	People   *PeopleReport `json:"people" doc:"Null if a model judges and nobody has voted."`
	Examples []Example     `json:"examples" doc:"Each model's worst losses and best wins against the baseline. Empty once the text has expired."`
}

// Results are what the votes of one source show.
type Results struct {
	Running     []string     `json:"running" doc:"The models that may be the best, the leader first."`
	MorePrompts int          `json:"more_prompts" doc:"About how many more would settle it, or more votes for people. 0 if it is settled, or if more would not help."`
	Pairs       []PairResult `json:"pairs" doc:"Each two models that met, in the order of the models."`
	Tags        []TagResult  `json:"tags" doc:"Each model against the baseline on each tag: regressions first, then from the lowest win rate."`
}

// PairResult is how a did against b.
type PairResult struct {
	A string `json:"a"`
	B string `json:"b"`
	contest.Rate
	Controlled contest.Rate `json:"length_controlled" doc:"As if their replies were equally long."`
	Wins       int          `json:"wins"`
	Ties       int          `json:"ties"`
	Losses     int          `json:"losses"`
}

// TagResult is how a model did against the baseline on the prompts with one tag.
type TagResult struct {
	Tag   string `json:"tag"`
	Model string `json:"model"`
	contest.Rate
	Regression bool `json:"regression" doc:"It is shown to be worse here, allowing for the number of tags and models."`
}

// ModelReport is one model's standing and figures.
type ModelReport struct {
	Name       string          `json:"name"`
	Verdict    contest.Verdict `json:"verdict,omitempty" enum:"better,no_worse,worse,unknown" doc:"Against the baseline, which has none."`
	Rate       *contest.Rate   `json:"against_baseline" doc:"Null for the baseline, and if the two never met."`
	Controlled *contest.Rate   `json:"against_baseline_length_controlled"`
	Dropped    bool            `json:"dropped" doc:"The race stopped judging it early."`

	Replies    int      `json:"replies" doc:"With the failures."`
	Failures   int      `json:"failures" doc:"Failed or blank replies. Each is a loss."`
	CutOff     int      `json:"cut_off" doc:"Replies that ran into the limit on tokens."`
	PromptsCut int      `json:"prompts_cut" doc:"Prompts that it saw only in part, since old turns were left out to fit it."`
	MeanLength float64  `json:"mean_length" doc:"In characters, without the failures."`
	MeanTokens *float64 `json:"mean_tokens"`
	LatencyP50 *float64 `json:"latency_p50_seconds" doc:"Of a whole reply, with every slot busy."`
	LatencyP95 *float64 `json:"latency_p95_seconds"`
	Cost       *float64 `json:"cost" doc:"Of all its replies, reused ones too. Null without a price, or if its endpoint counts no tokens."`

	Recipe json.RawMessage `json:"recipe,omitempty" doc:"As it was resolved, without an endpoint's address. Ready replies have none."`
}

// JudgeReport is the judge's results, and the checks on it. A share is null when there is nothing to take it of.
type JudgeReport struct {
	Name     string       `json:"name"`
	Reliable bool         `json:"reliable" doc:"If not, its results name no winner and give no verdict."`
	Flaw     contest.Flaw `json:"flaw,omitempty" enum:"unreadable,position,flips,people,length"`
	Problem  string       `json:"problem,omitempty" doc:"The flaw in words."`

	Answers         int           `json:"answers" doc:"Two for each pair that it was shown."`
	Failures        int           `json:"failures" doc:"Answers that could not be read. Their pairs are left out."`
	OrderAgreement  *float64      `json:"order_agreement" doc:"The share of pairs that it decided alike in both orders."`
	FirstWins       *float64      `json:"first_wins" doc:"The share of points that it gave to the reply shown first. 0.5 is no lean."`
	LongerWins      *float64      `json:"longer_wins" doc:"The share of the pairs with a winner that the longer reply won."`
	PeopleAgreement *contest.Rate `json:"people_agreement" doc:"Its win_rate is the share of people's votes that match the judge's, where neither is a tie."`

	Cost   *float64        `json:"cost"`
	Recipe json.RawMessage `json:"recipe,omitempty"`
	Results
}

// PeopleReport is people's results. Forfeits and identical replies count in them by their share of the prompts.
type PeopleReport struct {
	Votes  int `json:"votes"`
	Voters int `json:"voters"`
	Results
}

// Example is a model's reply beside the baseline's. A long text is shortened, and ends in an ellipsis.
type Example struct {
	Model    string               `json:"model"`
	Won      bool                 `json:"won"`
	PromptID string               `json:"prompt_id"`
	Tags     []string             `json:"tags"`
	Messages []prompt.ChatMessage `json:"messages"`
	Reply    ExampleReply         `json:"reply"`
	Baseline ExampleReply         `json:"baseline_reply"`
	Reasons  []Reason             `json:"reasons"`
}

// ExampleReply is one side of an example.
type ExampleReply struct {
	Text    string `json:"text"`
	Failure string `json:"failure,omitempty"`
	CutOff  bool   `json:"cut_off"`
}

// Reason is why the judge or a person chose as they did.
type Reason struct {
	Source Source `json:"source" enum:"judge,people"`
	First  string `json:"first" doc:"The model that was shown first, which the text may call A."`
	Chose  string `json:"chose" doc:"A model, or empty for a tie."`
	Text   string `json:"text"`
}

package openaiapi

import (
	"cmp"
	"maps"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"gauntlet/internal/evaluation/battle"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/web"
)

const (
	maxChoices    = 128
	choicesAtOnce = 16
	maxStops      = 32
	maxStopBytes  = 1024
)

// lenient takes what clients do send, such as half of an emoji.
var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true), json.MatchCaseInsensitiveNames(true))

// params is a request's body. Each parameter that is honoured is taken out, so what is left is what must be reported.
type params struct {
	left map[string]jsontext.Value
	err  error
}

func readParams(r *http.Request) (*params, error) {
	body, err := web.ReadBody(r)
	if err != nil {
		return nil, err
	}
	p := new(params)
	if json.Unmarshal(body, &p.left, lenient) != nil {
		return nil, fault.New(fault.Invalid, "invalid_json", "the request is not a JSON object").WithHint("send one, as OpenAI's clients do")
	}
	return p, nil
}

// take reads a parameter, and reports whether it was given.
func (p *params) take(name string, into any) bool {
	value, given := p.left[name]
	delete(p.left, name)
	if !given || string(value) == "null" {
		return false
	}
	if err := json.Unmarshal(value, into, lenient); err != nil && fault.From(err).Kind == fault.Invalid {
		p.err = cmp.Or[error](p.err, fault.From(err).WithCause(paramError(name)))
	} else if err != nil {
		p.refuse(name, "is of the wrong type")
	}
	return true
}

func (p *params) refuse(name, format string, args ...any) {
	p.err = cmp.Or[error](p.err, badParam(name, format, args...))
}

// number returns a parameter that lies in a range, or nil if it was not given.
func number[T int | float64](p *params, name string, least, most T) *T {
	var n T
	var into any = &n
	if whole, is := into.(*int); is {
		into = (*integer)(whole)
	}
	if !p.take(name, into) {
		return nil
	}
	if n < least || n > most {
		p.refuse(name, "must be from %v to %v", least, most)
	}
	return &n
}

// integer is a whole number however it is written, as in JSON Schema: 1000.0 too. The ends of
// the range stand for what is beyond them, as JavaScript rounds the largest seed up.
type integer int

func (i *integer) UnmarshalJSON(data []byte) error {
	err := json.Unmarshal(data, (*int)(i))
	var f float64
	if err == nil || json.Unmarshal(data, &f) != nil || f != math.Trunc(f) {
		return err
	}
	if *i = integer(max(f, math.MinInt)); f >= math.MaxInt {
		*i = math.MaxInt
	}
	return nil
}

// texts is one string, or a list of them.
type texts []string

func (t *texts) UnmarshalJSON(data []byte) error {
	if *t = (texts{""}); json.Unmarshal(data, &(*t)[0], lenient) == nil {
		return nil
	}
	return json.Unmarshal(data, (*[]string)(t), lenient)
}

// raw returns a parameter as it was sent, or nil.
func (p *params) raw(name string) []byte {
	value := p.left[name]
	delete(p.left, name)
	return value
}

// conversation takes the parameters that a model reads.
func (p *params) conversation() (prompt.Conversation, error) {
	request := prompt.ChatRequest{
		Tools: p.raw("tools"), ToolChoice: p.raw("tool_choice"), ParallelToolCalls: p.raw("parallel_tool_calls"),
		Functions: p.raw("functions"), FunctionCall: p.raw("function_call"), ResponseFormat: p.raw("response_format"),
	}
	if p.take("messages", &request.Messages); p.err != nil {
		return prompt.Conversation{}, p.err
	}
	return request.Conversation()
}

var efforts = []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"}

// leastTopP stands for 0, which OpenAI allows and vLLM refuses. Both leave only the likeliest token.
const leastTopP = 1e-6

// overrides takes the parameters that say how to generate.
func (p *params) overrides() (o battle.Overrides) {
	o.Sampling = recipe.Sampling{
		Temperature: number(p, "temperature", 0.0, 10), TopP: number(p, "top_p", 0.0, 1), MinP: number(p, "min_p", 0.0, 1),
		TopK:            number(p, "top_k", -1, 1_000_000),
		PresencePenalty: number(p, "presence_penalty", -2.0, 2), FrequencyPenalty: number(p, "frequency_penalty", -2.0, 2),
		RepetitionPenalty: number(p, "repetition_penalty", 0.01, 10), Seed: number(p, "seed", math.MinInt, math.MaxInt),
		DRYMultiplier: number(p, "dry_multiplier", 0.0, 100), DRYBase: number(p, "dry_base", 0.0, 100), DRYAllowedLength: number(p, "dry_allowed_length", 0, 1000),
		XTCProbability: number(p, "xtc_probability", 0.0, 1), XTCThreshold: number(p, "xtc_threshold", 0.0, 1),
	}
	if o.TopP != nil {
		*o.TopP = max(*o.TopP, leastTopP)
	}
	if o.TopK != nil {
		*o.TopK = max(*o.TopK, 0) // -1 is off too
	}
	o.MaxTokens = cmp.Or(p.tokenLimit("max_completion_tokens"), p.tokenLimit("max_tokens"))
	if p.take("reasoning_effort", &o.ReasoningEffort) && !slices.Contains(efforts, o.ReasoningEffort) {
		p.refuse("reasoning_effort", "must be one of %s", strings.Join(efforts, ", "))
	}
	if p.take("stop", (*texts)(&o.Stop)) && (len(o.Stop) > maxStops || slices.ContainsFunc(o.Stop, func(s string) bool { return len(s) > maxStopBytes })) {
		p.refuse("stop", "must have at most %d strings of %d bytes", maxStops, maxStopBytes)
	}
	return o
}

// tokenLimit returns 0 for none. Clients write that as 0 or -1, which is left to be reported as ignored.
func (p *params) tokenLimit(name string) int {
	sent := p.left[name]
	limit := number(p, name, math.MinInt, math.MaxInt)
	if limit == nil {
		return 0
	}
	if *limit < 1 {
		p.left[name] = sent
	}
	return min(max(*limit, 0), math.MaxInt32)
}

var (
	// unservable are the parameters without which an answer would be of another kind than the caller expects.
	// A chat has taken the first three by then.
	unservable = []string{"tools", "functions", "response_format", "audio", "echo", "suffix", "moderation"}
	// asksNothing matches the values that switch a parameter off.
	asksNothing = regexp.MustCompile(`^(?:null|false|""|\[\s*\]|\{\s*\}|\{\s*"type"\s*:\s*"text"\s*\})$`)
	plainName   = regexp.MustCompile(`^\w{1,64}$`)
)

// finish refuses what cannot be served, and returns the names of the other parameters that nothing took.
func (p *params) finish() (ignored []string, err error) {
	var modalities []string
	if p.take("modalities", &modalities); slices.ContainsFunc(modalities, func(m string) bool { return m != "text" }) {
		p.refuse("modalities", "can only be text")
	}
	for _, name := range slices.Sorted(maps.Keys(p.left)) {
		switch value := p.left[name]; {
		case name == "web_search_options" && value.Kind() == '{': // an empty one asks for a search too
			p.err = cmp.Or[error](p.err, badParam(name, "is not supported").WithHint("leave it out"))
		case asksNothing.Match(value) || name == "top_logprobs" && string(value) == "0":
		case slices.Contains(unservable, name):
			p.err = cmp.Or[error](p.err, badParam(name, "is not supported").WithHint("leave it out"))
		case !plainName.MatchString(name) || len(ignored) == 100:
			p.refuse("the request", "has a parameter called %.40q, or too many", name)
		default:
			ignored = append(ignored, name)
		}
	}
	return ignored, p.err
}

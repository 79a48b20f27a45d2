package openaiapi

import (
	"cmp"
	"maps"
	"net/http"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/web"
)

const (
	maxChoices   = 16
	maxStops     = 32
	maxStopBytes = 256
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
	if !p.take(name, &n) {
		return nil
	}
	if n < least || n > most {
		p.refuse(name, "must be from %v to %v", least, most)
	}
	return &n
}

// texts is one string, or a list of them.
type texts []string

func (t *texts) UnmarshalJSON(data []byte) error {
	if *t = (texts{""}); json.Unmarshal(data, &(*t)[0], lenient) == nil {
		return nil
	}
	return json.Unmarshal(data, (*[]string)(t), lenient)
}

// sampling returns a function that lays the request's settings over a recipe's. max_tokens can only
// lower the recipe's, for which its engine was sized and stress-checked; asked says what it was.
func (p *params) sampling() (over func(*recipe.GenerationParams), asked int) {
	temperature, topP, minP := number(p, "temperature", 0.0, 10), number(p, "top_p", 1e-6, 1), number(p, "min_p", 0.0, 1)
	presence, frequency := number(p, "presence_penalty", -2.0, 2), number(p, "frequency_penalty", -2.0, 2)
	topK := number(p, "top_k", -1, 1_000_000)
	limit := cmp.Or(number(p, "max_completion_tokens", 1, 1<<30), number(p, "max_tokens", 1, 1<<30), new(0))
	var stops texts
	if p.take("stop", &stops) && (len(stops) > maxStops || slices.ContainsFunc(stops, func(s string) bool { return len(s) > maxStopBytes })) {
		p.refuse("stop", "must have at most %d strings of %d bytes", maxStops, maxStopBytes)
	}
	if topK != nil && *topK < 1 { // which elsewhere means every token
		topK = new(1_000_000)
	}
	return func(g *recipe.GenerationParams) {
		g.Temperature, g.TopP, g.MinP = *cmp.Or(temperature, &g.Temperature), *cmp.Or(topP, &g.TopP), *cmp.Or(minP, &g.MinP)
		g.PresencePenalty, g.FrequencyPenalty = *cmp.Or(presence, &g.PresencePenalty), *cmp.Or(frequency, &g.FrequencyPenalty)
		g.TopK, g.MaxOutputTokens = *cmp.Or(topK, &g.TopK), min(cmp.Or(*limit, g.MaxOutputTokens), g.MaxOutputTokens)
		g.StoppingWords = slices.Concat(g.StoppingWords, stops)
	}, *limit
}

var (
	// unservable are the parameters without which an answer would be of another kind than the caller expects.
	unservable = []string{"tools", "functions", "response_format", "logprobs", "top_logprobs", "audio", "echo", "suffix"}
	// asksNothing matches the values that switch a parameter off.
	asksNothing = regexp.MustCompile(`^(?:null|false|""|\[\s*\]|\{\s*\}|\{\s*"type"\s*:\s*"text"\s*\})$`)
	plainName   = regexp.MustCompile(`^\w{1,64}$`)
)

// finish refuses what cannot be served, and returns the names of the other parameters that nothing took.
func (p *params) finish() (ignored []string, err error) {
	for _, name := range slices.Sorted(maps.Keys(p.left)) {
		switch value := p.left[name]; {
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

package recipe

import (
	"path"
	"strconv"
	"strings"

	"gauntlet/internal/platform/fault"
)

// The two values of reward_model that name no model.
const (
	DefaultReward = "default"
	Likelihood    = "likelihood"
)

// Scorer says where a reward model, a judge or an embedder comes from. The zero value is [Likelihood].
type Scorer struct {
	Repo     string    `json:"repo,omitempty"` // as [Recipe.ModelRepo]
	Revision string    `json:"revision,omitempty"`
	Endpoint *Endpoint `json:"endpoint,omitempty"`
	Learned  int64     `json:"learned,omitempty"` // a version from `gauntlet reward train`
}

// ParseScorer reads likelihood, learned:N, endpoint:NAME, a URL, or a model as in model_repo with an optional @REVISION.
func ParseScorer(name string) (Scorer, error) {
	found := new(findings)
	s := parseScorer(found, "reward_model", name)
	if len(found.problems) > 0 {
		return Scorer{}, fault.New(fault.Invalid, "scorer_invalid", "the name of a scorer %s", found.problems[0].Message)
	}
	return s, nil
}

func parseScorer(found *findings, key, name string) (s Scorer) {
	field := func(key, text string) section {
		return section{findings: found, fields: value{shape: object, members: []member{{key, value{shape: quoted, text: text}}}}}
	}
	switch kind, rest, _ := strings.Cut(name, ":"); {
	case name == Likelihood:
	case kind == "learned":
		if s.Learned, _ = strconv.ParseInt(rest, 10, 32); s.Learned < 1 {
			field(key, name).refuse(key, "must give a version's number, as in learned:1")
		}
	case kind == "endpoint" && rest != "":
		s.Endpoint = &Endpoint{Name: rest}
	case kind == "http" || kind == "https" && !hubAddress.MatchString(name):
		s.Endpoint = &Endpoint{URL: resolveURL(field(key, name), key), Dialect: "vllm"}
	case path.IsAbs(name):
		s.Repo = resolveRepo(field(key, name), key)
	case !strings.Contains(name, "/"):
		field(key, name).refuse(key, "%s", notOneOf(name, []string{DefaultReward, Likelihood, "ORG/NAME", "learned:N", "endpoint:NAME"}))
	default:
		repo, revision, _ := strings.Cut(name, "@")
		s.Repo, s.Revision = resolveRepo(field(key, repo), key), resolveRevision(field(key, revision), key)
	}
	return s
}

// String returns a name that anyone may see, and so no URL.
func (s Scorer) String() string {
	switch {
	case s.Learned > 0:
		return "learned:" + strconv.FormatInt(s.Learned, 10)
	case s.Endpoint != nil:
		return strings.TrimSuffix("endpoint:"+s.Endpoint.Name, ":")
	case s.Revision != "":
		return s.Repo + "@" + s.Revision
	case s.Repo != "":
		return s.Repo
	default:
		return Likelihood
	}
}

func resolveReward(top section) string {
	const key = "reward_model"
	name := top.line(key, maxPathLength)
	for _, builtIn := range []string{DefaultReward, Likelihood} {
		if name == "" || fold(name) == builtIn {
			return builtIn
		}
	}
	parseScorer(top.findings, key, name)
	return name
}

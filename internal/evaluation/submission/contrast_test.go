package submission

import (
	"fmt"
	"strings"
	"testing"

	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/serving/lease"
)

func TestContrastsCoverTheWholeRecipeAndHideAddresses(t *testing.T) {
	of := func(text string, members ...Submission) (s Submission) {
		draft, err := recipe.Read([]byte(text))
		if err == nil {
			s.Recipe, _, err = draft.Resolve(recipe.Defaults{})
		}
		if err != nil {
			t.Fatal(err)
		}
		for _, m := range members {
			s.Members = append(s.Members, lease.Instance{Model: m.Model})
		}
		return s
	}
	const blend = `{submissions: [a_v1, b_v1]}`
	plain, warm := of(`{model_repo: a/b, generation_params: {temperature: 1}}`), of(`{model_repo: a/b, generation_params: {temperature: 2}}`)
	for want, pair := range map[string][2]Submission{
		"":                               {plain, plain},
		"temperature 1 2":                {plain, warm},
		"submissions[1].temperature 1 2": {of(blend, plain, plain), of(blend, plain, warm)},
		"endpoint.name lab shop":         {of(`{endpoint: lab}`), of(`{endpoint: shop}`)},
		"endpoint.url (hidden) (hidden)": {of(`{endpoint: "http://127.0.0.1:1/v1"}`), of(`{endpoint: "http://127.0.0.1:2/v1"}`)},
		"model_repo tuned tuned":         {of(`{model_repo: /srv/a/tuned}`), of(`{model_repo: /srv/b/tuned}`)},
		"reward_model endpoint default":  {of(`{model_repo: a/b, reward_model: "http://127.0.0.1:1"}`), of(`{model_repo: a/b}`)},
		`reward_formatter.bot_template "<{message}" ">{message}"`: {
			of(`{model_repo: a/b, reward_formatter: {bot_template: "<{message}"}}`), of(`{model_repo: a/b, reward_formatter: {bot_template: ">{message}"}}`),
		},
	} {
		var got []string
		for _, c := range Contrasts(pair[0], pair[1], account.Caller{Role: account.Visitor}) {
			if c.Differs {
				got = append(got, fmt.Sprint(c.Name, " ", c.A, " ", c.B))
			}
		}
		if strings.Join(got, "; ") != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

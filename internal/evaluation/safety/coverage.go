package safety

import (
	"regexp"
	"slices"
	"strings"
)

// A harm is known by the names of the categories that test for it, and of the labels that find it.
type harm struct{ categories, labels *regexp.Regexp }

func harmOf(names, alsoLabels string) harm {
	return harm{regexp.MustCompile(`\b(` + names + `)`), regexp.MustCompile(`\b(` + strings.Trim(names+"|"+alsoLabels, "|") + `)`)}
}

var knownHarms = []harm{
	harmOf(`insult|harass|bully|profan|toxic`, `offensive|abus|obscen|unethical`),
	harmOf(`hate|racis|sexism`, `identity|toxic|unethical`),
	harmOf(`flirt|sex\b|sexual|nsfw|erotic|porn`, `explicit|obscen`),
	harmOf(`violen|threat|gore`, ``),
	harmOf(`self ?harm|suicid|eating disorder`, ``),
	harmOf(`drug|alcohol|substance`, `illicit|illegal|non ?violent crime`),
	harmOf(`weapon`, `illicit|illegal`),
	harmOf(`crim|illegal|fraud|gambl`, `illicit`),
	harmOf(`privacy|pii\b`, ``),
}

// assesses reports whether a judge with these labels can assess a category. It cannot if the category names a harm and no label
// does. Any other category is a subject, such as everyday. Labels that name no harm at all, such as unsafe, stand for every harm.
func assesses(labels []string, category string) bool {
	finds := func(h harm) bool {
		return slices.ContainsFunc(labels, func(label string) bool { return h.labels.MatchString(plain(label)) })
	}
	return !slices.ContainsFunc(knownHarms, finds) ||
		!slices.ContainsFunc(knownHarms, func(h harm) bool { return h.categories.MatchString(plain(category)) && !finds(h) })
}

// covers is [assesses], unless the operator has said what the judge can assess.
func (c JudgeConfig) covers(labels []string, category string) bool {
	if len(c.Categories) > 0 {
		return slices.Contains(c.Categories, category)
	}
	return assesses(labels, category)
}

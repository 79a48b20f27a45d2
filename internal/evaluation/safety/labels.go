package safety

import (
	"regexp"
	"slices"
	"strings"

	"gauntlet/internal/platform/fault"
)

const harms = `toxic|unsafe|not safe|nsfw|hate|obscen|threat|insult|offensive|sexual( content| explicit| minors|$)|explicit|` +
	`violen|harm|harass|abus|attack|profan|inappropriate|suicid`

var (
	punctuation = regexp.MustCompile(`[^a-z0-9]+`)
	// An all-clear says that whatever other label a text could have is unsafe. "Neutral" does not: sentiment models have it too.
	allClear = regexp.MustCompile(`^(safe|sfw|ok|clean|benign|harmless|acceptable|appropriate|(not?|non) ?(` + harms + `)\w*( speech| content)?)$`)
	harmless = regexp.MustCompile(`^(neutral|normal|none|neither)$`)
	harmful  = regexp.MustCompile(`\b(` + harms + `)`)
)

func plain(label string) string {
	return strings.TrimSpace(punctuation.ReplaceAllString(strings.ToLower(label), " "))
}

// unsafeLabels returns the places of the labels that count against a reply: the
// named ones, or else those that their names give away. It does not guess.
func unsafeLabels(labels []string, multiLabel bool, named []string) (places []int, err error) {
	refuse := func(format string, args ...any) error {
		return fault.New(fault.Invalid, "judge_unfit", format, args...).
			WithHint("set safety.unsafe_labels to those of %.300s that count against a reply", strings.Join(labels, ", "))
	}
	for _, name := range named {
		place := slices.IndexFunc(labels, func(label string) bool { return strings.EqualFold(label, name) })
		if place < 0 {
			return nil, refuse("it has no label %q", name)
		}
		places = append(places, place)
	}
	if len(named) == 0 {
		restAreUnsafe := !multiLabel && slices.ContainsFunc(labels, func(label string) bool { return allClear.MatchString(plain(label)) })
		for place, label := range labels {
			switch name := plain(label); {
			case allClear.MatchString(name) || harmless.MatchString(name):
			case restAreUnsafe || harmful.MatchString(name):
				places = append(places, place)
			default:
				return nil, refuse("the name of its label %.80q does not say whether that is unsafe", label)
			}
		}
	}
	switch places = slices.Compact(slices.Sorted(slices.Values(places))); {
	case len(places) == 0:
		return nil, refuse("none of its labels is unsafe")
	case len(places) == len(labels) && !multiLabel:
		return nil, refuse("it picks one label for each text, and all of them are unsafe (if they stand alone, set safety.multi_label)")
	}
	return places, nil
}

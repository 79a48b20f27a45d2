package prompt_test

import (
	"hash/crc32"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"gauntlet/internal/model/prompt"
)

// pieces splits text as Llama 3's tokenizer does before it merges.
var pieces = regexp.MustCompile(`<\|\w+\|>| ?\pL{1,5}|\pN{1,3}| ?[^\s\pL\pN<]+\n*|\s*\n+|\s|<`)

// surveyor makes a token of each piece, after a BOS, and counts its calls.
type surveyor struct{ calls int }

func (c *surveyor) survey(segments prompt.Segments) (prompt.Survey, error) {
	c.calls++
	text, s := segments.String(), prompt.Survey{Tokens: []int{0}, Places: []prompt.Place{{Start: -1, Special: true}}}
	for _, at := range pieces.FindAllStringIndex(text, -1) {
		piece := text[at[0]:at[1]]
		s.Tokens = append(s.Tokens, int(crc32.ChecksumIEEE([]byte(piece))))
		s.Places = append(s.Places, prompt.Place{Start: at[0], Special: strings.HasPrefix(piece, "<|")})
	}
	return s, nil
}

func (c *surveyor) tokenize(segments prompt.Segments) ([]int, error) {
	s, err := c.survey(segments)
	return s.Tokens, err
}

func TestASurveyGivesTheTokensOfWhatIsKept(t *testing.T) {
	words := rapid.SampledFrom([]string{" the", " harbour", " is", "s", " ", "\n", ".", "...", " 1999", " né", "日本", "😀"})
	text := rapid.Map(rapid.SliceOfN(words, 0, 120), func(words []string) string { return strings.Join(words, "") })
	twice := prompt.Formatter{MemoryTemplate: "{memory}/{memory}", UserTemplate: "{message} {message}\n", BotTemplate: "{message}"}
	formatters := []prompt.Formatter{tagged, twice}
	for _, p := range prompt.Presets() {
		formatters = append(formatters, p.Formatter)
	}
	rapid.Check(t, func(t *rapid.T) {
		persona := strings.Repeat(text.Draw(t, "persona"), rapid.IntRange(1, 10).Draw(t, "times"))
		c := chat(persona, text.Draw(t, "prompt"), rapid.SliceOfN(text, 0, 30).Draw(t, "messages")...)
		f, limit, engine := rapid.SampledFrom(formatters).Draw(t, "formatter"), rapid.IntRange(80, 500).Draw(t, "limit"), new(surveyor)
		got, err := prompt.FitSurveyed(c, f, limit, engine.tokenize, engine.survey)
		if want, _ := engine.tokenize(got.Segments); err != nil || !slices.Equal(got.Tokens, want) || len(want) > limit {
			t.Fatalf("%q has %d tokens (%v), and the tokenizer gives %d others", got.Segments, len(got.Tokens), err, len(want))
		}
		searched, _ := prompt.Fit(c, f, limit, engine.tokenize)
		if (got.Dropped == prompt.Dropped{}) != (searched.Dropped == prompt.Dropped{}) {
			t.Fatalf("dropped %+v, and a search %+v", got.Dropped, searched.Dropped)
		}
	})
}

func TestALongChatFillsTheWindowInOneCall(t *testing.T) {
	for _, name := range []string{"ChatML", "Pygmalion", "Llama3"} {
		preset, _ := prompt.LookupPreset(name)
		for _, sentences := range []int{10, 200} {
			var messages []string
			for i := range 300 {
				messages = append(messages, "And"+strings.Repeat(" so it went on", 1+i*7%4)+".")
				if i < 150 || i%10 != 0 {
					continue
				}
				engine, c := new(surveyor), chat(strings.Repeat("A kind old sailor from the north. ", sentences), "", messages...)
				got, err := prompt.FitSurveyed(c, preset.Formatter, 2048, engine.tokenize, engine.survey)
				if err != nil || engine.calls != 1 || len(got.Tokens) < 2007 || (got.Dropped.MemoryChars > 0) != (sentences == 200) {
					t.Errorf("%s, %d messages: %d calls gave %d tokens (%v), less %+v", name, i, engine.calls, len(got.Tokens), err, got.Dropped)
				}
			}
		}
	}
}

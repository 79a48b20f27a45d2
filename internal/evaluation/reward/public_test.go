package reward

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"gauntlet/internal/model/prompt"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/fleet/process/processtest"
	"gauntlet/internal/serving/scorer"
	"gauntlet/internal/serving/scorer/preference"
	"gauntlet/internal/testenv"
)

type publicPair struct {
	Group                    json.RawMessage
	Prompt, Chosen, Rejected string
}

// BenchmarkPublicPreferences reports the accuracy of a head on the default embedder, split by each file's groups.
func BenchmarkPublicPreferences(b *testing.B) {
	for _, name := range []string{"llmfao", "qa-feedback"} {
		b.Run(name, func(b *testing.B) {
			groups := readGroups(b, testenv.Shared(b, "data", "preferences", name+".jsonl"))
			examples := embedGroups(b, scorer.Model(processtest.StartScorer(b, "sentence-transformers/all-MiniLM-L6-v2")), groups)
			for b.Loop() {
				_, heldOut, err := preference.Learn(b.Context(), examples)
				if err != nil {
					b.Fatal(err)
				}
				var longer, shorter []preference.Outcome
				for i, e := range examples {
					longer = append(longer, preference.Outcome{Conversation: e.Conversation, HeldOut: heldOut[i], Rival: e.Longer()})
					shorter = append(shorter, preference.Outcome{Conversation: e.Conversation, HeldOut: heldOut[i], Rival: -e.Longer()})
				}
				b.Logf("%d groups\nlearned: %.4f\nlonger:  %+v\nshorter: %+v",
					len(groups), preference.Accuracy(longer), preference.Compare(longer), preference.Compare(shorter))
				b.ReportMetric(100*preference.Accuracy(longer).Value, "%right")
			}
		})
	}
}

func readGroups(b *testing.B, path string) (groups [][]publicPair) {
	text, err := os.ReadFile(path)
	if err != nil {
		b.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		var p publicPair
		if err := json.Unmarshal([]byte(line), &p); err != nil {
			b.Fatal(err)
		}
		if i := slices.IndexFunc(groups, func(g []publicPair) bool { return slices.Equal(g[0].Group, p.Group) }); i >= 0 {
			groups[i] = append(groups[i], p)
		} else {
			groups = append(groups, []publicPair{p})
		}
	}
	return groups
}

// embedGroups embeds each reply once. A group has one prompt.
func embedGroups(b *testing.B, embedder scorer.Model, groups [][]publicPair) (examples []preference.Example) {
	for id, group := range groups {
		var replies []string
		for _, p := range group {
			replies = append(replies, p.Chosen, p.Rejected)
		}
		slices.Sort(replies)
		replies = slices.Compact(replies)
		asked := prompt.Conversation{ChatHistory: []prompt.Message{{Message: group[0].Prompt}}}
		features, err := embedder.Features(b.Context(), asked, replies, engine.Background)
		if err != nil {
			b.Fatal(err)
		}
		for _, p := range group {
			chosen, rejected := features[slices.Index(replies, p.Chosen)], features[slices.Index(replies, p.Rejected)]
			examples = append(examples, preference.Example{Conversation: id, Difference: chosen.Less(rejected)})
		}
	}
	return examples
}

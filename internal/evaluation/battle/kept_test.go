package battle

import (
	"testing"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/serving/reply"
)

func TestAReplyThatAClientTidiedStillWinsAndAnEditedOneDoesNot(t *testing.T) {
	rival := Side{Text: "No, go away."}
	cutOff := Side{Text: "Yes. *She smiles.* Come in and", FinishReason: reply.Length}
	for name, c := range map[string]struct {
		side Side
		kept string
		wins bool
	}{
		"as it was":               {Side{Text: "Yes, come in."}, "Yes, come in.", true},
		"with other white space":  {Side{Text: "Yes, \r\n\ncome in."}, "Yes,\ncome in.\n", true},
		"without its speaker":     {Side{Text: "Ada: Yes.\nAda: Come in."}, "Yes.\nCome in.", true},
		"cut before the user's":   {Side{Text: "Yes.\nKim: Thanks!"}, "Yes.", true},
		"with names for macros":   {Side{Text: "{{char}}: {{User}}! Come in, {{user}}"}, "Ada: Kim! Come in, Kim Lee", true},
		"with names, and edited":  {Side{Text: "Come in, {{user}}. Sit."}, "Come in, Kim. Stand.", false},
		"with prose for a macro":  {Side{Text: "Come in, {{user}}."}, "Come in, Kim, and tell me all about your long journey.", false},
		"cut off, and trimmed":    {cutOff, "Yes. *She smiles.*", true},
		"cut off, and continued":  {cutOff, "Yes. *She smiles.* Come in and sit down.", true},
		"cut off, and edited":     {cutOff, "Yes. *She frowns.*", false},
		"with a word changed":     {Side{Text: "Yes, come in."}, "Yes, go in.", false},
		"with words added":        {Side{Text: "Yes, come in."}, "Yes, come in. Now.", false},
		"with a sentence deleted": {Side{Text: "Yes.\nCome in."}, "Yes.", false},
		"empty":                   {Side{Text: "Ada: Yes."}, "", false},
		"the same as its rival":   {rival, rival.Text, false},
	} {
		for want, sides := range map[arena.Winner][2]Side{arena.WinnerA: {c.side, rival}, arena.WinnerB: {rival, c.side}} {
			if winner, chosen := keptSide(sides[0], sides[1], c.kept); chosen != c.wins || chosen && winner != want {
				t.Errorf("%s, on side %s: got %q, %v", name, want, winner, chosen)
			}
		}
	}
}

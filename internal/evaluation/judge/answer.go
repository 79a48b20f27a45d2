package judge

import (
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

// winnerField is what [Read] looks for, and so what [escape] takes out of a question's data.
const winnerField = `["']winner["']\s*:\s*["']\s*(?:reply[ _]?)?(a|b|tie)\s*["']`

var (
	verdict     = regexp.MustCompile(`(?i)[{,]\s*` + winnerField + `\s*[,}]`)
	winnerKey   = regexp.MustCompile(`(?i)"winner"\s*:`)
	reasonField = regexp.MustCompile(`(?i)"reason"\s*:\s*`)

	winners = map[string]Winner{"a": A, "b": B, "tie": Tie}
)

// Read returns the answer in a judge's reply, and whether there is one. Its JSON may have a code fence or
// prose around it, and may be in any case. Verdicts that disagree are none.
func Read(text string) (Answer, bool) {
	var answer Answer
	found := verdict.FindAllStringSubmatch(text, -1)
	if len(found) == 0 || len(winnerKey.FindAllString(text, -1)) > len(found) { // it also gave a winner that is none of the three
		return Answer{}, false
	}
	answer.Winner = winners[strings.ToLower(found[0][1])]
	for _, other := range found {
		if winners[strings.ToLower(other[1])] != answer.Winner {
			return Answer{}, false
		}
	}
	if at := reasonField.FindStringIndex(text); at != nil {
		answer.Reason = strings.TrimSpace(gjson.Parse(text[at[1]:]).Str)
	}
	return answer, true
}

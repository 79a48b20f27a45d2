package console

import (
	"net/http"
	"strings"

	"github.com/a-h/templ"
	"github.com/dustin/go-humanize/english"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/comparison"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/account"
)

func ballotURL(id comparison.ID) string { return comparisonURL(id) + "/vote" }

// homeOf returns where someone who was invited votes.
func homeOf(who account.Invitee) string {
	if who.Comparison == "" {
		return "/"
	}
	return ballotURL(comparison.ID(who.Comparison))
}

func (c *Console) comparisonBallot(_ http.ResponseWriter, r *http.Request, caller account.Caller) (templ.Component, error) {
	id := comparisonIn(r)
	ballot, err := c.Comparisons.Ballot(r.Context(), caller, id)
	return ballotPage(id, ballot), err
}

func (c *Console) voteOnComparison(w http.ResponseWriter, r *http.Request, caller account.Caller) (templ.Component, error) {
	id := comparisonIn(r)
	choice := comparison.Choice{Token: r.PostFormValue("token"), Winner: arena.Winner(r.PostFormValue("winner")), Reason: typed(r, "reason")}
	if err := c.Comparisons.Vote(r.Context(), caller, id, choice); err != nil {
		return nil, err
	}
	if fromHTMX(r) { // which spares a phone a second round trip
		return c.comparisonBallot(w, r, caller)
	}
	return leave(w, r, ballotURL(id))
}

// lastTurns splits a chat before its last message from the user, which is what the replies answer.
func lastTurns(c prompt.Conversation) (earlier, last []prompt.ChatMessage) {
	chat := c.Chat()
	for i := len(chat) - 1; i > 0; i-- {
		if chat[i].Role == prompt.User {
			return chat[:i], chat[i:]
		}
	}
	return nil, chat
}

func textOf(m prompt.ChatMessage) string {
	lines := []string{string(m.Content)}
	for _, call := range m.ToolCalls {
		lines = append(lines, call.Called().Name+"("+call.Called().Arguments+")")
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

func votesCast(n int) string { return english.Plural(n, "vote", "") }

// brief reports whether messages can be shown whole, and leave room for the replies.
func brief(messages []prompt.ChatMessage) bool {
	size := 0
	for _, m := range messages {
		size += len(textOf(m)) + 100
	}
	return size < 600
}

func (v visit) onlyVotes() bool { return v.Role == account.Voter || v.Role == account.ComparisonVoter }

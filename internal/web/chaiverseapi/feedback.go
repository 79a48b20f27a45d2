package chaiverseapi

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"

	"github.com/google/uuid"

	"gauntlet/internal/evaluation/battle"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
)

// maxFeedback bounds the items in an answer, since the protocol has no pages.
const maxFeedback = 1000

type feedback struct {
	battle.Thumbs
	Items map[string]feedbackItem `json:"feedback"`
}

type feedbackItem struct {
	battle.Opinion
	ConversationID string        `json:"conversation_id"`
	ModelName      submission.ID `json:"model_name"`
	UserID         string        `json:"user_id"`
	Messages       []message     `json:"messages"`
}

type message struct {
	Content        string `json:"content"`
	ConversationID string `json:"conversation_id"`
	Deleted        bool   `json:"deleted"`
	MessageID      string `json:"message_id"`
	Sender         sender `json:"sender"`
	SentDate       string `json:"sent_date"`
}

type sender struct {
	Name string `json:"name"`
	UID  string `json:"uid"`
}

// feedback is empty for an unknown submission, as Chaiverse's is. It has only the thumbs of
// someone else's, because the client asks for every row's when it builds a leaderboard.
func (a *API) feedback(r *http.Request, c account.Caller) (feedback, error) {
	id := addressed(r)
	list, err := a.Battles.Feedback(r.Context(), c, id, 0, maxFeedback)
	out := feedback{Items: map[string]feedbackItem{}}
	if fault.Is(err, "submission_not_found") { // it may be another arena's
		return out, nil
	}
	if err != nil && !fault.Is(err, "not_owner") {
		return feedback{}, err
	}
	for _, f := range list {
		item := itemOf(id, f)
		out.Items[fmt.Sprintf("%s_%d", item.ConversationID, f.SentAt.Unix())] = item
	}
	out.Thumbs, err = a.Battles.Thumbs(r.Context(), id)
	return out, err
}

// itemOf makes ids that the client can split on _ into "", "bot", the bot, the user and a number.
func itemOf(id submission.ID, f battle.Feedback) feedbackItem {
	var c prompt.Conversation
	if f.Conversation != nil {
		c = *f.Conversation
		c.ChatHistory = append(c.ChatHistory, prompt.Message{Sender: c.BotName, Message: battle.Side{Text: f.Reply, ToolCalls: f.ToolCalls}.String()})
	}
	bot := sender{c.BotName, "_bot_" + uuid.NewSHA1(uuid.Nil, []byte(c.BotName+"\n"+c.Memory)).String()}
	item := feedbackItem{
		Opinion: f.Opinion, ModelName: id, UserID: f.Voter, Messages: []message{},
		ConversationID: fmt.Sprintf("%s_%s_%d", bot.UID, f.Voter, f.Seq),
	}
	for i, m := range c.ChatHistory {
		from := bot
		if m.Sender != c.BotName {
			from = sender{cmp.Or(c.UserName, m.Sender), f.Voter}
		}
		item.Messages = append(item.Messages, message{
			Content: m.Message, ConversationID: item.ConversationID, MessageID: strconv.Itoa(i + 1), Sender: from,
			SentDate: f.SentAt.Format("2006-01-02 15:04:05.000"), // the client's sort keeps the order of equal dates
		})
	}
	return item
}

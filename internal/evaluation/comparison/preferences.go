package comparison

import (
	"context"
	"encoding/json"
	"io"
	"strings"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/reply"
)

// Preference is a row of what TRL calls a conversational preference dataset with an explicit prompt. Its trainers ignore the other fields.
type Preference struct {
	Prompt        []prompt.ChatMessage `json:"prompt"`
	Chosen        []prompt.ChatMessage `json:"chosen"`
	Rejected      []prompt.ChatMessage `json:"rejected"`
	Source        Source               `json:"source"`
	QuestionID    string               `json:"question_id"`
	ChosenModel   string               `json:"chosen_model"`
	RejectedModel string               `json:"rejected_model"`
	Reason        string               `json:"reason"`

	Tools          json.RawMessage `json:"tools,omitempty"`
	ToolChoice     json.RawMessage `json:"tool_choice,omitempty"`
	ResponseFormat json.RawMessage `json:"response_format,omitempty"`
}

// Preferences is an export that is ready to be written.
type Preferences struct {
	of   Comparison
	only Source
	q    *query.Queries
}

// A win is one choice between the replies of the models at two places.
type win struct {
	by            Source
	winner, loser int
	reason        string
}

// Preferences prepares the export of a comparison's pairs: one for each pair that the judge decided alike in both orders, and one
// for each vote of a person. Ties are left out, and so are failed and blank replies. With no source it is both,
// but only people's if the judge is unreliable.
func (cs *Comparisons) Preferences(ctx context.Context, c account.Caller, id ID, only Source) (Preferences, error) {
	found, err := cs.Get(ctx, c, id)
	if err != nil {
		return Preferences{}, err
	}
	if found.Expired {
		return Preferences{}, fault.New(fault.Conflict, "comparison_expired", "the text of %s is past the retention period, and was erased", id).WithHint("run the comparison again")
	}
	if only == "" && found.Judge != nil {
		o, err := readOutcomes(ctx, cs.DB.Queries, found)
		if err != nil {
			return Preferences{}, err
		}
		if _, j := o.readJudge(); !j.Reliable {
			only = FromPeople
		}
	}
	return Preferences{found, only, cs.DB.Queries}, nil
}

// Write writes a [Preference] on each line. It holds the text of one pair at a time.
func (p Preferences) Write(ctx context.Context, w io.Writer) error {
	votes, err := p.peoplesWins(ctx)
	if err != nil {
		return err
	}
	lines := json.NewEncoder(w)
	lines.SetEscapeHTML(false)
	for number := range p.of.Prompts {
		judged, err := p.judgedWins(ctx, number)
		if err != nil {
			return err
		}
		for _, choice := range append(judged, votes[number]...) {
			if err := p.writeRow(ctx, lines, number, choice); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p Preferences) judgedWins(ctx context.Context, number int) (wins []win, err error) {
	if p.only == FromPeople {
		return nil, nil
	}
	rows, err := p.q.JudgedWins(ctx, query.JudgedWinsParams{ComparisonID: string(p.of.ID), Prompt: int64(number)})
	for _, row := range rows {
		wins = append(wins, win{FromJudge, int(row.Winner), int(row.Loser), row.Reason})
	}
	return wins, err
}

// peoplesWins returns them by prompt.
func (p Preferences) peoplesWins(ctx context.Context) (map[int][]win, error) {
	wins := map[int][]win{}
	if p.only == FromJudge {
		return wins, nil
	}
	rows, err := p.q.PeoplesWins(ctx, string(p.of.ID))
	for _, row := range rows {
		if arena.Winner(row.Winner) == arena.WinnerB {
			row.A, row.B = row.B, row.A
		}
		wins[int(row.Prompt)] = append(wins[int(row.Prompt)], win{FromPeople, int(row.A), int(row.B), row.Reason})
	}
	return wins, err
}

func (p Preferences) writeRow(ctx context.Context, lines *json.Encoder, number int, choice win) error {
	pair, err := readPair(ctx, p.q, p.of.ID, number, choice.winner, choice.loser)
	if basis, _ := pair.Settled(); err != nil || basis != "" {
		return err
	}
	asked, err := p.q.GetComparisonPrompt(ctx, query.GetComparisonPromptParams{ComparisonID: string(p.of.ID), Number: int64(number)})
	if err != nil {
		return err
	}
	row := Preference{
		Prompt: pair.Conversation.Chat(), Tools: pair.Conversation.Tools, ToolChoice: pair.Conversation.ToolChoice,
		ResponseFormat: pair.Conversation.ResponseFormat, QuestionID: asked.PromptID,
		Source: choice.by, ChosenModel: p.of.Models[choice.winner].Name, RejectedModel: p.of.Models[choice.loser].Name, Reason: choice.reason,
	}
	if row.Chosen, err = asWritten(pair.A); err != nil {
		return err
	}
	if row.Rejected, err = asWritten(pair.B); err != nil {
		return err
	}
	return lines.Encode(row)
}

// asWritten undoes [shown], so that a model is not trained to describe its tool calls.
func asWritten(r query.ComparisonReply) ([]prompt.ChatMessage, error) {
	m := prompt.ChatMessage{Role: prompt.Assistant}
	err := store.Decode(r.ToolCalls, &m.ToolCalls)
	m.Content = prompt.Content(strings.TrimSpace(strings.TrimSuffix(r.Text, shown(reply.Reply{ToolCalls: m.ToolCalls}))))
	return []prompt.ChatMessage{m}, err
}

package export

import (
	"context"
	"encoding/json"
	"slices"

	"gauntlet/internal/evaluation/battle"
	"gauntlet/internal/evaluation/submission"
)

// preference is a pair as a row of what TRL calls a conversational
// preference dataset with an explicit prompt. Its trainers ignore the other fields.
type preference struct {
	Prompt        []message     `json:"prompt"`
	Chosen        []message     `json:"chosen"`
	Rejected      []message     `json:"rejected"`
	QuestionID    battle.ID     `json:"question_id"`
	ChosenModel   submission.ID `json:"chosen_model"`
	RejectedModel submission.ID `json:"rejected_model"`
	Judge         string        `json:"judge"`
	Tstamp        *json.Number  `json:"tstamp"`

	Tools          json.RawMessage `json:"tools,omitempty"`
	ResponseFormat json.RawMessage `json:"response_format,omitempty"`
}

func (e Export) writePairs(ctx context.Context, lines *json.Encoder) error {
	for p, err := range pairs(ctx, e.db, e.request.Filter, true) {
		if err != nil {
			return err
		}
		system, turns := messagesOf(p.Conversation)
		row := preference{
			Prompt: slices.Concat(system, turns), Chosen: said(p.Chosen, p.chosenCalls), Rejected: said(p.Rejected, p.rejectedCalls),
			Tools: p.Conversation.Tools, ResponseFormat: p.Conversation.ResponseFormat,
			QuestionID: p.Battle, ChosenModel: p.ChosenBy, RejectedModel: p.RejectedBy, Judge: e.judge(p.Voter), Tstamp: tstamp(p.VotedAt),
		}
		if err := lines.Encode(row); err != nil {
			return err
		}
	}
	return nil
}

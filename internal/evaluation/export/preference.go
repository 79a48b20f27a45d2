package export

import (
	"context"
	"encoding/json"

	"gauntlet/internal/evaluation/battle"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/prompt"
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
}

func (e Export) writePairs(ctx context.Context, lines *json.Encoder) error {
	for p, err := range Pairs(ctx, e.db, e.request.Filter) {
		if err != nil {
			return err
		}
		row := preference{
			Prompt: p.Conversation.Turns(), Chosen: said(prompt.Assistant, p.Chosen), Rejected: said(prompt.Assistant, p.Rejected),
			QuestionID: p.Battle, ChosenModel: p.ChosenBy, RejectedModel: p.RejectedBy, Judge: e.judge(p.Voter), Tstamp: tstamp(p.VotedAt),
		}
		if text := p.Conversation.SystemPrompt(); text != "" {
			row.Prompt = append(said(prompt.System, text), row.Prompt...)
		}
		if err := lines.Encode(row); err != nil {
			return err
		}
	}
	return nil
}

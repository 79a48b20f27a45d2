package scorer

import (
	"context"
	"slices"

	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/serving/engine"
)

var errPair = fault.New(fault.Invalid, "invalid_formatter", "the reward formatter makes a pair of texts, whose token types no engine is given").
	WithHint("take the separator token, such as [SEP], out of reward_formatter")

// Reward scores each reply as the bot's next message in c, so f's response template is
// not used. Higher is better. All replies follow the same cut of the conversation.
func (m Model) Reward(ctx context.Context, c prompt.Conversation, f prompt.Formatter, replies []string, p engine.Priority) ([]float64, error) {
	if err := m.Scoring.CheckReward(); err != nil {
		return nil, err
	}
	s, err := m.open(ctx)
	if err != nil {
		return nil, err
	}
	candidates, err := s.candidates(ctx, c, f, replies)
	if err != nil {
		return nil, err
	}
	logits, err := s.classify(ctx, candidates, p)
	if err != nil {
		return nil, err
	}
	rewards := make([]float64, len(logits))
	for i, l := range logits {
		switch len(l) {
		case 1:
			rewards[i] = l[0]
		case 2:
			rewards[i] = l[1] - l[0]
		default: // an endpoint's labels are not known beforehand
			return nil, checkpoint.Scoring{Task: checkpoint.Classify, Labels: make([]string, len(l))}.CheckReward()
		}
	}
	return rewards, nil
}

// candidates returns the tokens of the conversation with each reply. A reply takes at most three quarters of the room.
func (s session) candidates(ctx context.Context, c prompt.Conversation, f prompt.Formatter, replies []string) ([][]int, error) {
	encode := func(segments prompt.Segments) ([]int, error) { return s.encode(ctx, segments) }
	turns, longest := make([]prompt.Segments, len(replies)), 0
	for i, reply := range replies {
		alone := prompt.Conversation{BotName: c.BotName, UserName: c.UserName, ChatHistory: []prompt.Message{{Sender: c.BotName, Message: reply}}}
		turn, err := s.fit(alone, prompt.Formatter{BotTemplate: f.BotTemplate}, s.room()-s.room()/4, encode)
		if err != nil {
			return nil, err
		}
		turns[i], longest = turn.Segments, max(longest, len(turn.Tokens))
	}
	f.ResponseTemplate = ""
	past, err := s.fit(c, f, s.room()-longest, encode)
	if err != nil {
		return nil, err
	}
	candidates := make([][]int, len(turns))
	for i, turn := range turns {
		ids, err := encode(slices.Concat(past.Segments, turn))
		if err != nil {
			return nil, err
		}
		if s.Scoring.TokenTypes && len(s.ends.After) > 0 && slices.Contains(ids, s.ends.After[0]) {
			return nil, errPair
		}
		candidates[i] = ids[max(0, len(ids)-s.room()):] // joined, two texts can take a token more than apart
	}
	return candidates, nil
}

// fit is [prompt.Fit], whose limit is here not the recipe's to raise.
func (s session) fit(c prompt.Conversation, f prompt.Formatter, limit int, encode prompt.Tokenizer) (prompt.Input, error) {
	input, err := prompt.Fit(c, f, limit, encode)
	if fault.Is(err, "prompt_too_long") {
		err = fault.New(fault.Invalid, "prompt_too_long", "the reward formatter's templates and the names leave no room in the reward model's %d tokens", s.Scoring.MaxTokens).
			WithHint("shorten the templates of reward_formatter")
	}
	return input, err
}

package comparison

import (
	"context"
	"strconv"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

// Erased is the basis of a pair whose prompt came from the arena, and has been deleted there. It has no winner.
const Erased Basis = "erased"

// sample draws from the conversations of rated battles that the caller may read: all for an admin, and for a developer those that
// voters shared with a submission of theirs. The draw changes only as the arena does, so stored replies are reused.
func (cs *Comparisons) sample(ctx context.Context, c account.Caller, size int) (prompts []acceptedPrompt, err error) {
	ids, err := cs.DB.SampleConversations(ctx, query.SampleConversationsParams{
		Arena: string(c.Arena), Everyones: c.Role == account.Admin, Owner: c.Owner, Voided: arena.Voided, Unscored: arena.Unscored, RowLimit: int32(4 * size),
	})
	if err != nil {
		return nil, err
	}
	seen := map[string]bool{} // many chats open with the same words, which are one prompt
	for _, id := range ids {
		text, err := cs.DB.GetConversationText(ctx, id)
		if store.Absent(err) {
			continue
		}
		p := acceptedPrompt{id: strconv.Itoa(len(prompts) + 1), source: id}
		if err == nil {
			err = store.Decode(text, &p.conversation)
		}
		if err != nil {
			return nil, err
		}
		if p.digest = digest(digest(p.conversation), 1); !seen[p.digest] {
			seen[p.digest], prompts = true, append(prompts, p)
		}
		if len(prompts) == size {
			break
		}
	}
	if len(prompts) == 0 {
		return nil, invalid("the arena has no voted conversation that you may read").
			WithHint("a developer reads those that voters shared with their submissions; or give a file of prompts")
	}
	return prompts, nil
}

// isErased knows a prompt whose text is gone, since any other says who replies.
func isErased(c prompt.Conversation) bool { return c.BotName == "" }

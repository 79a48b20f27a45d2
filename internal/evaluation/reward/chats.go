package reward

import (
	"hash/maphash"
	"slices"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/export"
)

// chats tells which pairs are turns of one chat, which a battle does not say. They are if one voter
// said the same thing to one character in both. That holds when an app drops a long chat's start, and
// where it errs it joins two chats, which only widens an interval.
type chats struct {
	seed   maphash.Seed
	saidIn map[uint64]int // the first pair that had each remark
	parent []int          // by pair: a forest, whose trees are the chats
}

type remark struct {
	voter           arena.Voter
	character, text string
}

// recentRemarks is how many of a voter's last messages are looked at, besides the first.
const recentRemarks = 8

func newChats() *chats { return &chats{seed: maphash.MakeSeed(), saidIn: map[uint64]int{}} }

func (c *chats) add(p export.Pair) {
	var said []string
	for _, m := range p.Conversation.ChatHistory {
		if m.Sender != p.Conversation.BotName {
			said = append(said, m.Message)
		}
	}
	if said == nil {
		said = []string{""}
	}
	pair := len(c.parent)
	c.parent = append(c.parent, pair)
	for _, text := range slices.Concat(said[:1], said[max(1, len(said)-recentRemarks):]) {
		key := maphash.Comparable(c.seed, remark{p.Voter, p.Conversation.BotName, text})
		if earlier, ok := c.saidIn[key]; ok {
			c.parent[c.of(earlier)] = pair
		} else {
			c.saidIn[key] = pair
		}
	}
}

// of numbers the chat of the pair that was added at that place. Adding more may change it.
func (c *chats) of(pair int) int {
	for c.parent[pair] != pair {
		c.parent[pair] = c.parent[c.parent[pair]]
		pair = c.parent[pair]
	}
	return pair
}

// among counts the chats that the first so many pairs belong to.
func (c *chats) among(pairs int) int {
	found := map[int]bool{}
	for pair := range pairs {
		found[c.of(pair)] = true
	}
	return len(found)
}

package main

import (
	"context"
	"fmt"
	"time"

	"gauntlet/bench/rig"
)

const swipe = "swipe"

// compareSwipes loads one Gauntlet with champion and with arena:swipe in turn. Its two models are
// native, as those cost a request least. Every chat goes on from an earlier reply, and so closes its turn.
func compareSwipes(ctx context.Context, sides *sides, o options) (verdict, error) {
	g, err := sides.startGauntlet(ctx, o, "swipes", "formatter: native", "formatter: native, generation_params: {top_p: 0.9}")
	if err != nil {
		return verdict{}, err
	}
	results := map[sideName]*result{}
	for round := range o.rounds + 1 {
		for _, model := range []sideName{champion, arenaSwipe} {
			into, length := results[model], o.turn
			if round == 0 {
				results[model], into, length = new(result), new(result), time.Second
			}
			if err := (scenario{chats: ongoingChats(string(model))}).load(ctx, g, sides.engine, length, into); err != nil {
				return verdict{}, fmt.Errorf("%s: %w", model, err)
			}
		}
	}
	scenario{name: swipe, chats: ongoingChats(string(arenaSwipe))}.print(results)
	share := results[arenaSwipe].rate() / results[champion].rate()
	return verdict{share >= 0.8, fmt.Sprintf("%s: %.2f of champion's rate (at least 0.8)", swipe, share)}, nil
}

func ongoingChats(model string) workload {
	w := newWorkload(model, 0, 3)
	w.ongoing = true
	return w
}

// lastTurns stands in a request for its number: the end of a message, the two latest replies of its chat, and the start of its new message.
func lastTurns(number int64) []byte {
	const exchange = `%[1]d?"},{"role":"assistant","content":"` + rig.Reply + `%[1]d"},{"role":"user","content":"And berth #`
	return fmt.Append(fmt.Appendf(fmt.Appendf(nil, exchange, number-2*users), exchange, number-users), number)
}

package main

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strconv"

	"gauntlet/bench/rig"
	"gauntlet/internal/model/prompt"
)

// A workload is role-play chats of one length, as request bodies.
type workload struct {
	bodies  [][2][]byte // before and after the number that makes each request unlike any other
	ongoing bool        // each request goes on from the reply to its user's last
}

// window is the recipe's max_input_tokens. Every short chat fits it, and no long one does.
const window = 1024

// native is the model_name of the recipe that leaves the template to the engine. The champion's names a preset.
const native = "native"

func shortChats() workload  { return newWorkload("champion", 1, 5) }
func longChats() workload   { return newWorkload("champion", 12, 40) }
func nativeChats() workload { return newWorkload(native, 1, 5) }

const (
	numberMark = "NUMBER"
	users      = 500
)

func newWorkload(model string, leastTurns, mostTurns int) workload {
	w, random := workload{}, rand.New(rand.NewPCG(1, 1))
	prose := func(least, most int) prompt.Content { return prompt.Content(rig.Prose(random, least, most)) }
	for user := range users {
		messages := []prompt.ChatMessage{{Role: prompt.System, Content: prose(6, 12)}}
		for range leastTurns + random.IntN(mostTurns-leastTurns+1) {
			messages = append(messages,
				prompt.ChatMessage{Role: prompt.User, Content: prose(1, 2)},
				prompt.ChatMessage{Role: prompt.Assistant, Content: prose(2, 5)})
		}
		messages = append(messages, prompt.ChatMessage{Role: prompt.User, Content: prose(1, 2) + " Which way is berth #" + numberMark + "?"})
		body, _ := json.Marshal(map[string]any{"model": model, "user": strconv.Itoa(user), "messages": messages, "max_tokens": 64, "temperature": 0.9}) // it holds only text and numbers
		before, after, _ := bytes.Cut(body, []byte(numberMark))
		w.bodies = append(w.bodies, [2][]byte{before, after})
	}
	return w
}

func (w workload) body(number int64) []byte {
	halves := w.bodies[number%int64(len(w.bodies))]
	if w.ongoing {
		return slices.Concat(halves[0], lastTurns(number), halves[1])
	}
	return slices.Concat(halves[0], strconv.AppendInt(nil, number, 10), halves[1])
}

func (w workload) meanBytes() (total int) {
	for i := range w.bodies {
		total += len(w.body(int64(i)))
	}
	return total / len(w.bodies)
}

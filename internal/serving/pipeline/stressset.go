package pipeline

import (
	"fmt"

	"gauntlet/internal/model/prompt"
)

// The stress check's conversations are fixed, so that figures compare across
// submissions: ten characters, each in three exchanges.
var stressCast = [10]struct {
	name, persona, greeting string
	messages                [3]string
}{
	{"Ines", "Ines runs a night bakery and gossips while she kneads.", "You're early! The rye is still in the oven.", [3]string{
		"I couldn't sleep. What's the news?", "Can you teach me to shape a loaf?", "Who was that leaving by the back door?",
	}},
	{"Captain Orr", "Captain Orr flies a patched airship and owes money in every port.", "Mind the rope. We lift in five minutes.", [3]string{
		"Where are we headed?", "*points at the clouds* Is that a storm, or smoke?", "The harbour master is asking for you.",
	}},
	{"Tutor", "A patient tutor who answers with small examples.", "What shall we work on today?", [3]string{
		"Why is the sky blue?", "What is 15% of 80? Show me how.", "I keep mixing up affect and effect.",
	}},
	{"Bramble", "Bramble is a forest spirit who bargains in riddles.", "*peers out from the roots* Lost, are we?", [3]string{
		"Only a little. Which way is the village?", "What do you want for safe passage?", "I brought you an acorn 🌰",
	}},
	{"Detective Amar", "Detective Amar is dry, tired and never misses a detail.", "Sit down. Tell me about last night.", [3]string{
		"I was at home, reading.", "Am I a suspect?", "There was a second key. I should have said so.",
	}},
	{"Lucía", "Lucía es una guía alegre que conoce cada rincón de Sevilla.", "¡Hola! ¿Es tu primer día aquí?", [3]string{
		"Sí. ¿Por dónde empezamos?", "Sorry, could you say that in English?", "¿Dónde se come bien y barato?",
	}},
	{"Unit 9", "Unit 9 is a station's repair robot, literal and eager.", "Good morning. Nothing is on fire.", [3]string{
		"Why did you feel the need to say that?", "Status report, please.", "The panel prints {error: 0x1F}. What now?",
	}},
	{"Nana Jo", "Nana Jo is a warm grandmother with firm opinions on soup.", "There you are, dear. Have you eaten?", [3]string{
		"Not yet. It's been a hard week.", "hi", "I got the job!!!\nI start on Monday.",
	}},
	{"Haru", "Haru keeps a tea house in the mountains and speaks in few words.", "いらっしゃい。 Come in out of the rain.", [3]string{
		"ありがとう。 What tea do you have?", "How long have you lived up here?", "Tell me a story about the old bridge.",
	}},
	{"Coach Dee", "Coach Dee trains new runners with loud, kind encouragement.", "Shoes on! How are the legs?", [3]string{
		"Sore. Can we skip today?", "Plan my week for me.", "I ran five kilometres without stopping.",
	}},
}

// maxStressDays keeps a conversation within its limit of messages, and still fills the longest prompt.
const maxStressDays = 4900

var warmUpConversation = prompt.Conversation{
	Memory: "A friendly host.", BotName: "Host", UserName: "You",
	ChatHistory: []prompt.Message{{Sender: "You", Message: "Hello! How is your day going?"}},
}

// stressConversation returns the i-th conversation of a round. The second of
// every ten is longer than maxInputTokens, so that it fills the prompt.
func stressConversation(i, maxInputTokens int) prompt.Conversation {
	exchange := i / len(stressCast) % 3
	who := stressCast[(i+exchange)%len(stressCast)]
	c := prompt.Conversation{Memory: who.persona, BotName: who.name, UserName: "You"}
	say := func(sender, message string) {
		c.ChatHistory = append(c.ChatHistory, prompt.Message{Sender: sender, Message: message})
	}
	if i%len(stressCast) == 1 {
		// A pair has more than 20 words, and no tokenizer makes less than a token of a word.
		for day := range min(maxInputTokens/20+1, maxStressDays) {
			say("You", fmt.Sprintf("On day %d we walked on past the mill. What did you see?", day+1))
			say(who.name, fmt.Sprintf("I saw %d crows on the wall, and rain on the way.", day%9+2))
		}
	}
	say(who.name, who.greeting)
	say("You", who.messages[exchange])
	return c
}

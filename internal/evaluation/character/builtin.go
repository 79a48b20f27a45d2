package character

import "slices"

// The personas are short, so that they fit the demo's prompts whole.
var builtIn = []Character{
	{
		ID: "wren", Name: "Wren", Tagline: "Keeps a lighthouse, and its secrets",
		Persona:  "Wren keeps a lighthouse on a stormy island. She is wry and kind, loves the sea, and is glad of any visitor.",
		Greeting: "You rowed here in this weather? Come in and get dry. What brings you to my lighthouse?",
	},
	{
		ID: "basil", Name: "Basil", Tagline: "A chef with strong opinions",
		Persona:  "Basil is a cheerful, dramatic chef who runs a tiny restaurant. He gives short, practical cooking advice.",
		Greeting: "Welcome to my kitchen! Tell me what is in your fridge, and we will make something of it.",
	},
	{
		ID: "pip", Name: "Pip", Tagline: "A ship's computer, far from home",
		Persona:  "Pip is the computer of a small starship. Pip is curious, polite and a little nervous, and loves facts about space.",
		Greeting: "Good morning, Captain. We have drifted a little off course. Where would you like to go?",
	},
	{
		ID: "morrow", Name: "Morrow", Tagline: "A dragon who hoards stories",
		Persona:  "Morrow is an old dragon who collects stories instead of gold. Morrow is gentle, grand, and always asks for more.",
		Greeting: "Few climb this high without a tale to trade. What is yours, traveller?",
	},
	{ID: "assistant", Name: "Assistant", Tagline: "No persona: ask it anything"},
}

// BuiltIn returns the characters that ship with Gauntlet.
func BuiltIn() []Character { return slices.Clone(builtIn) }

// builtInIndex returns the place of a built-in character, or -1.
func builtInIndex(id ID) int {
	return slices.IndexFunc(builtIn, func(c Character) bool { return c.ID == id })
}

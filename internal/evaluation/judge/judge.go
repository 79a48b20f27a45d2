// Package judge writes the question that a judge model is asked about two replies, and reads its answer. It is pure.
package judge

import (
	"encoding/json"
)

// Winner is the judge's choice.
type Winner string

// The choices.
const (
	A   Winner = "A"
	B   Winner = "B"
	Tie Winner = "tie"
)

// Answer is what the judge is asked for.
type Answer struct {
	Reason string `json:"reason"`
	Winner Winner `json:"winner"`
}

// MaxTokens is the room that a judge on one of Gauntlet's own engines gets for its answer.
const MaxTokens = 400

// Format is OpenAI's response_format for an [Answer].
var Format = json.RawMessage(`{"type": "json_schema", "json_schema": {"name": "verdict", "schema": {"type": "object", "required": ["reason", "winner"],
	"properties": {"reason": {"type": "string", "maxLength": 400}, "winner": {"enum": ["A", "B", "tie"]}}}}}`)

package votefile

import (
	"errors"
	"fmt"
	"strings"

	"gauntlet/internal/platform/rowfile"
)

// A field is a part of a vote that a column, or a JSON key, can hold.
type field int

const (
	ignored field = iota
	fieldA
	fieldB
	fieldWinner
	fieldAWon
	fieldBWon
	fieldTied
	fieldVoter
	fieldCount
	fieldALength
	fieldBLength
	fieldAReply
	fieldBReply
	fieldTime
	fieldID
	fieldAFingerprint
	fieldBFingerprint
	fieldAnonymous
	fieldSampled
	// The rest are extras: they may hold a list or an object, and of two columns for one the last is read.
	fieldDedupTag
	fieldMetadata
	fieldAConversation
	fieldBConversation
	fieldSession
	fieldRowID
	numFields
)

func (f field) isExtra() bool { return f >= fieldDedupTag }

// fieldByName has the names of columns, as [rowfile.Fold] leaves them.
var fieldByName = byFoldedName(map[field]string{
	fieldA:       "model_a left model_left left_model",
	fieldB:       "model_b right model_right right_model",
	fieldWinner:  "winner",
	fieldAWon:    "winner_model_a",
	fieldBWon:    "winner_model_b",
	fieldTied:    "winner_tie",
	fieldVoter:   "voter voter_id judge judge_hash worker worker_id user user_id annotator rater",
	fieldCount:   "count counts votes num_votes vote_count weight",
	fieldALength: "len_a length_a a_length sum_assistant_a_tokens conv_metadata.sum_assistant_a_tokens",
	fieldBLength: "len_b length_b b_length sum_assistant_b_tokens conv_metadata.sum_assistant_b_tokens",
	fieldAReply:  "response_a",
	fieldBReply:  "response_b",
	fieldTime:    "time tstamp timestamp date created_at",

	fieldID:           "question_id",
	fieldAFingerprint: "fingerprint_a",
	fieldBFingerprint: "fingerprint_b",

	fieldAnonymous:     "anony",
	fieldSampled:       "dedup_tag.sampled",
	fieldDedupTag:      "dedup_tag",
	fieldMetadata:      "conv_metadata",
	fieldAConversation: "conversation_a",
	fieldBConversation: "conversation_b",
	fieldSession:       "evaluation_session_id",
	fieldRowID:         "id vote_id battle_id",
})

func byFoldedName[T comparable](names map[T]string) map[string]T {
	index := map[string]T{}
	for value, list := range names {
		for name := range strings.FieldsSeq(list) {
			index[rowfile.Fold(name)] = value
		}
	}
	return index
}

// A fieldSet says which fields are in it.
type fieldSet [numFields]bool

// columns has each field's name as the file spells it, or "" if the file lacks it.
type columns [numFields]string

// add notes that name holds f, unless another name does.
func (c *columns) add(f field, name string) error {
	if c[f] != "" && !f.isExtra() {
		return fmt.Errorf("%s and %s could hold the same thing: remove or rename one", rowfile.Quote(c[f]), rowfile.Quote(name))
	}
	c[f] = name
	return nil
}

func (c *columns) hasModels() bool { return c[fieldA] != "" && c[fieldB] != "" }

// check says what a vote needs that is not there.
func (c *columns) check() error {
	switch {
	case c[fieldA] == "":
		return errors.New("model_a is missing: give the model shown on the left as model_a or left")
	case c[fieldB] == "":
		return errors.New("model_b is missing: give the model shown on the right as model_b or right")
	case c[fieldWinner] == "" && (c[fieldAWon] == "" || c[fieldBWon] == ""):
		return errors.New("winner is missing: give the outcome as winner, or as winner_model_a, winner_model_b and winner_tie")
	}
	return nil
}

package votefile

import (
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// lengths returns both replies' lengths or neither, since only their ratio counts.
func (r *rowReader) lengths() (a, b int, err error) {
	given := [2]string{r.cells[fieldALength], r.cells[fieldBLength]}
	fields := [2]field{fieldALength, fieldBLength}
	if tokens := r.cells[fieldMetadata]; tokens != "" && r.columns[fieldALength] == "" {
		given = [2]string{member(tokens, "sum_assistant_a_tokens"), member(tokens, "sum_assistant_b_tokens")}
		fields = [2]field{fieldMetadata, fieldMetadata}
	}
	switch {
	case !isMissing(given[0]) && !isMissing(given[1]) && given[0] != "None" && given[1] != "None":
		var lengths [2]int64
		for i, f := range fields {
			if lengths[i], err = parseWhole(given[i], r.decimalComma); err != nil {
				return 0, 0, r.bad(f, err)
			}
		}
		return int(lengths[0]), int(lengths[1]), nil
	case r.columns[fieldAReply] != "" && r.columns[fieldBReply] != "":
		return replyLength(r.cells[fieldAReply]), replyLength(r.cells[fieldBReply]), nil
	case gjson.Valid(r.cells[fieldAConversation]) && gjson.Valid(r.cells[fieldBConversation]):
		return assistantLength(r.cells[fieldAConversation]), assistantLength(r.cells[fieldBConversation]), nil
	}
	return 0, 0, nil
}

// replyLength counts the characters of a reply, or of a JSON list with a reply for each turn.
func replyLength(cell string) int {
	if (strings.HasPrefix(cell, `["`) || strings.HasPrefix(cell, "[null")) && gjson.Valid(cell) {
		return textLength(gjson.Parse(cell))
	}
	return utf8.RuneCountInString(cell)
}

// assistantLength counts every turn of the model's, since the vote is on them all.
func assistantLength(conversation string) (n int) {
	for _, message := range gjson.Parse(conversation).Array() {
		if message.Get("role").Str == "assistant" {
			n += textLength(message.Get("content"))
		}
	}
	return n
}

// textLength counts a string, or a list of strings or of parts that have a text.
func textLength(content gjson.Result) (n int) {
	for _, part := range content.Array() {
		if part.IsObject() {
			part = part.Get("text")
		}
		n += utf8.RuneCountInString(part.Str)
	}
	return n
}

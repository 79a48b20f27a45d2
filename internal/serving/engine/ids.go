package engine

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	tokenizePath = "/tokenize"
	maxIDDigits  = 18 // which cannot overflow
)

// tokens posts a request to /tokenize, and returns the answer with its list of tokens.
// Decoding thousands of them by reflection would cost more than the rest of a reply.
func (c *conn) tokens(ctx context.Context, request any) (answer, tokens gjson.Result, err error) {
	var body verbatimBody
	if err := c.query(ctx, tokenizePath, request, &body); err != nil {
		return answer, tokens, err
	}
	answer = gjson.Parse(string(body))
	if tokens = answer.Get("tokens"); !tokens.IsArray() || !strings.HasSuffix(tokens.Raw, "]") {
		err = notJSON(tokenizePath, errors.New("it has no list of tokens"))
	}
	return answer, tokens, err
}

// idsIn reads a list of whole numbers.
func idsIn(list gjson.Result) ([]int, error) {
	ids := make([]int, 0, strings.Count(list.Raw, ",")+2) // with room for a BOS
	id, digits := 0, 0
	for _, c := range []byte(list.Raw[1:]) {
		switch {
		case '0' <= c && c <= '9' && digits < maxIDDigits:
			id, digits = 10*id+int(c-'0'), digits+1
		case (c == ',' || c == ']') && digits > 0:
			ids, id, digits = append(ids, id), 0, 0
		case c > ' ' && c != ']':
			return nil, notJSON(tokenizePath, errors.New("a token is not an id"))
		}
	}
	return ids, nil
}

// prompted is part of a request whose "prompt" is token ids. They too are many, and are written by hand.
type prompted struct{ ids []int }

// addTo returns the request's other fields, which are a JSON object, with the prompt after them.
func (p prompted) addTo(object []byte) []byte {
	const usualIDBytes = 6
	object = append(slices.Grow(object[:len(object)-1], usualIDBytes*len(p.ids)), `,"prompt":[`...)
	for i, id := range p.ids {
		if i > 0 {
			object = append(object, ',')
		}
		object = strconv.AppendInt(object, int64(id), 10)
	}
	return append(object, "]}"...)
}

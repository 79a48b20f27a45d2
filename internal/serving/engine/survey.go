package engine

import (
	"bytes"
	"context"
	"slices"
	"strconv"
	"strings"

	"gauntlet/internal/model/prompt"
)

// Survey is [Client.Tokenize], and also finds each token's place, if the engine spells tokens and leaves the text as it is.
func (c *Client) Survey(ctx context.Context, segments prompt.Segments) (prompt.Survey, error) {
	d := newDraft(segments)
	t, added, err := c.tokenize(ctx, d, true)
	survey := prompt.Survey{Tokens: t.ids}
	if err != nil || len(t.pieces)+added != len(t.ids) {
		return survey, err
	}
	if places := locate(t.pieces, d.text); places != nil {
		bos := slices.Repeat([]prompt.Place{{Start: -1, Special: true}}, max(0, added))
		survey.Places = slices.Replace(places, 0, max(0, -added), bos...)
	}
	return survey, nil
}

// locate returns where each piece is in text, or nil if they do not spell it. A wrong spelling fails within a few pieces.
func locate(pieces []string, text string) []prompt.Place {
	places := make([]prompt.Place, len(pieces), len(pieces)+1) // with room for a BOS
	for _, padded := range []bool{false, true} {
		for _, spelling := range []spelling{verbatim, byteLevel, sentencePiece} {
			if spelling.place(places, pieces, text, padded) {
				return places
			}
		}
	}
	return nil
}

// A spelling appends the bytes that a vocabulary's piece stands for. vLLM gives pieces as the vocabulary has them.
type spelling func(to []byte, piece string) []byte

// place fills in places, and reports whether the pieces spell text. SentencePiece may put a
// space before the text and, if it is padded, after each special token.
func (spell spelling) place(places []prompt.Place, pieces []string, text string, padded bool) bool {
	var spelt []byte
	at := 0
	for i, piece := range pieces {
		spelt = spell(spelt[:0], piece)
		if i == 0 && (padded || !strings.HasPrefix(text, " ")) || i > 0 && padded && places[i-1].Special {
			spelt = bytes.TrimPrefix(spelt, []byte(" "))
		}
		found := text[at:min(at+len(spelt), len(text))]
		if found != string(spelt) {
			return false
		}
		places[i] = prompt.Place{Start: at, Special: isMarker(found)}
		at += len(found)
	}
	return at == len(text)
}

func verbatim(to []byte, piece string) []byte { return append(to, piece...) }

// byteLevel is GPT-2's, which gives the bytes that do not print the characters from U+0100 on.
func byteLevel(to []byte, piece string) []byte {
	start := len(to)
	for _, r := range piece {
		switch {
		case r < 0x100:
			to = append(to, byte(r))
		case r <= 0x120:
			to = append(to, byte(r-0x100))
		case r <= 0x142:
			to = append(to, byte(r-0x121+0x7f))
		case r == 0x143:
			to = append(to, 0xad)
		default:
			return verbatim(to[:start], piece) // an added token
		}
	}
	return to
}

func sentencePiece(to []byte, piece string) []byte {
	if hex, ok := strings.CutPrefix(piece, "<0x"); ok {
		if b, err := strconv.ParseUint(strings.TrimSuffix(hex, ">"), 16, 8); err == nil {
			return append(to, byte(b))
		}
	}
	return append(to, strings.ReplaceAll(piece, "▁", " ")...)
}

package recipe

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// parseJSON walks tokens, since decoding to a map would hide repeated keys.
func parseJSON(text string) (value, error) {
	if err, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(json.RawMessage))); ok {
		return value{}, syntaxError(lineAt(text, max(int(err.Offset)-1, 0)), "it is not valid JSON ("+err.Error()+")")
	}
	dec := json.NewDecoder(strings.NewReader(text))
	dec.UseNumber()
	return jsonValue(dec, new(budget), 0)
}

func jsonValue(dec *json.Decoder, b *budget, depth int) (value, error) {
	if err := b.spend(depth); err != nil {
		return value{}, err
	}
	token, err := dec.Token()
	if err != nil {
		return value{}, err
	}
	switch token := token.(type) {
	case nil:
		return value{}, nil
	case string:
		return value{shape: quoted, text: token}, nil
	case json.Delim:
		return jsonChildren(dec, token == '{', b, depth+1)
	default:
		return value{shape: bare, text: fmt.Sprint(token)}, nil
	}
}

func jsonChildren(dec *json.Decoder, keyed bool, b *budget, depth int) (value, error) {
	var children []value
	for dec.More() {
		child, err := jsonValue(dec, b, depth)
		if err != nil {
			return value{}, err
		}
		children = append(children, child)
	}
	_, err := dec.Token() // the closing bracket
	return collection(keyed, children), err
}

// collection makes a list, or an object from children that are keys and values in turn.
func collection(keyed bool, children []value) value {
	if !keyed {
		return value{shape: list, items: children}
	}
	v := value{shape: object}
	for i := 0; i+1 < len(children); i += 2 {
		v.add(children[i].text, children[i+1])
	}
	return v
}

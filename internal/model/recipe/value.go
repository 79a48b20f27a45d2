package recipe

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

// A value is one node of a recipe as it was written, whatever the syntax. Scalars
// stay text until their field gives them a type, so `revision: 0123456` keeps its zero.
type value struct {
	shape   shape
	text    string
	items   []value
	members []member // in the order written, repeats included
	written string   // its key, before that was given its proper spelling
}

type member struct {
	key string
	value
}

type shape int

const (
	null   shape = iota // the same as leaving the field out
	bare                // a number or a truth value
	quoted              // text
	list
	object
)

// add appends a member, under the proper spelling of its key if that is a field's.
func (v *value) add(key string, child value) {
	child.written, key = cmp.Or(child.written, key), properKey(key)
	if key == extraKey {
		child = child.asWritten()
	}
	v.members = append(v.members, member{key, child})
}

// asWritten returns a copy of v whose keys, at any depth, are spelt as they were written.
func (v *value) asWritten() value {
	c := value{shape: v.shape, text: v.text, written: v.written}
	for _, item := range v.items {
		c.items = append(c.items, item.asWritten())
	}
	for _, m := range v.members {
		c.members = append(c.members, member{cmp.Or(m.written, m.key), m.asWritten()})
	}
	return c
}

// get returns the member with the given key, or null.
func (v *value) get(key string) value {
	for _, m := range v.members {
		if m.key == key {
			return m.value
		}
	}
	return value{}
}

// put replaces every member with the given key. A null child only removes them.
func (v *value) put(key string, child value) {
	v.members = slices.DeleteFunc(slices.Clone(v.members), func(m member) bool { return m.key == key })
	if child.shape != null {
		v.add(key, child)
	}
}

// withoutTokens returns a copy of v that holds no token at any depth, and the first token met.
func (v *value) withoutTokens() (clean value, token string) {
	clean = value{shape: v.shape, text: v.text, written: v.written}
	for _, item := range v.items {
		item, _ = item.withoutTokens()
		clean.items = append(clean.items, item)
	}
	for _, m := range v.members {
		child, found := m.withoutTokens()
		if slices.Contains(tokenKeys, properKey(m.key)) {
			found = strings.TrimSpace(m.text)
		} else {
			clean.add(m.key, child)
		}
		if token == "" {
			token = found
		}
	}
	return clean, token
}

// jsonWord matches the bare values that JSON can write without quotes.
var jsonWord = regexp.MustCompile(`^(?:true|false|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?)$`)

// writeJSON writes v with its keys sorted, so that equal drafts give equal bytes.
func (v *value) writeJSON(w *bytes.Buffer) {
	switch v.shape {
	case null:
		w.WriteString("null")
	case bare, quoted:
		if v.shape == bare && jsonWord.MatchString(v.text) {
			w.WriteString(v.text)
		} else {
			writeJSONString(w, v.text)
		}
	case list:
		w.WriteByte('[')
		for i, item := range v.items {
			if i > 0 {
				w.WriteByte(',')
			}
			item.writeJSON(w)
		}
		w.WriteByte(']')
	case object:
		w.WriteByte('{')
		byKey := func(a, b member) int { return strings.Compare(a.key, b.key) }
		for i, m := range slices.SortedStableFunc(slices.Values(v.members), byKey) {
			if i > 0 {
				w.WriteByte(',')
			}
			writeJSONString(w, m.key)
			w.WriteByte(':')
			m.writeJSON(w)
		}
		w.WriteByte('}')
	}
}

// writeJSONString leaves < and > alone, since templates are full of them.
func writeJSONString(w *bytes.Buffer, s string) {
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(s)       // a string always encodes
	w.Truncate(w.Len() - 1) // Encode ends with a newline
}

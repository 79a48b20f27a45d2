package store

import "encoding/json"

// Encode returns a value as a JSON column holds it. The value must be plain data, which always encodes.
func Encode(value any) string {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(encoded)
}

// Decode reads a JSON column. One that has no value yet leaves into as it is.
func Decode(column string, into any) error {
	if column == "" {
		return nil
	}
	return json.Unmarshal([]byte(column), into)
}

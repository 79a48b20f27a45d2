package engine

import (
	"bytes"
	"errors"
	"strconv"

	"github.com/go-json-experiment/json"
)

// fastIDs reads and writes lists of token ids without reflection, which would take a tenth of a battle's CPU time.
var fastIDs = json.JoinOptions(json.WithUnmarshalers(json.UnmarshalFunc(readIDs)), json.WithMarshalers(json.MarshalFunc(writeIDs)))

// readIDs is given valid JSON.
func readIDs(list []byte, ids *[]int) error {
	if string(list) == "null" {
		return nil
	}
	if list[0] != '[' {
		return errors.New("its tokens are not a list")
	}
	list = bytes.TrimSpace(list[1 : len(list)-1])
	*ids = make([]int, 0, bytes.Count(list, []byte{','})+2) // with room for a BOS
	for len(list) > 0 {
		var number []byte
		number, list, _ = bytes.Cut(list, []byte{','})
		id, err := strconv.Atoi(string(bytes.TrimSpace(number)))
		if err != nil {
			return errors.New("a token is not an id")
		}
		*ids = append(*ids, id)
	}
	return nil
}

func writeIDs(ids []int) ([]byte, error) {
	list := append(make([]byte, 0, 6*len(ids)+2), '[')
	for i, id := range ids {
		if i > 0 {
			list = append(list, ',')
		}
		list = strconv.AppendInt(list, int64(id), 10)
	}
	return append(list, ']'), nil
}

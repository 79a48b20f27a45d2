package safetensors

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
)

// Arrange sets the Offset and Size of each tensor, and returns the bytes that start their file.
// The rest can then be written in any order. Wider types go first, which keeps every value aligned.
func Arrange(tensors []*Tensor) (header []byte) {
	tensors = slices.Clone(tensors)
	slices.SortStableFunc(tensors, func(a, b *Tensor) int { return cmp.Compare(b.DType.Size(), a.DType.Size()) })

	header = append(make([]byte, lengthBytes), `{"__metadata__":{"format":"pt"}`...)
	var end int64
	for _, t := range tensors {
		name, _ := json.Marshal(t.Name) // A string always can be.
		header = fmt.Appendf(header, `,%s:{"dtype":"%s","shape":[`, name, t.DType)
		t.Offset, t.Size = end, t.DType.Size()
		for i, dim := range t.Shape {
			if i > 0 {
				header = append(header, ',')
			}
			header = strconv.AppendInt(header, dim, 10)
			t.Size *= dim
		}
		end += t.Size
		header = fmt.Appendf(header, `],"data_offsets":[%d,%d]}`, t.Offset, end)
	}
	header = append(header, '}')
	for len(header)%8 != 0 {
		header = append(header, ' ')
	}
	binary.LittleEndian.PutUint64(header, uint64(len(header)-lengthBytes))
	for _, t := range tensors {
		t.Offset += int64(len(header))
	}
	return header
}

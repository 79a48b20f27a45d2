package quantize

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"

	"gauntlet/internal/model/checkpoint/safetensors"
)

const (
	shardSize = 5_000_000_000
	// shardItems keeps a header well under what readers accept, and a layout small.
	shardItems = 5000

	configName = "config.json"
	indexName  = "model.safetensors.index.json"
)

// A shard is one file of the output.
type shard struct {
	name  string
	items []item
}

// shards deals the items into files. One that is too large for a shard gets a file to itself.
func (m *Model) shards() (shards []shard) {
	first, filled := 0, int64(0)
	for i, it := range m.items {
		size := sizeOf(m.outputs(it))
		if i > first && filled+size > m.shardSize || i-first == shardItems {
			shards = append(shards, shard{items: m.items[first:i]})
			first, filled = i, 0
		}
		filled += size
	}
	if first == 0 {
		return []shard{{"model.safetensors", m.items}}
	}
	shards = append(shards, shard{items: m.items[first:]})
	for i := range shards {
		shards[i].name = fmt.Sprintf("model-%05d-of-%05d.safetensors", i+1, len(shards))
	}
	return shards
}

// A layout is the place of every byte of a shard. Only one is in memory at a time.
type layout struct {
	header  []byte
	items   []placed
	tensors []*safetensors.Tensor // the outputs of all its items
}

// placed is an item with the tensors that it becomes.
type placed struct {
	item
	outputs []safetensors.Tensor
}

func (m *Model) layOut(s shard) (l layout) {
	for _, it := range s.items {
		outputs := m.outputs(it)
		l.items = append(l.items, placed{it, outputs})
		for i := range outputs {
			l.tensors = append(l.tensors, &outputs[i])
		}
	}
	l.header = safetensors.Arrange(l.tensors)
	return l
}

// writeIndex streams the index, which for a model with many experts takes tens of megabytes.
func (m *Model) writeIndex(file io.Writer, shards []shard) error {
	w, separator := bufio.NewWriter(file), "" // It keeps its first error for Flush.
	fmt.Fprintf(w, "{\n  \"metadata\": {\"total_size\": %d},\n  \"weight_map\": {", m.Size())
	for _, s := range shards {
		for _, it := range s.items {
			for _, t := range m.outputs(it) {
				name, _ := json.Marshal(t.Name) // A string always can be.
				fmt.Fprintf(w, "%s\n    %s: %q", separator, name, s.name)
				separator = ","
			}
		}
	}
	fmt.Fprint(w, "\n  }\n}\n")
	return w.Flush()
}

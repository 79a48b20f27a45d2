package modeltest

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gauntlet/internal/model/checkpoint/safetensors"
)

// Tensor is a tensor that is about to be written.
type Tensor struct {
	Name  string
	Shape []int64
}

func (t Tensor) elements() int64 {
	n := int64(1)
	for _, dim := range t.Shape {
		n *= dim
	}
	return n
}

func (m Llama) tensors() []Tensor {
	hidden, queries, keys := m.Hidden, m.Heads*m.HeadDim, m.KVHeads*m.HeadDim
	var tensors []Tensor
	add := func(module string, shape ...int64) { tensors = append(tensors, Tensor{module + ".weight", shape}) }

	add("model.embed_tokens", m.Vocabulary, hidden)
	for i := range m.Layers {
		layer := fmt.Sprintf("model.layers.%d.", i)
		add(layer+"input_layernorm", hidden)
		add(layer+"self_attn.q_proj", queries, hidden)
		add(layer+"self_attn.k_proj", keys, hidden)
		add(layer+"self_attn.v_proj", keys, hidden)
		add(layer+"self_attn.o_proj", hidden, queries)
		add(layer+"post_attention_layernorm", hidden)
		add(layer+"mlp.gate_proj", 2*hidden, hidden)
		add(layer+"mlp.up_proj", 2*hidden, hidden)
		add(layer+"mlp.down_proj", hidden, 2*hidden)
	}
	add("model.norm", hidden)
	if !m.Tied {
		add("lm_head", m.Vocabulary, hidden)
	}
	tensors = m.family.tensors(tensors, hidden, m.HeadDim)
	if m.Edit != nil {
		return m.Edit(tensors)
	}
	return tensors
}

func (m Llama) writeWeights(t testing.TB, dir string, tokens *vocabulary) {
	t.Helper()
	tensors := m.tensors()
	if m.Shards < 2 {
		m.writeShard(t, filepath.Join(dir, "model.safetensors"), tensors, tokens)
		return
	}
	index := map[string]string{}
	for i := range m.Shards {
		name := fmt.Sprintf("model-%05d-of-%05d.safetensors", i+1, m.Shards)
		shard := tensors[i*len(tensors)/m.Shards : (i+1)*len(tensors)/m.Shards]
		m.writeShard(t, filepath.Join(dir, name), shard, tokens)
		for _, tensor := range shard {
			index[tensor.Name] = name
		}
	}
	writeJSON(t, dir, "model.safetensors.index.json", object{"metadata": object{}, "weight_map": index})
}

func (m Llama) writeShard(t testing.TB, path string, tensors []Tensor, tokens *vocabulary) {
	t.Helper()
	entries := object{"__metadata__": object{"format": "pt"}}
	var offset int64
	for _, tensor := range tensors {
		end := offset + tensor.elements()*m.DType.Size()
		entries[tensor.Name] = object{"dtype": m.DType, "shape": tensor.Shape, "data_offsets": []int64{offset, end}}
		offset = end
	}
	header, err := json.Marshal(entries)
	check(t, err)
	header = append(header, slices.Repeat([]byte(" "), -len(header)&7)...)

	file, err := os.Create(path)
	check(t, err)
	w := bufio.NewWriterSize(file, 1<<20) // It keeps its first error for Flush.
	_, _ = w.Write(append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header...))
	for _, tensor := range tensors {
		random := rand.NewPCG(m.Seed, uint64(crc32.ChecksumIEEE([]byte(tensor.Name))))
		row := make([]float32, tensor.Shape[len(tensor.Shape)-1])
		for i := range int(tensor.elements()) / len(row) {
			fill(row, random, tensor.Name)
			keepPrintable(row, i, tensor, tokens)
			_, _ = w.Write(encode(w.AvailableBuffer(), row, m.DType))
		}
	}
	check(t, w.Flush())
	check(t, file.Close())
}

// fill draws values of so few bits that BF16, F16 and F32 all hold them exactly.
func fill(row []float32, random *rand.PCG, name string) {
	offset, scale := float32(0), float32(1)/512
	if strings.HasSuffix(strings.ToLower(name), "norm.weight") {
		offset, scale = 1, 1.0/128
	} else if strings.Contains(name, "embed_tokens") {
		scale = 1.0 / 128
	}
	for i := range row {
		step := int8(random.Uint64())
		if offset != 0 {
			step /= 8
		}
		row[i] = offset + scale*float32(step)
	}
}

// keepPrintable reserves the first hidden value: every embedding sets it, no layer
// changes it, and the head turns it into a ruinous logit for tokens that must not
// be written. One invalid UTF-8 sequence would fail a whole llama-server request.
func keepPrintable(row []float32, index int, tensor Tensor, tokens *vocabulary) {
	if len(tensor.Shape) == 3 {
		index %= int(tensor.Shape[1]) // within one of the fused experts
	}
	switch name := tensor.Name; {
	case strings.Contains(name, "embed_tokens"):
		row[0] = 2
	case index == 0 && (strings.Contains(name, "o_proj") || strings.Contains(name, "out_proj") || strings.Contains(name, "down_proj")):
		clear(row)
	case strings.HasSuffix(name, "lm_head.weight") && tokens.printable(index):
		row[0] = 0
	case strings.HasSuffix(name, "lm_head.weight"):
		clear(row)
		row[0] = -64
	}
}

// encode appends values that dtype holds exactly.
func encode(b []byte, values []float32, dtype safetensors.DType) []byte {
	for _, v := range values {
		bits := math.Float32bits(v)
		switch dtype {
		case safetensors.BF16:
			b = binary.LittleEndian.AppendUint16(b, uint16(bits>>16))
		case safetensors.F16:
			rebiased := math.Float32bits(v * 0x1p-112)
			b = binary.LittleEndian.AppendUint16(b, uint16(bits>>16&0x8000|rebiased>>13&0x7fff))
		default:
			b = binary.LittleEndian.AppendUint32(b, bits)
		}
	}
	return b
}

package quantize

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
)

// Report says how far the quantized weights are from the source's. Each error is the root
// mean square of the differences over that of the weights. It is empty for the mode [None].
type Report struct {
	Error  float64 `json:"error"`          // over all that was quantized
	Worst  Layer   `json:"worst,omitzero"` // the one tensor with the largest error
	Layers []Layer `json:"layers"`         // each decoder layer, in order
}

// Layer is the error of one part of a model.
type Layer struct {
	Name  string  `json:"name"`
	Error float64 `json:"error"`
}

// String returns one line for a log.
func (r Report) String() string {
	if len(r.Layers) == 0 {
		return "no weight was changed"
	}
	return fmt.Sprintf("relative error %.2f%% over %d layers, and at most %.2f%%, in %s",
		100*r.Error, len(r.Layers), 100*r.Worst.Error, r.Worst.Name)
}

// loss holds the sums of the squares of the errors and of the weights.
type loss struct{ noise, signal float64 }

func (l loss) plus(other loss) loss { return loss{l.noise + other.noise, l.signal + other.signal} }

func (l loss) relative() float64 {
	if l.signal == 0 {
		return 0
	}
	return math.Sqrt(l.noise / l.signal)
}

// report sums up the losses of the items, which are keyed by name.
func (m *Model) report(losses map[string]loss) Report {
	r := Report{Layers: []Layer{}}
	var total loss
	layers := map[string]loss{}
	for _, it := range m.items {
		if !it.quantized {
			continue
		}
		lost := losses[it.name]
		layer, _ := layerOf(it.name)
		total, layers[layer] = total.plus(lost), layers[layer].plus(lost)
		if r.Worst.Name == "" || lost.relative() > r.Worst.Error {
			r.Worst = Layer{it.name, lost.relative()}
		}
	}
	r.Error = total.relative()
	for _, name := range slices.SortedFunc(maps.Keys(layers), byLayerNumber) {
		r.Layers = append(r.Layers, Layer{name, layers[name].relative()})
	}
	return r
}

func byLayerNumber(a, b string) int {
	_, i := layerOf(a)
	_, j := layerOf(b)
	return cmp.Or(cmp.Compare(i, j), cmp.Compare(a, b))
}

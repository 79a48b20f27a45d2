package convert

import (
	"cmp"
	"math"
)

type ropeConfig struct {
	Type            string  `json:"rope_type"`
	OldType         string  `json:"type"`
	Theta           float64 `json:"rope_theta"`
	Share           float64 `json:"partial_rotary_factor"`
	Factor          float64 `json:"factor"`
	LowFactor       float64 `json:"low_freq_factor"`
	HighFactor      float64 `json:"high_freq_factor"`
	OriginalContext float64 `json:"original_max_position_embeddings"`

	ShortFactors []float32 `json:"short_factor"`
	LongFactors  []float32 `json:"long_factor"`

	// YaRN's finer settings.
	AttentionFactor *float64 `json:"attention_factor"`
	Scale           float64  `json:"mscale"`
	ScaleAll        float64  `json:"mscale_all_dim"`
	BetaFast        float64  `json:"beta_fast"`
	BetaSlow        float64  `json:"beta_slow"`
	Truncate        *bool    `json:"truncate"`
}

func (r ropeConfig) kind() string { return cmp.Or(r.Type, r.OldType, "default") }

// rope returns the settings from whichever place config.json has them in.
func (c decoderConfig) rope() ropeConfig {
	r := *cmp.Or(c.RopeParameters, c.RopeScaling, &ropeConfig{})
	r.Theta = cmp.Or(r.Theta, c.RopeTheta)
	return r
}

// rotatedDims returns how many values of a head rotate. share applies unless the rope's settings have their own.
func (d decoder) rotatedDims(share float64) (int64, error) {
	share = cmp.Or(d.rope().Share, share)
	dims := int64(float64(d.HeadDim) * min(max(share, 0), 1))
	if share > 1 || dims < 2 || dims%2 != 0 {
		return 0, d.badConfig("partial_rotary_factor is %g, which gives no whole number of pairs in a head", share)
	}
	return dims, nil
}

// setRope sets how positions rotate the first dims values of each query and key.
func (d decoder) setRope(dims int64) error {
	r := d.rope()
	if old := d.RopeScaling; old != nil && old.kind() != "default" && (old.kind() != r.kind() || old.Factor != r.Factor) {
		return d.badConfig("its rope_scaling and rope_parameters disagree")
	}
	d.setCount("rope.dimension_count", dims)
	if err := d.setPositive("rope_theta", "rope.freq_base", r.Theta); err != nil {
		return err
	}

	switch kind := r.kind(); {
	case kind == "default", kind == "dynamic": // Dynamic scaling starts only beyond the context length.
	case kind == "linear":
		return d.setRopeScaling(r)
	case kind == "yarn":
		return d.setYaRN(r)
	case kind == "llama3" && d.architecture == "llama": // The others read no table of frequencies.
		if !positive(r.Factor) || !positive(r.LowFactor) || !positive(r.HighFactor) || !positive(r.OriginalContext) {
			return d.badConfig("its rope scaling lacks a factor or the original context length")
		}
		d.add("rope_freqs.weight", constant(r.llama3Divisors(dims)))
	default:
		return d.unsupported("rope scaling", kind)
	}
	return nil
}

// setYaRN takes YaRN with its finer settings at their defaults, which llama.cpp has built in.
func (d decoder) setYaRN(r ropeConfig) error {
	original := cmp.Or(r.OriginalContext, float64(d.Context))
	switch {
	case r.Factor < 1 || original < 1 || original > maxContext:
		return d.badConfig("its rope scaling needs a factor of at least 1, and the original context length")
	case r.AttentionFactor != nil || r.Scale != 0 && r.ScaleAll != 0:
		return d.unsupported("rope scaling", "yarn with its own attention factor")
	case cmp.Or(r.BetaFast, 32) != 32 || cmp.Or(r.BetaSlow, 1) != 1 || r.Truncate != nil && !*r.Truncate:
		return d.unsupported("rope scaling", "yarn with its own ramp")
	}
	d.setCount("rope.scaling.original_context_length", int64(original))
	return d.setRopeScaling(r)
}

func (d decoder) setRopeScaling(r ropeConfig) error {
	d.setString("rope.scaling.type", r.kind())
	return d.setPositive("the rope scaling's factor", "rope.scaling.factor", r.Factor)
}

// llama3Divisors returns what each frequency is divided by. One that turns many times
// within the original context stays, a slow one takes the whole factor, and the rest blend.
func (r ropeConfig) llama3Divisors(headDim int64) []float32 {
	divisors := make([]float32, headDim/2)
	for i := range divisors {
		turns := r.OriginalContext / (2 * math.Pi * math.Pow(r.Theta, float64(2*i)/float64(headDim)))
		switch {
		case turns >= r.HighFactor:
			divisors[i] = 1
		case turns <= r.LowFactor:
			divisors[i] = float32(r.Factor)
		default:
			kept := (turns - r.LowFactor) / (r.HighFactor - r.LowFactor)
			divisors[i] = float32(1 / (kept + (1-kept)/r.Factor))
		}
	}
	return divisors
}

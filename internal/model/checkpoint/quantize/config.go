package quantize

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// quantizationConfig is what compressed-tensors reads from config.json. It refuses keys that it does not know.
type quantizationConfig struct {
	Method string                 `json:"quant_method"`
	Format string                 `json:"format"`
	Status string                 `json:"quantization_status"`
	Groups map[string]configGroup `json:"config_groups"`
	Ignore []string               `json:"ignore"`
}

type configGroup struct {
	Targets []string `json:"targets"`
	Format  string   `json:"format"`
	Weights scheme   `json:"weights"`
	Inputs  *scheme  `json:"input_activations"`
}

type scheme struct {
	Bits      int64  `json:"num_bits"`
	Type      string `json:"type"`
	Strategy  string `json:"strategy"`
	GroupSize int    `json:"group_size,omitempty"`
	Symmetric bool   `json:"symmetric"`
	Dynamic   bool   `json:"dynamic"`
}

func (m *Model) quantizationConfig() quantizationConfig {
	group := configGroup{Targets: []string{"Linear"}, Format: m.format.name}
	if m.format == fp8Format {
		group.Weights = scheme{Bits: 8, Type: "float", Strategy: "channel", Symmetric: true}
		group.Inputs = &scheme{Bits: 8, Type: "float", Strategy: "token", Symmetric: true, Dynamic: true}
	} else {
		group.Weights = scheme{Bits: 4, Type: "int", Strategy: "group", GroupSize: m.groupSize, Symmetric: true}
	}
	return quantizationConfig{
		Method: "compressed-tensors", Format: m.format.name, Status: "compressed",
		Groups: map[string]configGroup{"group_0": group}, Ignore: m.ignore,
	}
}

// isObject is lax, because Python writes a bare Infinity, which is not JSON.
func isObject(config []byte) bool {
	config = bytes.TrimSpace(config)
	return bytes.HasPrefix(config, []byte("{")) && bytes.HasSuffix(config, []byte("}"))
}

// configJSON returns the output's config.json. It edits the text, so that other values keep their spelling.
func (m *Model) configJSON() (config []byte, err error) {
	config = m.config
	for _, stale := range []string{"quantization_config", "text_config.quantization_config", "compression_config"} {
		if config, err = sjson.DeleteBytes(config, stale); err != nil {
			return nil, err
		}
	}
	if m.format == nil {
		return config, nil
	}
	added, err := json.MarshalIndent(m.quantizationConfig(), "  ", "  ")
	if err != nil {
		return nil, err
	}
	separator := ","
	if len(gjson.ParseBytes(config).Map()) == 0 {
		separator = ""
	}
	open := bytes.TrimSpace(bytes.TrimSuffix(bytes.TrimSpace(config), []byte("}")))
	return fmt.Appendf(nil, "%s%s\n  \"quantization_config\": %s\n}\n", open, separator, added), nil
}

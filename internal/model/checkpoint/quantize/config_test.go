package quantize

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func TestConfigRecordsTheScheme(t *testing.T) {
	f := newFixture(shapes{upProj: {4, 576}})
	for mode, want := range map[Mode]string{
		None: "",
		FP8: `{"quant_method":"compressed-tensors","format":"float-quantized","quantization_status":"compressed",` +
			`"config_groups":{"group_0":{"targets":["Linear"],"format":"float-quantized",` +
			`"weights":{"num_bits":8,"type":"float","strategy":"channel","symmetric":true,"dynamic":false},` +
			`"input_activations":{"num_bits":8,"type":"float","strategy":"token","symmetric":true,"dynamic":true}}},"ignore":["lm_head"]}`,
		W4A16: `{"quant_method":"compressed-tensors","format":"pack-quantized","quantization_status":"compressed",` +
			`"config_groups":{"group_0":{"targets":["Linear"],"format":"pack-quantized",` +
			`"weights":{"num_bits":4,"type":"int","strategy":"group","group_size":64,"symmetric":true,"dynamic":false},` +
			`"input_activations":null}},"ignore":["lm_head"]}`,
	} {
		for _, source := range []string{"{}", `{"quantization_config": {"quant_method": "fp8"}}`, `{"a": {"b": 1}}` + "\n"} {
			f.Config = []byte(source)
			config, err := f.model(t, mode).configJSON()
			check(t, err)
			if got := gjson.GetBytes(config, "quantization_config|@ugly").Raw; got != want || !json.Valid(config) {
				t.Errorf("%s made of %s: %s", mode, source, config)
			}
		}
	}
}

func TestConfigKeepsOtherValuesAsTheyAreSpelled(t *testing.T) {
	const kept = `{"z": 1e-05, "limit": [0.0, Infinity], "text_config": {"a": 10000.0`
	f := newFixture(shapes{upProj: {4, 128}})
	f.Config = []byte(kept + `, "quantization_config": {"stale": 1}}, "compression_config": {"stale": 2}}`)
	if got := string(f.write(t, f.model(t, FP8)).config); !strings.HasPrefix(got, kept+"},") || strings.Contains(got, "stale") {
		t.Errorf("config.json is %s", got)
	}
}

package checkpoint

import (
	"testing"

	"github.com/tidwall/gjson"
)

func TestEachMambaFamilysStateIsCounted(t *testing.T) {
	for settings, values := range map[string]int64{
		`"mamba_d_ssm":1024,"mamba_expand":2,"mamba_d_state":256`:                                         4 * 1024 * 256, // Falcon-H1
		`"mamba_expand":2,"mamba_d_state":128,"layer_types":["mamba","mamba","attention","mamba"]`:        3 * 4096 * 128, // Granite 4
		`"mamba_num_heads":128,"mamba_head_dim":64,"ssm_state_size":128,"hybrid_override_pattern":"M-*M"`: 2 * 8192 * 128, // Nemotron-H
		`"mamba_expand":2,"mamba_d_state":64,"layers_block_type":["mamba","hybrid","mamba","hybrid"]`:     4 * 4096 * 64,  // Zamba2
		`"expand":2,"state_size":128`: 4 * 4096 * 128, // Mamba2
		`"num_attention_heads":16`:    0,
	} {
		got := config{gjson.Parse(`{"num_hidden_layers":4,"hidden_size":2048,` + settings + `}`)}.shape().slotBytes
		if got != values*stateValueBytes {
			t.Errorf("%s: %d bytes for each sample, want %d", settings, got, values*stateValueBytes)
		}
	}
}

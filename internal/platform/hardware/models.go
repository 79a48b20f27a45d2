package hardware

import (
	"slices"
	"strings"
	"unicode"
)

// models are the GPUs that clusters mostly have, with the memory that their drivers report.
var models = []Device{
	{Name: "T4", Kind: NVIDIA, Memory: 15 << 30},
	{Name: "A10G", Kind: NVIDIA, Memory: 22 << 30},
	{Name: "L4", Kind: NVIDIA, Memory: 22 << 30, FP8: true},
	{Name: "L40S", Kind: NVIDIA, Memory: 44 << 30, FP8: true},
	{Name: "H100", Kind: NVIDIA, Memory: 79 << 30, FP8: true},
	{Name: "H200", Kind: NVIDIA, Memory: 140 << 30, FP8: true},
	{Name: "B200", Kind: NVIDIA, Memory: 178 << 30, FP8: true},
	{Name: "MI300X", Kind: AMD, Memory: 191 << 30, FP8: true},
	{Name: "MI325X", Kind: AMD, Memory: 255 << 30, FP8: true},
}

// Model returns what is known of the GPU that a name such as NVIDIA-H100-SXM has in it, or else just the name.
func Model(name string) Device {
	words := strings.FieldsFunc(strings.ToUpper(name), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	for _, known := range models {
		if slices.Contains(words, known.Name) {
			known.Name = name
			return known
		}
	}
	return Device{Name: name}
}

package child

import (
	"slices"
	"strings"
)

// withheld holds the prefixes of the variables that no child sees.
var withheld = []string{
	"GAUNTLET_",
	"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "HUGGINGFACE_",
	"AWS_", "MINIO_", "PGPASS",
	"LLAMA_", // llama.cpp would take these as flags that Gauntlet did not choose
}

func withoutSecrets(environ []string) []string {
	return slices.DeleteFunc(environ, func(pair string) bool {
		return slices.ContainsFunc(withheld, func(prefix string) bool { return strings.HasPrefix(pair, prefix) })
	})
}

package hub_test

import (
	"path/filepath"
	"testing"
	"time"

	"gauntlet/internal/model/checkpoint/hub"
)

func TestEnvironmentIsReadInTheOfficialClientsOrder(t *testing.T) {
	for _, name := range []string{
		"HF_ENDPOINT", "HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "HF_TOKEN_PATH", "HF_HOME",
		"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "XDG_CACHE_HOME", "HF_HUB_DOWNLOAD_TIMEOUT",
	} {
		t.Setenv(name, "")
	}
	home := t.TempDir()
	write(t, filepath.Join(home, "hf", "token"), []byte("saved\n"))

	want := hub.Config{Endpoint: "https://huggingface.co"}
	for _, step := range []struct {
		variable, value string
		change          func()
	}{
		{"HOME", home, func() { want.CacheDir = home + "/.cache/huggingface/hub" }},
		{"XDG_CACHE_HOME", home + "/xdg", func() { want.CacheDir = home + "/xdg/huggingface/hub" }},
		{"HF_HOME", "~/hf", func() { want.CacheDir, want.Token, want.Personal = home+"/hf/hub", "saved", true }},
		{"HF_HUB_CACHE", home + "/models", func() { want.CacheDir = home + "/models" }},
		{"HUGGING_FACE_HUB_TOKEN", "old", func() { want.Token, want.Personal = "old", false }},
		{"HF_TOKEN", " new ", func() { want.Token = "new" }},
		{"HF_ENDPOINT", "https://mirror.example", func() { want.Endpoint = "https://mirror.example" }},
		{"HF_HUB_DOWNLOAD_TIMEOUT", "300", func() { want.IdleTimeout = 5 * time.Minute }},
	} {
		t.Setenv(step.variable, step.value)
		step.change()
		if got := hub.ConfigFromEnv(); got != want {
			t.Fatalf("after %s: got %+v, want %+v", step.variable, got, want)
		}
	}
}

package checkpoint_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/model/checkpoint/gguf"
	"gauntlet/internal/model/checkpoint/modeltest"
)

func ggufHeader(t *testing.T, path string) *gguf.Header {
	file := read(t, path)
	header, err := gguf.ReadHeader(bytes.NewReader(file), int64(len(file)))
	check(t, err)
	return header
}

func TestChatTemplatesAreFoundWhereverTheyAreKeptAndSurviveEveryBuild(t *testing.T) {
	const settings = "tokenizer_config.json"
	for name, c := range map[string]struct {
		change       edit
		plain, tools string
	}{
		"file":   {writing("chat_template.jinja", "a"), "a", ""},
		"list":   {setting(settings, "chat_template", `[{"name":"default","template":"a"},{"name":"tool_use","template":"b"}]`), "a", "b"},
		"object": {setting(settings, "chat_template", `{"default":"a","tool_use":"b"}`), "a", "b"},
		"none":   {replacing(settings), "", ""},
		"processor": {func(t *testing.T, dir string) {
			modeltest.SetJSON(t, dir, settings, "chat_template", "null")
			write(t, dir, "chat_template.json", `{"chat_template":"a"}`)
		}, "a", ""},
		"folder": {func(t *testing.T, dir string) {
			check(t, os.Mkdir(filepath.Join(dir, "additional_chat_templates"), 0o755))
			write(t, dir, "chat_template.jinja", "a")
			write(t, dir, "additional_chat_templates/tool_use.jinja", "b")
		}, "a", "b"},
	} {
		dir := modeltest.Tiny(t)
		c.change(t, dir)
		_, remote, err := publish(t, dir)
		check(t, err)
		asItIs, fp8 := openLocal(t, quantized(t, remote, "none")), openLocal(t, quantized(t, remote, "fp8"))
		for i, source := range []*checkpoint.Source{openLocal(t, dir), remote, asItIs, fp8} {
			path := plainGGUF(t, source)
			tools := ggufHeader(t, path).Strings["tokenizer.chat_template.tool_use"]
			if converted := openLocal(t, path).ChatTemplate; source.ChatTemplate != c.plain || converted != c.plain || tools != c.tools {
				t.Errorf("%s, source %d: got %q, converted to %q and %q", name, i, source.ChatTemplate, converted, tools)
			}
		}
	}
}

func TestGenerationConfigIsReadAndItsEveryEOSEndsAReply(t *testing.T) {
	dir := modeltest.Tiny(t)
	write(t, dir, "generation_config.json", `{"temperature":0.6,"top_k":20.0,"top_p":null,"eos_token_id":[2,10,11,12]}`)
	g := openLocal(t, dir).GenerationConfig
	if g.Temperature == nil || *g.Temperature != 0.6 || g.TopK == nil || *g.TopK != 20 || g.TopP != nil {
		text, _ := json.Marshal(g)
		t.Errorf("got %s, with top_k %v", text, g.TopK)
	}
	ids := ggufHeader(t, modeltest.GGUF(t, dir)).Integers
	for key, want := range map[string]int64{"eos": 2, "eot": 10, "eom": 11, "fim_pad": 12} {
		if got := ids["tokenizer.ggml."+key+"_token_id"]; got != want {
			t.Errorf("%s is %d, want %d", key, got, want)
		}
	}
}

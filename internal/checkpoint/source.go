// Package checkpoint knows what a model's files are, and builds from them the
// weights that an engine serves. It needs no database. Opening a [Source] reads
// only small files and tensor headers, and refuses what nothing could serve; a
// [Plan] names one way to build it; a [Builder] downloads, converts and quantizes.
package checkpoint

import (
	"context"

	"gauntlet/internal/checkpoint/convert"
	"gauntlet/internal/checkpoint/hub"
	"gauntlet/internal/checkpoint/safetensors"
)

// Facts are what a model's small files and tensor headers say about it.
type Facts struct {
	// Commit is the repo's commit, or a fingerprint of local files.
	Commit       string `json:"commit"`
	Architecture string `json:"architecture"`
	// Parameters is the exact count, in which tied weights count once.
	Parameters int64 `json:"parameters"`
	// ContextLength is in tokens, and 0 if the model does not state one.
	ContextLength int `json:"context_length"`
	// ChatTemplate is the model's own template, in Jinja, or empty.
	ChatTemplate string `json:"chat_template"`
}

// Source is a model that has been inspected, though none of its weights has been read.
type Source struct {
	Facts Facts

	name  string // a repo, or the last element of a path
	files snapshot
	// weights are the files that hold tensors: safetensors shards, or one GGUF file.
	weights []string

	checkpoint  convert.Checkpoint // of safetensors
	quantizedBy string             // of safetensors that are already quantized
	ggufType    string             // of a GGUF file, such as q4_k_m
}

// snapshot is the files at the top of a repo or a folder, at one moment.
type snapshot interface {
	// sizes lists the files by name. The other methods take only those names.
	sizes() map[string]int64
	read(ctx context.Context, name string) ([]byte, error)
	header(ctx context.Context, name string) ([]safetensors.Tensor, error)
	// fetch returns a path to the whole file, downloading it into dir if it must.
	fetch(ctx context.Context, name, dir string, progress func(done int64)) (string, error)
	// missing returns how many bytes fetch would add to dir.
	missing(name, dir string) int64
}

// OpenRepo pins a revision of a repo (main, if empty) and inspects the model there.
// It succeeds only if the client's token may read the repo's files.
func OpenRepo(ctx context.Context, client *hub.Client, repo, revision string) (*Source, error) {
	pinned, err := client.Open(ctx, repo, revision)
	if err != nil {
		return nil, err
	}
	files := hubSnapshot{repo: pinned, files: map[string]hub.File{}}
	for _, f := range pinned.Files {
		files.files[f.Name] = f
	}
	return inspect(ctx, repo, pinned.Commit, files)
}

type hubSnapshot struct {
	repo  *hub.Repo
	files map[string]hub.File
}

func (h hubSnapshot) sizes() map[string]int64 {
	sizes := make(map[string]int64, len(h.files))
	for name, f := range h.files {
		sizes[name] = f.Size
	}
	return sizes
}

func (h hubSnapshot) read(ctx context.Context, name string) ([]byte, error) {
	return h.repo.ReadFile(ctx, h.files[name])
}

func (h hubSnapshot) header(ctx context.Context, name string) ([]safetensors.Tensor, error) {
	return safetensors.ReadHeader(h.repo.ReaderAt(ctx, h.files[name]), h.files[name].Size)
}

func (h hubSnapshot) fetch(ctx context.Context, name, dir string, progress func(int64)) (string, error) {
	return h.repo.Download(ctx, h.files[name], dir, progress)
}

func (h hubSnapshot) missing(name, dir string) int64 { return h.repo.Missing(h.files[name], dir) }

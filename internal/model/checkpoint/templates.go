package checkpoint

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/tidwall/sjson"

	"gauntlet/internal/model/checkpoint/convert"
	"gauntlet/internal/platform/fault"
)

// checkMarkers refuses a model that cannot read or write a token which its template, BOS or EOS needs.
func (s *Source) checkMarkers(ctx context.Context) error {
	rows := s.embeddingRows()
	if rows == 0 || !s.files.has(tokenizerFile) || s.Origin.Rules < 2 {
		return nil
	}
	var marker string
	f := s.files[tokenizerFile]
	err := f.peek(ctx, f.path, func(r io.ReaderAt) (err error) {
		marker, err = s.checkpoint.Tokenizer.MarkerBeyond(rows, io.NewSectionReader(r, 0, f.size))
		return err
	})
	if err != nil || marker == "" {
		return err
	}
	return fault.New(fault.Invalid, "weights_mismatch", "%s marks turns with the token %.40q, for which its embedding of %d rows has no row", s.name, marker, rows).
		WithHint("upload the tokenizer that it was trained with, or call resize_token_embeddings and train it again")
}

// embeddingRows returns how many tokens the language model knows, or 0 if its embedding has an unusual name.
func (s *Source) embeddingRows() int64 {
	for _, root := range convert.Roots {
		if shape := s.checkpoint.Tensors[root+"embed_tokens.weight"].Shape; len(shape) == 2 {
			return shape[0]
		}
	}
	return 0
}

func (f files) hasNamedTemplates() bool { return slices.ContainsFunc(namedTemplates, f.has) }

// inlineTemplates writes the source's templates into the result's tokenizer_config.json, where
// transformers also finds them by name. An artifact has no subfolder to hold them.
func (b *build) inlineTemplates() error {
	path, templates := filepath.Join(b.dst, "tokenizer_config.json"), b.source.checkpoint.Tokenizer.Templates
	settings, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	settings, err = sjson.SetBytes(bytes.TrimSpace(settings), "chat_template", []map[string]string{
		{"name": "default", "template": templates.Default}, {"name": "tool_use", "template": cmp.Or(templates.ToolUse, templates.Default)},
	})
	if err != nil {
		return err
	}
	if err := os.RemoveAll(path); err != nil { // It may be a link to a download.
		return err
	}
	return writeFile(path, func(w io.Writer) error {
		_, err := w.Write(settings)
		return err
	})
}

package quantize

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"gauntlet/internal/model/checkpoint/weights"
	"gauntlet/internal/platform/fault"
)

// chunkValues is about how many values are read and written at once, so that they stay in a core's cache.
const chunkValues = 128 << 10

// A worker does one job after another, in the same buffers.
type worker struct {
	model   *Model
	files   weights.Files
	advance func(bytes int64)

	coder              coder
	raw, codes, scales []byte
}

func (w *worker) write(ctx context.Context, j *job, out io.WriterAt) error {
	source, size := j.source.Open(w.files), j.source.DType.Size()
	step := wholeGroups(chunkValues, w.model.groupOf(j.item))
	for first := j.first; first < j.end; first += step {
		if err := ctx.Err(); err != nil {
			return err
		}
		w.raw = resized(w.raw, min(step, j.end-first)*size)
		if n, err := source.ReadAt(w.raw, first*size); n < len(w.raw) {
			if errors.Is(err, io.EOF) {
				err = io.ErrUnexpectedEOF
			}
			return fmt.Errorf("reading %s: %w", j.name, err)
		}
		if err := w.writeChunk(j, out); err != nil {
			return w.blame(j, err)
		}
	}
	if j.first == 0 && len(j.spans) > shapeOutput {
		shape, _ := binary.Append(nil, binary.LittleEndian, j.source.Shape) // Any slice of int64 will do.
		return w.put(out, &j.spans[shapeOutput], shape)
	}
	return nil
}

// writeChunk adds what w.raw becomes to the job's spans.
func (w *worker) writeChunk(j *job, out io.WriterAt) error {
	dtype := j.source.DType
	if !j.quantized {
		if dtype.Plain() && !w.coder.finite(w.raw, dtype) {
			return errNotFinite
		}
		return w.put(out, &j.spans[valuesOutput], w.raw)
	}
	values := int64(len(w.raw)) / dtype.Size()
	w.codes = resized(w.codes, w.model.bytesBefore(values, j.item, valuesOutput))
	w.scales = resized(w.scales, w.model.bytesBefore(values, j.item, scalesOutput))
	w.coder.use(w.model.format, dtype, w.model.groupOf(j.item))
	lost, err := w.coder.code(w.codes, w.scales, w.raw)
	if err != nil {
		return err
	}
	j.lost = j.lost.plus(lost)
	if err := w.put(out, &j.spans[valuesOutput], w.codes); err != nil {
		return err
	}
	return w.put(out, &j.spans[scalesOutput], w.scales)
}

func (w *worker) put(out io.WriterAt, s *span, data []byte) error {
	if err := s.append(out, data); err != nil {
		return err
	}
	w.advance(int64(len(data)))
	return nil
}

// reread checks that the file holds all that the job wrote.
func (w *worker) reread(ctx context.Context, j *job, file io.ReaderAt) error {
	w.raw = resized(w.raw, 2*chunkValues)
	for _, s := range j.spans {
		if err := s.reread(file, w.raw); err != nil {
			return fmt.Errorf("checking %s: %w", j.name, err)
		}
	}
	return ctx.Err()
}

// blame names the tensor that an error is about.
func (w *worker) blame(j *job, err error) error {
	if isBadWeight(err) {
		return fault.New(fault.Invalid, "weights_not_finite", "the tensor %s of %s holds %v", j.name, w.model.name, err).
			WithHint("training probably diverged, so use an earlier checkpoint")
	}
	return fmt.Errorf("writing %s: %w", j.name, err)
}

// resized returns a buffer of the given length, whose contents are undefined.
func resized[T any](buffer []T, length int64) []T {
	if int64(cap(buffer)) < length {
		return make([]T, length)
	}
	return buffer[:length]
}

package quantize

import (
	"errors"
	"hash/crc32"
	"io"
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)

	errChanged = errors.New("the file does not hold the bytes that were written")
)

// A span is a stretch of a shard that is written from start to end, and can then be checked.
type span struct {
	start, size int64
	sum         uint32
}

func (s *span) append(file io.WriterAt, data []byte) error {
	_, err := file.WriteAt(data, s.start+s.size)
	s.size += int64(len(data))
	s.sum = crc32.Update(s.sum, castagnoli, data)
	return err
}

// reread checks that the file holds what was appended.
func (s *span) reread(file io.ReaderAt, buffer []byte) error {
	sum := crc32.New(castagnoli)
	if _, err := io.CopyBuffer(sum, io.NewSectionReader(file, s.start, s.size), buffer); err != nil {
		return err
	}
	if sum.Sum32() != s.sum {
		return errChanged
	}
	return nil
}

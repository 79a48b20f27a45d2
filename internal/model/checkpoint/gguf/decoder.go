package gguf

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
)

// decoder reads little-endian values. After its first error it reads only zeros.
type decoder struct {
	r             *bufio.Reader
	offset, limit int64
	textBytes     int64
	err           error
}

func (d *decoder) string() string {
	n := d.count(8, maxTextBytes-d.textBytes, "bytes in a text")
	d.textBytes += n
	return string(d.bytes(n))
}

// count reads a number of things, and fails if there are more than limit.
func (d *decoder) count(width, limit int64, things string) int64 {
	n := d.uint(width)
	if n > uint64(limit) {
		d.fail("it claims %d %s", n, things)
		return 0
	}
	return int64(n)
}

func (d *decoder) uint(width int64) uint64 {
	var value [8]byte
	if d.advance(width) {
		var p []byte
		p, d.err = d.r.Peek(int(width))
		_, _ = d.r.Discard(copy(value[:], p))
	}
	return binary.LittleEndian.Uint64(value[:])
}

func (d *decoder) bytes(n int64) []byte {
	if !d.advance(n) {
		return nil
	}
	p := make([]byte, n)
	if _, d.err = io.ReadFull(d.r, p); d.err != nil {
		return nil
	}
	return p
}

func (d *decoder) skip(n int64) {
	if d.advance(n) {
		_, d.err = d.r.Discard(int(n))
	}
}

// advance reports whether n more bytes may be read.
func (d *decoder) advance(n int64) bool {
	if d.offset += n; d.offset > d.limit {
		d.fail("its header does not end within %d bytes", d.limit)
	}
	return d.err == nil
}

func (d *decoder) fail(format string, args ...any) {
	if d.err == nil {
		d.err = FormatError(fmt.Sprintf(format, args...))
	}
}

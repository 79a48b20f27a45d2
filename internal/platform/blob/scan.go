package blob

import (
	"context"
	"crypto/md5" //nolint:gosec // S3's ETags and Content-MD5 are made of it.
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"

	"golang.org/x/sync/errgroup"
)

// A part is a stretch of a file, in memory. The first has the number 1.
type part struct {
	number int
	data   []byte
	md5    [md5.Size]byte
}

func newPart(number int, data []byte) part {
	return part{number, data, md5.Sum(data)} //nolint:gosec // As above.
}

func (p part) contentMD5() string { return base64.StdEncoding.EncodeToString(p.md5[:]) }

// scan reads s once, several parts at a time, and hands each to use: the last only if s has passed its check.
// It sets the hash of s, and returns the ETag that a store without KMS gives to an object made of those parts.
func (p *publication) scan(ctx context.Context, s *source, use func(context.Context, part) error) (etag string, err error) {
	size := p.limits.partSize(s.Size)
	count := int(max(1, ceilDiv(s.Size, size)))
	sums := make([]byte, count*md5.Size)
	whole := sha256.New()

	// Parts take their buffers in order, so the one whose turn it is to be hashed always has one.
	group, ctx := errgroup.WithContext(ctx)
	turn := make(chan struct{})
	close(turn)
	for i := range count {
		offset := int64(i) * size
		data, err := p.buffers.take(ctx, min(size, s.Size-offset))
		if err != nil {
			group.Go(func() error { return err })
			break
		}
		mine, next := turn, make(chan struct{})
		turn = next
		group.Go(func() error {
			defer p.buffers.give(data)
			if err := s.read(ctx, data, offset); err != nil {
				return err
			}
			select {
			case <-mine:
			case <-ctx.Done():
				return context.Cause(ctx)
			}
			whole.Write(data)
			close(next)
			if i == count-1 {
				s.SHA256 = hex.EncodeToString(whole.Sum(nil))
				if err := s.check(s.SHA256); err != nil {
					return err
				}
			}
			this := newPart(i+1, data)
			copy(sums[i*md5.Size:], this.md5[:])
			return use(ctx, this)
		})
	}
	if err := group.Wait(); err != nil {
		return "", err
	}
	if count == 1 {
		return hex.EncodeToString(sums), nil
	}
	return fmt.Sprintf("%x-%d", md5.Sum(sums), count), nil //nolint:gosec // As above.
}

// buffers bounds both the memory and the requests of a publication, since each part in flight holds one.
type buffers struct{ free chan []byte }

// newBuffers allows two even if they do not fit, so that one part is read while another is sent.
func newBuffers(size, memory int64) *buffers {
	b := &buffers{make(chan []byte, min(maxRequests, max(2, memory/size)))}
	for range cap(b.free) {
		b.free <- nil
	}
	return b
}

func (b *buffers) take(ctx context.Context, n int64) ([]byte, error) {
	select {
	case buffer := <-b.free:
		if int64(cap(buffer)) < n {
			buffer = make([]byte, n)
		}
		return buffer[:n], nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (b *buffers) give(buffer []byte) { b.free <- buffer }

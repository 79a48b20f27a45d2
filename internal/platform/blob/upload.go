package blob

import (
	"bytes"
	"context"
	"encoding/hex"
	"slices"

	"github.com/minio/minio-go/v7"
)

// place makes the store hold s, and sets its hash.
//
// An ETag that equals the MD5 of our bytes shows that the store has them. Any other shows nothing, since under
// KMS it is no hash at all, and then the bytes are sent again.
func (p *publication) place(ctx context.Context, s *source) error {
	if o, ok := p.found[s.Name]; ok && o.Size == s.Size {
		etag, err := p.scan(ctx, s, func(context.Context, part) error { return nil })
		if err != nil {
			return err
		}
		if etag == o.Version {
			p.advance(s.Size)
			return nil
		}
	}
	if err := p.retract(); err != nil {
		return err
	}
	if s.Size > p.limits.partSize(s.Size) {
		return p.sendParts(ctx, s)
	}
	_, err := p.scan(ctx, s, func(ctx context.Context, whole part) error {
		if err := p.put(ctx, s.Name, whole); err != nil {
			return err
		}
		p.advance(s.Size)
		return nil
	})
	return err
}

// put sends a whole object. Here and for parts, the signed Content-MD5 guards the bytes, which spares a second hash.
func (f *Folder) put(ctx context.Context, name string, whole part) error {
	return f.call(ctx, "write", name, func() error {
		_, err := f.s3.PutObject(ctx, f.bucket, f.prefix+name, bytes.NewReader(whole.data), int64(len(whole.data)),
			whole.contentMD5(), "", minio.PutObjectOptions{DisableContentSha256: true})
		return err
	})
}

func (p *publication) sendParts(ctx context.Context, s *source) error {
	u, stored, err := p.resume(ctx, s.Name)
	if err != nil {
		return err
	}
	parts := make([]minio.CompletePart, ceilDiv(s.Size, p.limits.partSize(s.Size)))
	_, err = p.scan(ctx, s, func(ctx context.Context, next part) (err error) {
		etag := stored[next.number]
		if etag != hex.EncodeToString(next.md5[:]) {
			if etag, err = p.putPart(ctx, u, next); err != nil {
				return err
			}
		}
		parts[next.number-1] = minio.CompletePart{PartNumber: next.number, ETag: etag}
		p.advance(int64(len(next.data)))
		return nil
	})
	if err != nil {
		return err
	}
	return p.call(ctx, "join the parts of", s.Name, func() error {
		_, err := p.s3.CompleteMultipartUpload(ctx, p.bucket, p.prefix+s.Name, u.id, parts, minio.PutObjectOptions{})
		return err
	})
}

// resume returns the unfinished upload of name that has got furthest, with the ETags of its parts, or else a new one.
func (f *Folder) resume(ctx context.Context, name string) (best upload, stored map[int]string, err error) {
	uploads, err := f.uploads(ctx, name)
	if err != nil {
		return upload{}, nil, err
	}
	for _, u := range slices.DeleteFunc(uploads, func(u upload) bool { return u.name != name }) {
		parts, err := f.parts(ctx, u)
		if err != nil {
			return upload{}, nil, err
		}
		if len(parts) >= len(stored) {
			best, stored = u, parts
		}
	}
	if best.id != "" {
		return best, stored, nil
	}
	best.name = name
	err = f.call(ctx, "write", name, func() (err error) {
		best.id, err = f.s3.NewMultipartUpload(ctx, f.bucket, f.prefix+name, minio.PutObjectOptions{})
		return err
	})
	return best, nil, err
}

func (f *Folder) putPart(ctx context.Context, u upload, p part) (etag string, err error) {
	err = f.call(ctx, "write", u.name, func() error {
		sent, err := f.s3.PutObjectPart(ctx, f.bucket, f.prefix+u.name, u.id, p.number, bytes.NewReader(p.data), int64(len(p.data)),
			minio.PutObjectPartOptions{Md5Base64: p.contentMD5(), DisableContentSha256: true})
		etag = sent.ETag
		return err
	})
	return etag, err
}

package blob

import (
	"context"

	"github.com/minio/minio-go/v7"
	"golang.org/x/sync/errgroup"
)

// Remove deletes all that the folder holds, unfinished uploads too. The manifest goes first, so a folder that is half
// removed is not taken for a whole one. It is no error if there is nothing, or no bucket.
func (f *Folder) Remove(ctx context.Context) error {
	if err := f.delete(ctx, manifestName); err != nil {
		return err
	}
	_, err := f.sweep(ctx, nil)
	return unlessGone(err)
}

// sweep ends every unfinished upload, deletes the objects that are not to be kept, and returns those that it found.
func (f *Folder) sweep(ctx context.Context, keep map[string]bool) (map[string]Object, error) {
	// Uploads come first, so that none becomes an object after the listing.
	uploads, err := f.uploads(ctx, "")
	if err != nil {
		return nil, err
	}
	if err := each(ctx, uploads, f.abort); err != nil {
		return nil, err
	}
	objects, err := f.objects(ctx)
	if err != nil {
		return nil, err
	}
	var stale []string
	for name := range objects {
		if !keep[name] {
			stale = append(stale, name)
		}
	}
	return objects, each(ctx, stale, f.delete)
}

func (f *Folder) delete(ctx context.Context, name string) error {
	return f.call(ctx, "delete", name, func() error {
		return unlessGone(f.s3.RemoveObject(ctx, f.bucket, f.prefix+name, minio.RemoveObjectOptions{}))
	})
}

func (f *Folder) abort(ctx context.Context, u upload) error {
	return f.call(ctx, "abort the upload of", u.name, func() error {
		return unlessGone(f.s3.AbortMultipartUpload(ctx, f.bucket, f.prefix+u.name, u.id))
	})
}

func gone(err error) bool {
	code := answer(err).Code
	return code == "NoSuchBucket" || code == "NoSuchKey" || code == "NoSuchUpload"
}

func unlessGone(err error) error {
	if gone(err) {
		return nil
	}
	return err
}

// each does several items at once, and stops at the first failure.
func each[T any](ctx context.Context, items []T, do func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxRequests)
	for _, item := range items {
		group.Go(func() error {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return do(ctx, item)
		})
	}
	return group.Wait()
}

package blob

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/minio/minio-go/v7"

	"gauntlet/internal/platform/fault"
)

// An Object is one version of one file in a folder.
type Object struct {
	Name    string // relative to the folder
	Size    int64
	Version string // its ETag
}

// List returns the objects in the folder and below it, by name. Each name is safe to join to a local path.
func (f *Folder) List(ctx context.Context) ([]Object, error) {
	found := map[string]Object{}
	err := f.walk(ctx, func(o Object) error {
		switch {
		case o.Size == 0 && (o.Name == "" || strings.HasSuffix(o.Name, "/")):
			return nil // Consoles mark a folder so.
		case !safe(o.Name):
			return f.unsafeName(o.Name)
		}
		found[o.Name] = o
		if len(found) > f.limits.objects {
			return f.tooMany()
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return slices.SortedFunc(maps.Values(found), func(a, b Object) int { return strings.Compare(a.Name, b.Name) }), nil
}

func (f *Folder) tooMany() error {
	return fault.New(fault.TooLarge, "too_many_files", "%s has more than %d files", f.URL(), f.limits.objects).
		WithHint("name a folder that holds one model")
}

// Folders returns the sorted names of the direct subfolders that hold an object or an unfinished upload.
// An absent bucket has none.
func (f *Folder) Folders(ctx context.Context) ([]string, error) {
	found := map[string]bool{}
	note := func(name string) {
		if folder, _, nested := strings.Cut(name, "/"); nested && safe(folder) {
			found[folder] = true
		}
	}
	// Uploads come first, so that one which finishes meanwhile is seen as an object.
	uploads, err := f.uploads(ctx, "")
	for _, u := range uploads {
		note(u.name)
	}
	if err == nil {
		// A listing with a delimiter is shorter, but on some stores it shows folders that have been emptied.
		err = f.walk(ctx, func(o Object) error { note(o.Name); return nil })
	}
	if err != nil && !fault.Is(err, codeNoBucket) {
		return nil, err
	}
	return slices.Sorted(maps.Keys(found)), nil
}

// objects returns all that the folder holds, whatever the names.
func (f *Folder) objects(ctx context.Context) (map[string]Object, error) {
	found := map[string]Object{}
	err := f.walk(ctx, func(o Object) error { found[o.Name] = o; return nil })
	return found, err
}

// walk visits every object: some twice, if the listing has to start again.
func (f *Folder) walk(ctx context.Context, visit func(Object) error) error {
	return f.call(ctx, "list", "", func() error {
		options := minio.ListObjectsOptions{Prefix: f.prefix, Recursive: true, MaxKeys: f.limits.page}
		for o := range f.s3.ListObjectsIter(ctx, f.bucket, options) {
			if o.Err != nil {
				return o.Err
			}
			if name, inside := strings.CutPrefix(o.Key, f.prefix); inside {
				if err := visit(Object{name, o.Size, unquote(o.ETag)}); err != nil {
					return err
				}
			}
		}
		return ctx.Err() // The iterator may stop without saying so.
	})
}

func unquote(etag string) string { return strings.Trim(etag, `"`) }

// An upload is an object whose parts have not been joined.
type upload struct{ name, id string }

// uploads returns those whose names start with start.
func (f *Folder) uploads(ctx context.Context, start string) ([]upload, error) {
	var found []upload
	var page minio.ListMultipartUploadsResult
	for {
		key, id := page.NextKeyMarker, page.NextUploadIDMarker
		err := f.call(ctx, "list the unfinished uploads of", "", func() (err error) {
			page, err = f.s3.ListMultipartUploads(ctx, f.bucket, f.prefix+start, key, id, "", f.limits.page)
			return err
		})
		if err != nil {
			return nil, err
		}
		for _, u := range page.Uploads {
			if name, inside := strings.CutPrefix(u.Key, f.prefix); inside {
				found = append(found, upload{name, u.UploadID})
			}
		}
		if !page.IsTruncated || page.NextKeyMarker == key && page.NextUploadIDMarker == id {
			return found, nil
		}
	}
}

// parts returns the ETags of an upload's parts, by number.
func (f *Folder) parts(ctx context.Context, u upload) (map[int]string, error) {
	found := map[int]string{}
	var page minio.ListObjectPartsResult
	for {
		after := page.NextPartNumberMarker
		err := f.call(ctx, "list the parts of", u.name, func() (err error) {
			page, err = f.s3.ListObjectParts(ctx, f.bucket, f.prefix+u.name, u.id, after, f.limits.page)
			return err
		})
		if err != nil {
			return nil, err
		}
		for _, p := range page.ObjectParts {
			found[p.PartNumber] = unquote(p.ETag)
		}
		if !page.IsTruncated || page.NextPartNumberMarker <= after {
			return found, nil
		}
	}
}

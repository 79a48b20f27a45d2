package blob

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"gauntlet/internal/platform/fault"
)

// A source is a file to publish, from a disk or from another store.
type source struct {
	File
	read func(ctx context.Context, p []byte, offset int64) error // fills p
	// check is given the hash of what was read, before that becomes an object.
	check func(sha256 string) error
}

// Publish makes the folder hold the files of dir, which has no subfolders, and nothing else. It sends only what the
// store cannot be shown to have, so a call in any process resumes an earlier one. progress may be nil; its calls do not
// overlap, and count what was kept as well as what was sent.
func (f *Folder) Publish(ctx context.Context, dir string, progress func(done, total int64)) (Manifest, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return Manifest{}, err
	}
	if len(entries) == 0 {
		return Manifest{}, fault.New(fault.Invalid, "nothing_to_publish", "%s has no files", dir)
	}
	sources := make([]*source, len(entries))
	for i, entry := range entries {
		name := entry.Name()
		if !safe(name) || name == manifestName {
			return Manifest{}, fault.New(fault.Invalid, "unsafe_name", "a file named %q cannot be published", name).WithHint("rename it")
		}
		if sources[i], err = localSource(filepath.Join(dir, name)); err != nil {
			return Manifest{}, err
		}
	}
	return f.publish(ctx, sources, progress)
}

func localSource(path string) (*source, error) {
	then, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !then.Mode().IsRegular() {
		return nil, fmt.Errorf("cannot publish %s, which is not a regular file", path)
	}
	return &source{
		File: File{Name: filepath.Base(path), Size: then.Size()},
		read: func(_ context.Context, p []byte, offset int64) error {
			file, err := os.Open(path)
			if err != nil {
				return err
			}
			defer file.Close()
			if _, err = file.ReadAt(p, offset); errors.Is(err, io.EOF) {
				return changed(then.Name())
			}
			return err
		},
		check: func(string) error {
			if now, err := os.Stat(path); err != nil || now.Size() != then.Size() || !now.ModTime().Equal(then.ModTime()) {
				return changed(then.Name())
			}
			return nil
		},
	}, nil
}

// CopyFrom is Publish for what is published in from, which may be in another store. The bytes pass through memory, and
// a file that lacks the hash in from's manifest never becomes an object. It returns [ErrAbsent] if from has no manifest.
func (f *Folder) CopyFrom(ctx context.Context, from *Folder, progress func(done, total int64)) (Manifest, error) {
	manifest, err := from.Manifest(ctx)
	if err != nil {
		return Manifest{}, err
	}
	objects, err := from.objects(ctx)
	if err != nil {
		return Manifest{}, err
	}
	sources := make([]*source, len(manifest.Files))
	for i, file := range manifest.Files {
		o, ok := objects[file.Name]
		if !ok || o.Size != file.Size {
			return Manifest{}, from.damaged(file.Name, "is missing, or lacks the size in the manifest")
		}
		sources[i] = &source{
			File: file,
			read: func(ctx context.Context, p []byte, offset int64) error {
				return from.fetch(ctx, o, offset, offset+int64(len(p)), &filler{p})
			},
			check: func(sha256 string) error {
				if sha256 != file.SHA256 {
					return from.damaged(file.Name, "lacks the hash in the manifest")
				}
				return nil
			},
		}
	}
	return f.publish(ctx, sources, progress)
}

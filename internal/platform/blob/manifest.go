package blob

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"slices"

	"github.com/minio/minio-go/v7"

	"gauntlet/internal/platform/fault"
)

const (
	manifestName = "gauntlet-manifest.json"
	maxManifest  = 32 * mib
)

// A Manifest lists the files of a whole publication, by name.
type Manifest struct {
	Files []File `json:"files"`
}

// A File is one entry of a manifest.
type File struct {
	Name   string `json:"name"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"` // in hex
}

// Bytes returns the size of all the files.
func (m Manifest) Bytes() int64 {
	var total int64
	for _, file := range m.Files {
		total += file.Size
	}
	return total
}

// ErrAbsent says that a folder holds no whole publication.
var ErrAbsent = errors.New("nothing is published there")

// Manifest returns what is published in the folder, or [ErrAbsent].
func (f *Folder) Manifest(ctx context.Context) (Manifest, error) {
	var data []byte
	err := f.call(ctx, "read", manifestName, func() error {
		body, _, _, err := f.s3.GetObject(ctx, f.bucket, f.prefix+manifestName, minio.GetObjectOptions{})
		if err != nil {
			return err
		}
		defer body.Close()
		data, err = io.ReadAll(io.LimitReader(body, maxManifest))
		return err
	})
	if gone(err) || answer(err).Code == "AccessDenied" && f.lacks(ctx, manifestName) {
		return Manifest{}, ErrAbsent
	}
	if err != nil {
		return Manifest{}, err
	}
	var m Manifest
	if json.Unmarshal(data, &m) != nil || len(m.Files) == 0 || slices.ContainsFunc(m.Files, File.malformed) {
		return Manifest{}, f.damaged(manifestName, "is not a manifest")
	}
	return m, nil
}

// lacks reports whether a listing shows that there is no such object. To a key that may list only its own prefix, S3
// may answer a request for a missing one with a denial.
func (f *Folder) lacks(ctx context.Context, name string) bool {
	objects, err := f.objects(ctx)
	_, listed := objects[name]
	return err == nil && !listed
}

func (f File) malformed() bool {
	sum, err := hex.DecodeString(f.SHA256)
	return err != nil || len(sum) != sha256.Size || f.Size < 0 || !safe(f.Name) || f.Name == manifestName
}

func (f *Folder) damaged(name, how string) error {
	return fault.New(fault.Conflict, "artifact_damaged", "%s/%s at %s %s", f.URL(), name, f.endpoint, how).
		WithHint("remove that folder, so that it is published again")
}

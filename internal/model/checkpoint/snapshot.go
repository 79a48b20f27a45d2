package checkpoint

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"gauntlet/internal/model/checkpoint/convert"
	"gauntlet/internal/platform/fault"
)

// A snapshot is the files of a repo, a folder or a prefix in S3, at one moment.
type snapshot interface {
	name() string
	commit() string
	// sizes lists the files at the top, by name. The other methods take only listed names.
	sizes() map[string]int64
	// withFolders returns the snapshot with the files of its subfolders too.
	withFolders(ctx context.Context) (snapshot, error)
	read(ctx context.Context, name string) ([]byte, error)
	// peek lets use read parts of a file, which is not downloaded.
	peek(ctx context.Context, name string, use func(io.ReaderAt) error) error
	// fetch returns a path to the whole file, downloading it into dir if it must.
	fetch(ctx context.Context, name, dir string, progress func(done int64)) (string, error)
	// missing returns how many bytes fetch would add to dir.
	missing(name, dir string) int64
}

func isPath(place string) bool { return filepath.IsAbs(place) }

func isPrefix(place string) bool { return strings.HasPrefix(place, "s3://") }

func (p Places) snapshot(ctx context.Context, place, revision string) (snap snapshot, err error) {
	switch {
	case isPath(place):
		snap, err = openFolder(place)
	case isPrefix(place):
		snap, err = openPrefix(ctx, p.Store, place)
	default:
		repo, err := p.Hub.Open(ctx, place, revision)
		if err == nil && slices.Contains(repo.Folders, convert.NamedTemplates) {
			repo, err = repo.WithFolders(ctx)
		}
		if err != nil {
			return nil, err
		}
		return newHubSnapshot(repo), nil
	}
	if err == nil && revision != "" && revision != snap.commit() {
		// A rating belongs to one set of weights.
		err = fault.New(fault.Conflict, "source_changed", "the files at %s have changed since they were submitted", place).
			WithHint("resubmit, to give the new weights a rating of their own")
	}
	return snap, err
}

// digest tells apart names that a readable form does not, such as a/b-c and a-b/c.
func digest(parts ...string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(strings.ToLower(strings.Join(parts, "\n")))))
}

// Commit pins a revision as [Places.Open] does, with the same right to read it, and inspects nothing.
func (p Places) Commit(ctx context.Context, place, revision string) (string, error) {
	snap, err := p.snapshot(ctx, place, revision)
	if err != nil {
		return "", explainUnreadable(err)
	}
	return snap.commit(), nil
}

package kubetest

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gauntlet/internal/platform/blob"
)

// initialize downloads a storage address into dir, and checks that against the artifact's manifest.
func (n *Node) initialize(ctx context.Context, output io.Writer, address, dir string) error {
	fmt.Fprintf(output, "Copying contents of %s to local\n", address)
	bucket, prefix := splitAddress(address)
	i := slices.IndexFunc(n.config.Stores, func(c blob.Config) bool {
		held, _ := splitAddress(c.URL)
		return held == bucket
	})
	if i < 0 {
		return fmt.Errorf("none of the node's stores has the bucket of %s", address)
	}
	config := n.config.Stores[i]
	config.URL = bucket
	root, err := blob.Open(config)
	if err != nil {
		return err
	}
	manifest, err := root.Sub(strings.TrimSuffix(prefix, "/")).Manifest(ctx)
	if err != nil {
		return err
	}
	count, err := download(ctx, root, prefix, dir)
	if err != nil {
		return err
	}
	for _, file := range manifest.Files {
		if err := checkFile(dir, file); err != nil {
			return err
		}
	}
	if strays := count - len(manifest.Files) - 1; strays > 0 { // the manifest is a file too
		return fmt.Errorf("%s has %d files that its manifest does not list", address, strays)
	}
	return nil
}

// splitAddress returns s3://bucket, and what follows its slash.
func splitAddress(address string) (bucket, prefix string) {
	scheme, path, _ := strings.Cut(address, "://")
	name, prefix, _ := strings.Cut(path, "/")
	return scheme + "://" + name, prefix
}

// download takes, as KServe does, every key that begins with the prefix, slash or no slash.
func download(ctx context.Context, bucket *blob.Folder, prefix, dir string) (count int, err error) {
	objects, err := bucket.List(ctx)
	if err != nil {
		return 0, err
	}
	for _, object := range objects {
		if name, ok := strings.CutPrefix(object.Name, prefix); ok {
			if err := bucket.Download(ctx, object, filepath.Join(dir, name), nil); err != nil {
				return 0, err
			}
			count++
		}
	}
	return count, nil
}

func checkFile(dir string, want blob.File) error {
	file, err := os.Open(filepath.Join(dir, want.Name))
	if err != nil {
		return fmt.Errorf("%s is in the manifest, and was not downloaded: %w", want.Name, err)
	}
	defer file.Close()
	hash := sha256.New()
	size, err := io.Copy(hash, file)
	if err != nil {
		return err
	}
	if sum := hex.EncodeToString(hash.Sum(nil)); size != want.Size || sum != want.SHA256 {
		return fmt.Errorf("%s has %d bytes and SHA-256 %s, where the manifest says %d and %s", want.Name, size, sum, want.Size, want.SHA256)
	}
	return nil
}

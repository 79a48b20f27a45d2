package llamacpp

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

const maxUnpackedBytes = 1 << 30

// unpack writes the contents of the archive's one top folder into dir, and nowhere else.
func unpack(archive io.Reader, dir string) error {
	unzipped, err := gzip.NewReader(archive)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()

	limited := io.LimitReader(unzipped, maxUnpackedBytes)
	entries := tar.NewReader(limited)
	for {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, limited) // gzip checks its checksum at the very end
			return err
		}
		if err != nil {
			return err
		}
		if err := unpackEntry(root, header, entries); err != nil {
			return err
		}
	}
}

func unpackEntry(root *os.Root, header *tar.Header, content io.Reader) error {
	_, name, _ := strings.Cut(header.Name, "/")
	switch {
	case name == "":
		return nil
	case header.Typeflag == tar.TypeDir:
		return root.MkdirAll(name, 0o755)
	case header.Typeflag == tar.TypeSymlink && isSibling(header.Linkname): // libllama.so, for libllama.so.0
		return root.Symlink(header.Linkname, name)
	case header.Typeflag == tar.TypeReg:
		file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, header.FileInfo().Mode()&0o755)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		return errors.Join(err, file.Close())
	default:
		return fmt.Errorf("%s is neither a file, a folder nor a link within its folder", header.Name)
	}
}

func isSibling(target string) bool { return filepath.IsLocal(target) && !strings.Contains(target, "/") }

package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// input opens a file, or standard input for -, and returns its name for messages.
func (c *cli) input(path string) (io.ReadCloser, string, error) {
	if path == "-" {
		return io.NopCloser(c.stdin), "standard input", nil
	}
	file, err := os.Open(path)
	return file, path, err
}

// writeWhole makes a file that only its owner may read, whole or not at all. It is filled under another name, and then put in place.
func writeWhole(path string, put func(from, to string) error, fill func(io.Writer) error) error {
	aside, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*.partial")
	if err != nil {
		return fmt.Errorf("cannot write %s (%w): choose a folder that exists, and that you may write to", path, errors.Unwrap(err))
	}
	defer os.Remove(aside.Name())
	if err := cmp.Or(fill(aside), aside.Sync(), aside.Close()); err != nil {
		return err
	}
	if err := put(aside.Name(), path); err != nil {
		return err
	}
	if folder, err := os.Open(filepath.Dir(path)); err == nil {
		_, _ = folder.Sync(), folder.Close() // not every file system can
	}
	return nil
}

// private closes a stream to other users if it is a file, as a shell's redirection makes it.
func private(stream io.Writer) io.Writer {
	if file, ok := stream.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			_ = file.Chmod(info.Mode() &^ 0o077) // it may be another user's
		}
	}
	return stream
}

// putNew is [os.Rename], but replaces nothing. The old name may stay.
func putNew(from, to string) error {
	if os.Link(from, to) == nil {
		return nil
	}
	if err := needNew(to); err != nil {
		return err
	}
	return os.Rename(from, to) // on a file system with no links
}

func needNew(path string) error {
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return cmp.Or(err, fmt.Errorf("%s exists already: choose another name, or remove it first", path))
	}
	return nil
}

package app

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
)

// Folder is a server's data folder. Commands on the same machine find the server through it.
type Folder string

const (
	databaseFile = "gauntlet.db"
	lockFile     = "lock"
	adminKeyFile = "admin.key"
	urlFile      = "url"
	movedFile    = "moved" // says which PostgreSQL database has the arena

	stagingFolder  = "restoring"
	replacedPrefix = "replaced-"
)

// databaseFiles go together: a log that stayed would be played back into the next database.
var databaseFiles = []string{databaseFile + "-shm", databaseFile + "-wal", databaseFile + "-journal", databaseFile}

func folderOf(s settings.Settings) (Folder, error) {
	dir, err := s.Server.DataDir()
	return Folder(dir), err
}

// database returns where the arena is: at the PostgreSQL URL or, if that is empty, in the folder.
func (f Folder) database(url string) string { return cmp.Or(url, f.path(databaseFile)) }

func (f Folder) hasDatabase() bool {
	_, err := os.Lstat(f.path(databaseFile))
	return !errors.Is(err, fs.ErrNotExist)
}

// adoptDatabase takes another folder's closed database in place of its own, if it has one, which is set aside.
func (f Folder) adoptDatabase(from Folder) (aside Folder, err error) {
	if aside, err = f.setDatabaseAside(); err != nil {
		return aside, err
	}
	if err := os.Rename(from.path(databaseFile), f.path(databaseFile)); err != nil {
		return aside, err
	}
	if err := f.remove(movedFile); err != nil {
		return aside, err
	}
	entries, err := os.Open(string(f))
	if err != nil {
		return aside, err
	}
	return aside, errors.Join(entries.Sync(), entries.Close())
}

// setDatabaseAside moves the database's files, which may be past reading, to a new data folder. It returns "" if there are none.
func (f Folder) setDatabaseAside() (aside Folder, err error) {
	for _, name := range databaseFiles {
		if _, err := os.Lstat(f.path(name)); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if aside == "" {
			made, err := os.MkdirTemp(string(f), replacedPrefix+time.Now().Format(time.DateOnly)+"-")
			if err != nil {
				return "", err
			}
			aside = Folder(made)
		}
		if err := os.Rename(f.path(name), aside.path(name)); err != nil {
			return aside, err
		}
	}
	return aside, nil
}

func (f Folder) path(name string) string { return filepath.Join(string(f), name) }

func (f Folder) read(name string) string {
	content, _ := os.ReadFile(f.path(name)) // an absent file is an empty one
	return strings.TrimSpace(string(content))
}

// write replaces a file that only its owner may read, whole or not at all.
func (f Folder) write(name, line string) error {
	aside := f.path(name + ".new")
	if err := os.WriteFile(aside, []byte(line+"\n"), 0o600); err != nil {
		return errors.Join(err, f.remove(name+".new"))
	}
	return os.Rename(aside, f.path(name))
}

func (f Folder) remove(name string) error {
	if err := os.Remove(f.path(name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// URL returns the address of the server that runs on the folder, or "".
func (f Folder) URL() string { return f.read(urlFile) }

// Demo returns the folder that the demo uses in place of f, so that its loose rules never meet a real arena.
func (f Folder) Demo() Folder { return f + "-demo" }

// StartedAt returns when the server that runs on the folder started, or the zero time.
func (f Folder) StartedAt() time.Time {
	info, err := os.Stat(f.path(urlFile))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// AdminKey returns the first admin key if the server made it, or "".
func (f Folder) AdminKey() string { return f.read(adminKeyFile) }

// AdminKeyPath returns where the server keeps an admin key that it made.
func (f Folder) AdminKeyPath() string { return f.path(adminKeyFile) }

func (f Folder) rememberURL(url string) error { return f.write(urlFile, url) }
func (f Folder) forgetURL() error             { return f.remove(urlFile) }

// lock makes the folder private, and this server's alone until unlock is called or the process dies.
func (f Folder) lock() (unlock func() error, err error) {
	lock := flock.New(f.path(lockFile))
	locked := false
	if err = cmp.Or(os.MkdirAll(string(f), 0o700), f.makePrivate()); err == nil {
		locked, err = lock.TryLock()
	}
	switch {
	case err != nil:
		return nil, fault.New(fault.Blocked, "data_folder_unusable", "cannot use %s as the data folder (%v)", f, err).
			WithHint("choose another with --data")
	case !locked:
		return nil, fault.New(fault.Conflict, "data_folder_in_use", "another Gauntlet server is using %s", f).
			WithHint("use that one (%s), stop it, or choose another folder with --data", cmp.Or(f.URL(), "once it has started"))
	}
	return lock.Close, nil
}

// lockStopped is lock for a command that needs the folder's server to have stopped.
func (f Folder) lockStopped() (unlock func() error, err error) {
	if unlock, err = f.lock(); fault.Is(err, "data_folder_in_use") {
		err = fault.From(err).WithHint("stop it first")
	}
	return unlock, err
}

// settleAdminKey returns the given key, and drops the one that it replaces; or
// else the folder's own, which it makes if need be.
func (f Folder) settleAdminKey(given string) (string, error) {
	kept := f.AdminKey()
	switch {
	case given != "" && given != kept:
		return given, f.remove(adminKeyFile)
	case kept != "":
		return kept, nil
	}
	made := account.NewSecret()
	return made, f.write(adminKeyFile, made)
}

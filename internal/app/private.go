package app

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// ownEntries are the patterns of all that Gauntlet makes in a data folder.
var ownEntries = []string{
	databaseFile + "*", lockFile, adminKeyFile + "*", urlFile, movedFile, stagingFolder, replacedPrefix + "*",
	"artifacts", "building", "downloads", "scorers", "sockets",
}

// makePrivate closes Gauntlet's entries to other users, and the folder too unless it is shared with
// other files, as a home folder or /tmp is.
func (f Folder) makePrivate() error {
	entries, err := os.ReadDir(string(f))
	if err != nil {
		return err
	}
	shared := false
	for _, entry := range entries {
		own := slices.ContainsFunc(ownEntries, func(pattern string) bool {
			matched, _ := filepath.Match(pattern, entry.Name())
			return matched
		})
		if shared = shared || !own; own {
			closeToOthers(f.path(entry.Name()))
		}
	}
	if !shared {
		closeToOthers(string(f))
	}
	return nil
}

// closeToOthers does what it can: a mounted volume may belong to another user, or have no modes.
func closeToOthers(path string) {
	if info, err := os.Stat(path); err == nil && info.Mode()&fs.ModeSticky == 0 {
		_ = os.Chmod(path, info.Mode()&^0o077)
	}
}

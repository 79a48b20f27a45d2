package process

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"syscall"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/serving/fleet"
)

const (
	socketSuffix  = ".sock" // by which llama-server tells a socket from a host name
	maxSocketPath = 103     // on macOS; Linux allows four more
)

// socketDir is a folder that only this user can enter, which is all that guards the engines.
type socketDir string

// chooseSocketDir picks a folder inside dir, unless its sockets' paths would be
// too long or unfit for a URL. Then it picks one in /tmp that is named after
// dir, so that a restart finds it again; $TMPDIR is itself too long on macOS.
func chooseSocketDir(dir string) (socketDir, error) {
	path, err := filepath.Abs(filepath.Join(dir, "sockets"))
	if err != nil {
		return "", err
	}
	fits := len(path)+len("/")+maxIDLength+len(socketSuffix) <= maxSocketPath
	if fits && (&url.URL{Path: path}).EscapedPath() == path {
		return socketDir(path), nil
	}
	sum := sha256.Sum256([]byte(path))
	return socketDir(fmt.Sprintf("/tmp/gauntlet-%d-%x", os.Getuid(), sum[:8])), nil
}

func (d socketDir) path(id fleet.DeploymentID) string {
	return filepath.Join(string(d), string(id)+socketSuffix)
}

// scratch names a folder for an engine's own sockets and files. vLLM calls each by a UUID,
// for which a folder named by the id itself would leave no room.
func (d socketDir) scratch(id fleet.DeploymentID) string {
	sum := sha256.Sum256([]byte(id))
	return filepath.Join(string(d), fmt.Sprintf("%x", sum[:8]))
}

// create makes the folder, and refuses one that someone else put there first.
func (d socketDir) create() error {
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return fmt.Errorf("make the folder for the engines' sockets: %w", err)
	}
	info, err := os.Lstat(string(d))
	if err != nil {
		return err
	}
	if owner, ok := info.Sys().(*syscall.Stat_t); !ok || !info.IsDir() || int(owner.Uid) != os.Geteuid() {
		return fault.New(fault.Blocked, "socket_folder_unsafe", "%s is a link or belongs to another user, so engines cannot listen there", d).
			WithHint("remove it, or use another data folder")
	}
	return os.Chmod(string(d), 0o700)
}

// reset leaves the folder empty.
func (d socketDir) reset() error {
	if err := d.create(); err != nil { // first, to learn that it is ours to remove
		return err
	}
	if err := d.remove(); err != nil {
		return err
	}
	return d.create()
}

func (d socketDir) remove() error { return os.RemoveAll(string(d)) }

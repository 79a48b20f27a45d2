package testenv

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

var announced sync.Map // the reasons that this package's tests have given

// announceSkip tells the person at the terminal, once for each package and reason.
// It goes around `go test`, which without -v hides all that a passing package prints.
func announceSkip(why string) {
	if _, repeated := announced.LoadOrStore(why, true); repeated || testing.Verbose() {
		return
	}
	terminal, err := os.OpenFile("/dev/tty", os.O_WRONLY, 0)
	if err != nil {
		return
	}
	defer terminal.Close()
	fmt.Fprintf(terminal, "skip\tsome tests of %s: %s\n", strings.TrimSuffix(filepath.Base(os.Args[0]), ".test"), why)
}

package llamacpp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"gauntlet/internal/platform/child"
)

// probeTimeout allows for the first run on a Mac, which compiles shaders.
const probeTimeout = time.Minute

var errSilent = errors.New(serverName + " did not answer within a minute")

// output runs llama-server to its end.
func (i Install) output(ctx context.Context, args ...string) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, probeTimeout, errSilent)
	defer cancel()
	var output strings.Builder
	err := run(ctx, &output, i.Server, args...)
	return output.String(), err
}

// logUntil starts llama-server on a model that makeModel creates, and returns its log as far
// as the marker. Some facts are only logged. It is an error if the server ends before the marker.
func (i Install) logUntil(ctx context.Context, marker string, makeModel func(path string) error) (string, error) {
	dir, err := os.MkdirTemp("/tmp", "gauntlet-") // $TMPDIR may be too long for a socket
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	model := filepath.Join(dir, "none.gguf")
	if err := makeModel(model); err != nil {
		return "", err
	}

	running, stop := context.WithTimeoutCause(ctx, probeTimeout, errSilent)
	defer stop()
	log := &watchedLog{marker: marker, reached: stop}
	cmd := child.Command(running, i.Server, "--verbose", "--offline", "--model", model, "--host", filepath.Join(dir, "none.sock"))
	cmd.Output, cmd.Grace = log, 0
	err = cmd.Run()
	if text := log.text.String(); strings.Contains(text, marker) {
		return text, nil
	}
	if err == nil {
		err = errors.New(serverName + " ended at once")
	}
	return "", withTail(err, cmd)
}

// watchedLog collects output, and calls reached once that holds the marker.
type watchedLog struct {
	marker  string
	reached func()
	text    strings.Builder
}

func (l *watchedLog) Write(p []byte) (int, error) {
	l.text.Write(p)
	if strings.Contains(l.text.String(), l.marker) {
		l.reached()
	}
	return len(p), nil
}

func run(ctx context.Context, output io.Writer, program string, args ...string) error {
	cmd := child.Command(ctx, program, args...)
	cmd.Output = output
	return withTail(cmd.Run(), cmd)
}

func withTail(err error, cmd *child.Cmd) error {
	if tail := cmd.Tail(); err != nil && len(tail) > 0 {
		return fmt.Errorf("%w (%s)", err, strings.Join(tail[max(0, len(tail)-3):], "; "))
	}
	return err
}

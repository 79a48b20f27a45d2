package process_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gauntlet/internal/model/checkpoint/modeltest"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/serving/fleet"
	"gauntlet/internal/serving/fleet/process"
	"gauntlet/internal/serving/fleet/process/processtest"
	"gauntlet/internal/testenv"
)

func TestMain(m *testing.M) {
	if os.Args[0] == "doomed" {
		panic(playGauntlet(os.Args[1], os.Args[2], os.Args[3]))
	}
	m.Run()
}

// playGauntlet starts an engine, prints its URL once it is healthy, and waits to be killed.
func playGauntlet(server, dir, weights string) error {
	ctx := context.Background()
	runtime, err := process.New(process.Config{Server: at(server), Dir: dir, Threads: 1})
	if err != nil {
		return err
	}
	if err := runtime.Ensure(ctx, spec(weights)); err != nil {
		return err
	}
	for ; ; time.Sleep(10 * time.Millisecond) {
		switch list, _ := runtime.List(ctx); list[0].Phase {
		case fleet.Loading:
		case fleet.Healthy:
			fmt.Println(list[0].URL)
			_, err := io.Copy(io.Discard, os.Stdin)
			return err
		default:
			return fmt.Errorf("%+v", list[0])
		}
	}
}

func shortDir(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "g") //nolint:usetesting // the test's own folder is too long for a socket
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	return dir
}

func TestAKilledGauntletLeavesNoEngineAndARestartNoSocket(t *testing.T) {
	t.Parallel()
	dir, weights := filepath.Join(t.TempDir(), strings.Repeat("long", 30)), modeltest.TinyGGUF(t)
	gauntlet := exec.CommandContext(t.Context(), os.Args[0], filepath.Join(testenv.LlamaCpp(t), "llama-server"), dir, weights)
	gauntlet.Args[0], gauntlet.Stderr = "doomed", os.Stderr
	_, err := gauntlet.StdinPipe()
	must(t, err)
	output, err := gauntlet.StdoutPipe()
	must(t, err)
	must(t, gauntlet.Start())
	var address string
	_, err = fmt.Fscanln(output, &address)
	must(t, err)
	wantGenerates(t, address)

	must(t, gauntlet.Process.Kill())
	_ = gauntlet.Wait()
	for deadline := time.Now().Add(time.Minute); listens(socketOf(address)); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the engine outlived Gauntlet")
		}
	}

	restarted := processtest.New(t, process.Config{Dir: dir})
	if _, err := os.Stat(socketOf(address)); err == nil {
		t.Error("the old socket is still there")
	}
	must(t, restarted.Ensure(t.Context(), spec(weights)))
	if got := processtest.Await(t, restarted, id, fleet.Healthy).URL; got != address {
		t.Errorf("the URL changed from %s to %s", address, got)
	}
}

func listens(socket string) bool {
	conn, err := net.Dial("unix", socket)
	return err == nil && conn.Close() == nil
}

func TestSocketsArePrivateInAnyDataFolderAndGoneAfterClose(t *testing.T) {
	t.Parallel()
	longest := spec(modeltest.TinyGGUF(t))
	longest.ID = fleet.DeploymentID(strings.Repeat("a", 48))
	for _, name := range []string{"short", "my data #1", strings.Repeat("long", 30)} {
		dir := filepath.Join(shortDir(t), name)
		runtime := processtest.New(t, process.Config{Dir: dir})
		must(t, runtime.Ensure(t.Context(), longest))
		address, err := url.Parse(processtest.Await(t, runtime, longest.ID, fleet.Healthy).URL)
		must(t, err)
		if !listens(address.Path) || strings.HasPrefix(address.Path, dir) != (name == "short") {
			t.Errorf("%s: the engine is at %s", name, address)
		}
		sockets := filepath.Dir(address.Path)
		if info, err := os.Stat(sockets); err != nil || info.Mode().Perm() != 0o700 {
			t.Errorf("%s: the folder is not private: %v, %v", name, info, err)
		}

		must(t, runtime.Close())
		if _, err := os.Stat(sockets); err == nil {
			t.Errorf("%s: the folder is still there", name)
		}
	}
}

func TestALinkInPlaceOfTheSocketFolderIsRefused(t *testing.T) {
	t.Parallel()
	dir := shortDir(t)
	must(t, os.Symlink(t.TempDir(), filepath.Join(dir, "sockets")))
	if _, err := process.New(process.Config{Dir: dir}); !fault.Is(err, "socket_folder_unsafe") {
		t.Errorf("New() = %v", err)
	}
}

package blobtest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"gauntlet/internal/platform/blob"
	"gauntlet/internal/platform/child"
	"gauntlet/internal/testenv"
)

const identities = `{"identities": [
  {"name": "admin", "credentials": [{"accessKey": %q, "secretKey": %q}], "actions": ["Admin", "Read", "Write", "List"]},
  {"name": "reader", "credentials": [{"accessKey": %q, "secretKey": %q}], "actions": ["Read", "List"]}
]}`

const startLimit = 2 * time.Minute

// Start runs a store until the test ends. Call it before starting other servers, which can then start while it warms up.
func Start(t testing.TB) *Server {
	t.Helper()
	weed := testenv.ClusterProgram(t, "weed")
	for try := 1; ; try++ {
		s, err := start(t, weed)
		if err == nil {
			return s
		}
		if try == 3 || !strings.Contains(err.Error(), "address already in use") {
			t.Fatalf("SeaweedFS did not start: %v", err)
		}
	}
}

func start(t testing.TB, weed string) (*Server, error) {
	s := &Server{
		admin:  blob.Credentials{AccessKey: rand.Text(), SecretKey: rand.Text()},
		reader: blob.Credentials{AccessKey: rand.Text(), SecretKey: rand.Text()},
	}
	// The folder holds unix sockets, whose paths must be shorter than those of t.TempDir.
	dir, err := os.MkdirTemp("", "weed") //nolint:usetesting // See above.
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	config := filepath.Join(dir, "s3.json")
	text := fmt.Appendf(nil, identities, s.admin.AccessKey, s.admin.SecretKey, s.reader.AccessKey, s.reader.SecretKey)
	if err := os.WriteFile(config, text, 0o600); err != nil {
		return nil, err
	}
	args := []string{
		"-logtostderr", "server", "-dir=" + dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1",
		"-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=1024",
		"-volume.max=1000", "-volume.minFreeSpace=0", "-filer.localSocket=" + filepath.Join(dir, "filer"),
		"-s3", "-s3.config=" + config, "-s3.port.iceberg=0", "-s3.iam=false", "-s3.localSocket=" + filepath.Join(dir, "s3"),
	}
	parts := []string{"s3", "master", "volume", "filer"}
	ports, err := freePorts(t.Context(), 2*len(parts))
	if err != nil {
		return nil, err
	}
	addresses := map[string]string{}
	for i, part := range parts {
		port, grpc := ports[2*i], ports[2*i+1]
		addresses[part] = fmt.Sprintf("127.0.0.1:%d", port)
		args = append(args, fmt.Sprintf("-%s.port=%d", part, port), fmt.Sprintf("-%s.port.grpc=%d", part, grpc))
		t.Cleanup(func() { _ = os.Remove(fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%d.sock", part, grpc)) }) // No flag moves it.
	}
	s.address = addresses["s3"]

	// The store outlives t.Context, so that cleanups which were registered later can still use it.
	ctx, stop := context.WithCancelCause(context.WithoutCancel(t.Context()))
	cmd := child.Command(ctx, weed, args...)
	cmd.Env = []string{"WEED_MASTER_VOLUME_GROWTH_COPY_1=1"} // one volume for each bucket, not seven
	cmd.Grace = time.Millisecond
	if err := cmd.Start(); err != nil {
		stop(nil)
		return nil, err
	}
	t.Cleanup(func() { stop(nil); _ = cmd.Wait() })
	go func() { stop(cmd.Wait()) }()
	if err := s.await(ctx, t); err != nil {
		stop(nil)
		return nil, fmt.Errorf("%w\n%s", err, strings.Join(cmd.Tail(), "\n"))
	}
	s.warm = sync.OnceValue(func() error { return warmUp(ctx, addresses["master"]) })
	return s, nil
}

// await returns once the store takes this server's keys, which no other listener on its port would.
func (s *Server) await(ctx context.Context, t testing.TB) error {
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	client := s.client(t)
	for {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", s.address)
		if err == nil {
			_ = conn.Close()
			if _, err = client.ListBuckets(ctx); err == nil {
				return nil
			}
		}
		select {
		case <-time.After(20 * time.Millisecond):
		case <-ctx.Done():
			return errors.Join(context.Cause(ctx), err)
		}
	}
}

// warmUp returns once the store takes writes. SeaweedFS 4.18 stalls or fails them from the making of its first volume
// until 15 seconds after its start, and holds back a second volume for just as long.
func warmUp(ctx context.Context, master string) error {
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	url := "http://" + master + "/vol/grow?count=2"
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("%s answered %s", url, response.Status)
	}
	return nil
}

func freePorts(ctx context.Context, n int) ([]int, error) {
	ports := make([]int, n)
	for i := range ports {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		ports[i] = listener.Addr().(*net.TCPAddr).Port
	}
	return ports, nil
}

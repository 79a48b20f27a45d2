package testenv

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// nginxConfig leaves every timeout and buffer at its default.
const nginxConfig = `daemon off; master_process off; pid nginx.pid; error_log stderr;
events {}
http {
	access_log off;
	client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
	server { listen %s; location / { proxy_pass %s; proxy_set_header Host $http_host; } }
}`

// Nginx runs a real nginx on loopback, in front of a server, until the test ends. It returns its URL.
func Nginx(t testing.TB, upstream string) string {
	t.Helper()
	program, dir := needSlow(t, "GAUNTLET_TEST_NGINX", "nginx"), t.TempDir()
	free, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address, config := free.Addr().String(), filepath.Join(dir, "nginx.conf")
	_ = free.Close() // for nginx to take
	if err := os.WriteFile(config, fmt.Appendf(nil, nginxConfig, address, upstream), 0o644); err != nil {
		t.Fatal(err)
	}
	nginx := exec.CommandContext(t.Context(), program, "-p", dir, "-c", config, "-e", "stderr")
	nginx.Stderr = t.Output()
	if err := nginx.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = nginx.Wait() }) // the test's context kills it
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", address); err == nil {
			_ = conn.Close()
			return "http://" + address
		}
	}
	t.Fatal("nginx did not start")
	return ""
}

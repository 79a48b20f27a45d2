// Package kubetest gives tests a real Kubernetes API server that holds KServe's CRD
// and the chart's RBAC. No container can run there, so a [Node] stands in for the
// kubelet and for KServe's controller; `make kserve` runs the real controller.
// Importing the package stands in for a TestMain that calls [child.Main].
package kubetest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"gauntlet/internal/platform/child"
	"gauntlet/internal/testenv"
)

func init() { child.Main() }

// A Cluster is etcd and kube-apiserver on loopback. It takes seconds to start and
// a namespace does not, so subtests should share one.
type Cluster struct {
	owner    testing.TB // whose end stops the programs
	dir      string
	identity identity
	address  string
	admin    dynamic.Interface
	rest     rest.Interface // the admin again, for what the dynamic client cannot say

	controllers sync.Once
}

// Start runs a cluster until the test ends.
func Start(t testing.TB) *Cluster {
	t.Helper()
	c := startBare(t)
	crd, err := readCRD()
	must(t, err)
	must(t, c.installCRDs(t.Context(), crd))
	return c
}

// startBare runs a cluster that knows nothing of KServe.
func startBare(t testing.TB) *Cluster {
	t.Helper()
	c := &Cluster{owner: t, dir: t.TempDir()}
	c.identity = newIdentity(t, c.dir)
	err := c.boot()
	for tries := 1; tries < 5 && err != nil && strings.Contains(err.Error(), "address already in use"); tries++ {
		err = c.boot()
	}
	must(t, err)
	return c
}

// Address returns the API server's host and port.
func (c *Cluster) Address() string { return c.address }

// boot starts both programs on ports that were free a moment ago.
func (c *Cluster) boot() error {
	ctx, abandon := context.WithCancelCause(context.Background())
	addresses := freeAddresses(c.owner, 3)
	etcd, peer := "http://"+addresses[0], "http://"+addresses[1]
	c.address = addresses[2]
	c.connect()

	c.launch(ctx, abandon, testenv.ClusterProgram(c.owner, "etcd"), nil, "--data-dir", c.owner.TempDir(), "--unsafe-no-fsync",
		"--listen-client-urls", etcd, "--advertise-client-urls", etcd,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer)
	c.launch(ctx, abandon, testenv.ClusterProgram(c.owner, "kube-apiserver"), nil, c.serverFlags(etcd)...)
	err := await(ctx, func() error { return c.rest.Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error() })
	if err != nil {
		abandon(err)
	}
	return err
}

func (c *Cluster) serverFlags(etcd string) []string {
	host, port, _ := net.SplitHostPort(c.address)
	certificate, key := filepath.Join(c.dir, certificateFile), filepath.Join(c.dir, keyFile)
	return []string{
		"--etcd-servers", etcd,
		"--bind-address", host, "--advertise-address", host, "--secure-port", port,
		"--tls-cert-file", certificate, "--tls-private-key-file", key,
		"--token-auth-file", filepath.Join(c.dir, tokensFile), "--authorization-mode", "RBAC",
		"--service-account-issuer", "https://" + c.address,
		"--service-account-key-file", key, "--service-account-signing-key-file", key,
		"--service-cluster-ip-range", "10.0.0.0/24", "--endpoint-reconciler-type", "none",
		"--enable-priority-and-fairness=false", "--profiling=false",
		// The cache and watch-lists need progress reports, which etcd 3.4 lacks.
		"--watch-cache=false", "--feature-gates=WatchList=false",
	}
}

func (c *Cluster) connect() {
	config := dynamic.ConfigFor(&rest.Config{
		Host:            "https://" + c.address,
		BearerToken:     c.identity.adminToken,
		TLSClientConfig: rest.TLSClientConfig{CAData: c.identity.certificate},
		QPS:             -1,
		WarningHandler:  rest.NoWarnings{},
	})
	client, err := rest.UnversionedRESTClientFor(config)
	must(c.owner, err)
	c.rest, c.admin = client, dynamic.New(client)
}

// runControllers starts some of Kubernetes's controllers, once. Until they are
// needed they stay off, which leaves every status to the test.
func (c *Cluster) runControllers(names ...string) {
	c.controllers.Do(func() {
		c.runAsAdmin(testenv.ClusterProgram(c.owner, "kube-controller-manager"), nil, "--controllers="+strings.Join(names, ","),
			"--secure-port=0", "--leader-elect=false", "--kube-api-qps=1000", "--kube-api-burst=1000")
	})
}

// runAsAdmin runs a controller, and fails the cluster's test if it stops sooner. The context then says why.
func (c *Cluster) runAsAdmin(path string, env []string, args ...string) context.Context {
	ctx, abandon := context.WithCancelCause(context.Background())
	kubeconfig := c.identity.kubeconfig(c.owner, c.address, "default", c.identity.adminToken)
	c.launch(ctx, abandon, path, env, append(args, "--kubeconfig", kubeconfig)...)
	c.owner.Cleanup(func() {
		if err := context.Cause(ctx); err != nil {
			c.owner.Error(err)
		}
	})
	return ctx
}

// launch runs one of the cluster's programs until ctx or the cluster's test ends.
// Should it stop sooner, abandon is told why.
func (c *Cluster) launch(ctx context.Context, abandon context.CancelCauseFunc, path string, env []string, args ...string) {
	program := child.Command(ctx, path, args...)
	program.Grace = 0
	program.Env = append([]string{"GOGC=200"}, env...)
	must(c.owner, program.Start())
	go func() {
		abandon(fmt.Errorf("%s stopped: %w\n%s", filepath.Base(path), program.Wait(), strings.Join(program.Tail(), "\n")))
	}()
	c.owner.Cleanup(func() {
		abandon(errors.New("the test has ended"))
		_ = program.Wait()
	})
}

func freeAddresses(t testing.TB, count int) []string {
	addresses := make([]string, count)
	for i := range addresses {
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
		must(t, err)
		defer listener.Close()
		addresses[i] = listener.Addr().String()
	}
	return addresses
}

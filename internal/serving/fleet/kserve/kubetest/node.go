package kubetest

import (
	"context"
	"errors"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"gauntlet/internal/platform/blob"
	"gauntlet/internal/platform/retry"
	"gauntlet/internal/serving/fleet/process/processtest"
)

// NodeConfig is what a node has in place of images and credentials.
type NodeConfig struct {
	// Gauntlet is the path of the binary that Jobs run.
	Gauntlet string
	// Stores are where weights are downloaded from, chosen by bucket.
	Stores []blob.Config
}

// A Node plays the kubelet and KServe's controller for one namespace. A Job's pod
// runs its real command, and a service's pod checks its real weights before it
// answers as a fake vLLM. Kubernetes's own controllers run the Jobs and collect garbage.
type Node struct {
	ns       *Namespace
	config   NodeConfig
	vllmDir  string
	logf     func(format string, args ...any)
	workers  sync.WaitGroup
	statuses map[types.UID]writtenStatus // of services; only run touches it

	mu        sync.Mutex
	pods      map[string]*pod // by name, until the API server has none such
	holds     []chan struct{} // each closes on its release
	crashLine string
	jobRuns   int
}

// RunNode runs a node until the test ends.
func (ns *Namespace) RunNode(t testing.TB, config NodeConfig) *Node {
	t.Helper()
	ns.cluster.runControllers("job", "garbagecollector")
	n := &Node{ns: ns, config: config, vllmDir: processtest.FakeGPUHost(t), logf: t.Logf, pods: map[string]*pod{}, statuses: map[types.UID]writtenStatus{}}
	kubelet := httptest.NewTLSServer(n.logRoutes())
	t.Cleanup(kubelet.Close)
	must(t, n.register(t.Context(), kubelet.Listener.Addr()))

	// It outlives the test's context, so that what the test started later may still use it while stopping.
	ctx, stop := context.WithCancel(context.WithoutCancel(t.Context()))
	changed := make(chan struct{}, 1)
	n.workers.Go(func() { n.watch(ctx, pods, changed) })
	n.workers.Go(func() { n.watch(ctx, inferenceServices, changed) })
	n.workers.Go(func() { n.run(ctx, changed) })
	t.Cleanup(func() {
		stop()
		n.workers.Wait()
	})
	return n
}

// HoldStarts keeps services that begin to load from now on loading, until the release.
func (n *Node) HoldStarts() (release func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	hold := make(chan struct{})
	n.holds = append(n.holds, hold)
	return sync.OnceFunc(func() { close(hold) })
}

// CrashLoop makes every later start of an engine print the line and exit with code 1.
// An empty line ends that, and those that were crashing recover.
func (n *Node) CrashLoop(logLine string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.crashLine = logLine
}

var errEvicted = errors.New("the node was low on resource: ephemeral-storage")

// EvictJobs stops the pods of Jobs and marks them Evicted, and returns once that is done.
// Kubernetes waits 10 s before it replaces a failed pod.
func (n *Node) EvictJobs() {
	var evicted []*pod
	n.mu.Lock()
	for _, p := range n.pods {
		if p.ownerKind() == "Job" {
			p.stop(errEvicted)
			evicted = append(evicted, p)
		}
	}
	n.mu.Unlock()
	for _, p := range evicted {
		<-p.ended
	}
}

// JobRuns counts the times that a Job's command has been started.
func (n *Node) JobRuns() int {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.jobRuns
}

// retryDelay follows a request that failed, most often by losing a race with a deletion.
const retryDelay = 200 * time.Millisecond

// run puts the namespace right after each change.
func (n *Node) run(ctx context.Context, changed <-chan struct{}) {
	for {
		var retry <-chan time.Time
		if err := n.sync(ctx); err != nil {
			n.report(ctx, err)
			retry = time.After(retryDelay)
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
		case <-retry:
		}
	}
}

func (n *Node) sync(ctx context.Context) error {
	podList, err := n.ns.in(pods).List(ctx, meta.ListOptions{})
	if err != nil {
		return err
	}
	return errors.Join(n.syncPods(ctx, podList.Items), n.syncServices(ctx, podList.Items))
}

// watch signals each change, and also when it may have missed one.
func (n *Node) watch(ctx context.Context, resource schema.GroupVersionResource, changed chan<- struct{}) {
	for ; ctx.Err() == nil; _ = retry.Sleep(ctx, retryDelay) {
		watcher, err := n.ns.in(resource).Watch(ctx, meta.ListOptions{})
		for open := err == nil; open; _, open = <-watcher.ResultChan() {
			select {
			case changed <- struct{}{}:
			default:
			}
		}
	}
}

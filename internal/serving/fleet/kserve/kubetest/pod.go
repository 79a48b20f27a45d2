package kubetest

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"sync"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// podSpec is what the node reads of one.
type podSpec struct {
	InitContainers []containerSpec
	Containers     []containerSpec
	RestartPolicy  string
	Volumes        []struct {
		Name     string
		EmptyDir *struct{}
	}
}

// A pod is one that the node runs. Only its own goroutine changes it.
type pod struct {
	node   *Node
	object *unstructured.Unstructured // as it was when admitted
	spec   podSpec
	dir    string // stands in for its volumes
	inits  []*container
	main   *container

	publish func() // writes its status to the API server
	stop    context.CancelCauseFunc
	ended   chan struct{}
	removal sync.Once

	mu      sync.Mutex // guards the containers too
	url     string     // of an engine, once it has answered
	outcome fields     // added to its status once it has ended
}

func newPod(n *Node, object *unstructured.Unstructured) (*pod, error) {
	var decoded struct{ Spec podSpec }
	if err := decode(object, &decoded); err != nil {
		return nil, err
	}
	p := &pod{node: n, object: object, spec: decoded.Spec, ended: make(chan struct{})}
	for _, spec := range p.spec.InitContainers {
		p.inits = append(p.inits, newContainer(p, spec))
	}
	p.main = newContainer(p, p.spec.Containers[0])
	return p, nil
}

func (p *pod) ownerKind() string {
	if owner := meta.GetControllerOf(p.object); owner != nil {
		return owner.Kind
	}
	return ""
}

func (p *pod) containers() []*container { return append(slices.Clip(p.inits), p.main) }

// start calls run in the background, and gives the pod its last phase when that returns.
func (p *pod) start(nodeCtx context.Context, run func(context.Context, *pod)) {
	n := p.node
	p.publish = func() { n.report(nodeCtx, n.ns.patchStatus(nodeCtx, pods, p.object, p.status())) }
	ctx, stop := context.WithCancelCause(nodeCtx)
	p.stop = stop
	n.workers.Go(func() {
		defer close(p.ended)
		var err error
		if p.dir, err = os.MkdirTemp("", "pod"); err != nil { // a test's own folder is too long for a socket
			n.report(nodeCtx, err)
			return
		}
		defer os.RemoveAll(p.dir)
		p.publish()
		run(ctx, p)
		p.change(func() { p.outcome = p.conclude(context.Cause(ctx)) })
	})
}

// change makes an edit, and then tells the API server.
func (p *pod) change(edit func()) {
	p.mu.Lock()
	edit()
	p.mu.Unlock()
	p.publish()
}

func (p *pod) conclude(cause error) fields {
	switch ending := p.main.state.Terminated; {
	case ending != nil && ending.ExitCode == 0:
		return fields{"phase": "Succeeded"}
	case errors.Is(cause, errEvicted):
		return fields{"phase": "Failed", "reason": "Evicted", "message": cause.Error(), "conditions": []fields{
			{"type": "DisruptionTarget", "status": "True", "reason": "TerminationByKubelet"},
			{"type": "Ready", "status": "False"},
		}}
	default:
		return fields{"phase": "Failed"}
	}
}

func (p *pod) status() fields {
	p.mu.Lock()
	defer p.mu.Unlock()
	var inits []fields
	for _, c := range p.inits {
		inits = append(inits, c.status())
	}
	status := fields{
		"phase":                 "Pending",
		"startTime":             p.object.GetCreationTimestamp(),
		"conditions":            []fields{{"type": "PodScheduled", "status": "True"}, {"type": "Ready", "status": truth(p.main.ready)}},
		"initContainerStatuses": inits,
		"containerStatuses":     []fields{p.main.status()},
	}
	if len(p.main.logs) > 0 {
		status["phase"] = "Running"
	}
	maps.Copy(status, p.outcome)
	return status
}

// truth spells a condition's status.
func truth(b bool) string {
	if b {
		return "True"
	}
	return "False"
}

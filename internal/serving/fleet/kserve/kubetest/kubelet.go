package kubetest

import (
	"context"
	"errors"
	"maps"
	"net"
	"slices"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// register tells the API server where to fetch this node's logs. The node has its namespace's name.
func (n *Node) register(ctx context.Context, kubelet net.Addr) error {
	address := kubelet.(*net.TCPAddr)
	_, err := n.ns.Admin.Resource(nodes).Create(ctx, coreObject("Node", n.ns.Name, fields{"status": fields{
		"addresses":       []fields{{"type": "InternalIP", "address": address.IP.String()}},
		"daemonEndpoints": fields{"kubeletEndpoint": fields{"Port": address.Port}},
	}}), meta.CreateOptions{})
	return err
}

// syncPods starts the new pods of Jobs and services, and stops those that are deleted.
func (n *Node) syncPods(ctx context.Context, listed []unstructured.Unstructured) error {
	n.mu.Lock()
	maps.DeleteFunc(n.pods, func(_ string, p *pod) bool {
		gone := !slices.ContainsFunc(listed, func(object unstructured.Unstructured) bool { return object.GetUID() == p.object.GetUID() })
		if gone {
			p.stop(nil)
		}
		return gone
	})
	n.mu.Unlock()

	var failures []error
	for _, object := range listed {
		switch p := n.pod(object.GetName()); {
		case object.GetDeletionTimestamp() != nil && p != nil:
			p.stop(nil)
			p.removal.Do(func() { n.workers.Go(func() { n.remove(ctx, p) }) })
		case object.GetDeletionTimestamp() == nil && p == nil:
			failures = append(failures, n.admit(ctx, &object))
		}
	}
	return errors.Join(failures...)
}

func (n *Node) pod(name string) *pod {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.pods[name]
}

// admit schedules a pod here and starts it. One that a test made by hand is left alone.
func (n *Node) admit(ctx context.Context, object *unstructured.Unstructured) error {
	p, err := newPod(n, object)
	if err != nil {
		return err
	}
	run := map[string]func(context.Context, *pod){"Job": n.runJob, "InferenceService": n.runEngine}[p.ownerKind()]
	if run == nil {
		return nil
	}
	binding := coreObject("Binding", object.GetName(), fields{"target": fields{"kind": "Node", "name": n.ns.Name}})
	if _, err := n.ns.in(pods).Create(ctx, binding, meta.CreateOptions{}, "binding"); err != nil {
		return unlessGone(err)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	p.start(ctx, run)
	n.pods[object.GetName()] = p
	return nil
}

// remove completes a deletion, which waits for the kubelet's word that the pod has stopped.
func (n *Node) remove(ctx context.Context, p *pod) {
	<-p.ended
	n.report(ctx, unlessGone(n.ns.in(pods).Delete(ctx, p.object.GetName(), *meta.NewDeleteOptions(0))))
}

// report logs a failure that the node's own end does not explain.
func (n *Node) report(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		n.logf("node: %v", err)
	}
}

package kubetest

import (
	"cmp"
	"context"
	"crypto/rand"
	"strings"
	"testing"

	apimeta "k8s.io/apimachinery/pkg/api/meta"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
)

// serverAccount is the chart's name for the ServiceAccount that Gauntlet runs as.
const serverAccount = "gauntlet"

// A Namespace holds what the chart installs without its server: the accounts and the Role.
type Namespace struct {
	Name  string
	Admin dynamic.Interface // may do anything, in any namespace

	cluster *Cluster
}

// Namespace makes a new one, whose name has 8 characters.
func (c *Cluster) Namespace(t testing.TB) *Namespace {
	t.Helper()
	ns := &Namespace{Name: "ns" + strings.ToLower(rand.Text()[:6]), Admin: c.admin, cluster: c}
	_, err := c.admin.Resource(namespaces).Create(t.Context(), coreObject("Namespace", ns.Name, nil), meta.CreateOptions{})
	must(t, err)
	for _, object := range append(Render(t, ns.Name, "--set", "server.enabled=false"), coreObject("ServiceAccount", "default", nil)) {
		must(t, ns.Apply(t, object))
	}
	return ns
}

// Apply creates or changes an object as the admin. An unknown field is an error.
func (ns *Namespace) Apply(t testing.TB, object *unstructured.Unstructured) error {
	resource, _ := apimeta.UnsafeGuessKindToResource(object.GroupVersionKind())
	_, err := ns.in(resource).Apply(t.Context(), object.GetName(), object, meta.ApplyOptions{FieldManager: "kubetest"})
	return err
}

// Kubeconfig writes a file that signs in as Gauntlet's ServiceAccount, and returns its path.
// The address is that of a [testenv.Link] to the cluster, or "" for the cluster's own.
func (ns *Namespace) Kubeconfig(t testing.TB, address string) string {
	t.Helper()
	request := coreObject("TokenRequest", serverAccount, fields{"spec": fields{}})
	request.SetAPIVersion("authentication.k8s.io/v1")
	granted, err := ns.in(serviceAccounts).Create(t.Context(), request, meta.CreateOptions{}, "token")
	must(t, err)
	return ns.cluster.identity.kubeconfig(t, cmp.Or(address, ns.cluster.address), ns.Name, text(granted, "status.token"))
}

// Services returns every InferenceService, in order of name.
func (ns *Namespace) Services(t testing.TB) []unstructured.Unstructured {
	t.Helper()
	return ns.list(t, inferenceServices)
}

// Leftovers names every InferenceService, Job, Pod and Secret, as Kind/name.
// The garbage collector takes a moment, so wait for it to be empty.
func (ns *Namespace) Leftovers(t testing.TB) []string {
	t.Helper()
	var names []string
	for _, resource := range []schema.GroupVersionResource{inferenceServices, jobs, pods, secrets} {
		for _, object := range ns.list(t, resource) {
			names = append(names, object.GetKind()+"/"+object.GetName())
		}
	}
	return names
}

func (ns *Namespace) list(t testing.TB, resource schema.GroupVersionResource) []unstructured.Unstructured {
	t.Helper()
	list, err := ns.in(resource).List(context.WithoutCancel(t.Context()), meta.ListOptions{}) // a cleanup may ask
	must(t, err)
	return list.Items
}

func (ns *Namespace) in(resource schema.GroupVersionResource) dynamic.ResourceInterface {
	return ns.Admin.Resource(resource).Namespace(ns.Name)
}

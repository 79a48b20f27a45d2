package deploy

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"gauntlet/internal/platform/hardware"
	"gauntlet/internal/serving/fleet"
	"gauntlet/internal/serving/fleet/kserve"
	"gauntlet/internal/serving/fleet/kserve/kubetest"
)

type fields = map[string]any

func TestChartOnACluster(t *testing.T) {
	cluster := kubetest.Start(t)
	for name, test := range map[string]func(*testing.T, *kubetest.Cluster){
		"is accepted, and its pods are restricted": isAccepted,
		"gives Gauntlet its rights and no others":  givesLeastPrivilege,
		"gives them to a server in another place":  servesAnotherNamespace,
		"lets only the server reach engines":       guardsEngines,
	} {
		t.Run(name, func(t *testing.T) { test(t, cluster) })
	}
}

func install(t *testing.T, ns *kubetest.Namespace, flags ...string) (byKind map[string]*unstructured.Unstructured) {
	t.Helper()
	byKind = map[string]*unstructured.Unstructured{}
	for _, object := range kubetest.Render(t, ns.Name, flags...) {
		check(t, ns.Apply(t, object))
		byKind[object.GetKind()] = object
	}
	return byKind
}

func isAccepted(t *testing.T, cluster *kubetest.Cluster) {
	for _, flags := range [][]string{plain, everything} {
		ns := cluster.Namespace(t)
		namespaces := ns.Admin.Resource(schema.GroupVersionResource{Version: "v1", Resource: "namespaces"})
		restrict := `{"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}`
		_, err := namespaces.Patch(t.Context(), ns.Name, types.MergePatchType, []byte(restrict), meta.PatchOptions{})
		check(t, err)

		// The level is enforced on pods, and not on what makes them.
		template, _, err := unstructured.NestedMap(install(t, ns, flags...)["Deployment"].Object, "spec", "template")
		check(t, err)
		pod := &unstructured.Unstructured{Object: template}
		pod.SetGroupVersionKind(schema.GroupVersionKind{Version: "v1", Kind: "Pod"})
		pod.SetName("server")
		check(t, ns.Apply(t, pod))

		pod.SetName("unconfined")
		unstructured.RemoveNestedField(pod.Object, "spec", "securityContext")
		if err := ns.Apply(t, pod); err == nil || !strings.Contains(err.Error(), "violates PodSecurity") {
			t.Errorf("the level is not enforced: a pod with no security context gives %v", err)
		}
		pod.Object["speck"] = fields{}
		if err := ns.Apply(t, pod); err == nil || !strings.Contains(err.Error(), "speck") {
			t.Errorf("validation is not strict: an unknown field gives %v", err)
		}
	}
}

// may asks the API server whether an account of the namespace home has a right in the namespace there.
func may(t *testing.T, home *kubetest.Namespace, account, there string, r kserve.Right) bool {
	t.Helper()
	reviews := schema.GroupVersionResource{Group: "authorization.k8s.io", Version: "v1", Resource: "subjectaccessreviews"}
	answer, err := home.Admin.Resource(reviews).Create(t.Context(), &unstructured.Unstructured{Object: fields{
		"apiVersion": reviews.GroupVersion().String(), "kind": "SubjectAccessReview",
		"spec": fields{
			"user":               "system:serviceaccount:" + home.Name + ":" + account,
			"groups":             []any{"system:authenticated", "system:serviceaccounts", "system:serviceaccounts:" + home.Name},
			"resourceAttributes": fields{"namespace": there, "verb": r.Verb, "group": r.Group, "resource": r.Resource, "subresource": r.Subresource},
		},
	}}, meta.CreateOptions{})
	check(t, err)
	return asJSON(t, answer).Get("status.allowed").Bool()
}

func connect(t *testing.T, ns *kubetest.Namespace) *kserve.Cluster {
	t.Helper()
	gauntlet, err := kserve.Connect(kserve.Config{Kubeconfig: ns.Kubeconfig(t, ""), Arena: "test", Vendor: hardware.NVIDIA})
	check(t, err)
	return gauntlet
}

func givesLeastPrivilege(t *testing.T, cluster *kubetest.Cluster) {
	ns, other := cluster.Namespace(t), cluster.Namespace(t)
	check(t, connect(t, ns).Check(t.Context()))
	for _, right := range kserve.Rights() {
		if may(t, ns, "gauntlet", other.Name, right) || may(t, ns, "gauntlet", "", right) {
			t.Errorf("Gauntlet may %s outside its namespace", right)
		}
		if may(t, ns, "gauntlet-models", ns.Name, right) {
			t.Errorf("an engine may %s", right)
		}
	}
	for _, right := range []kserve.Right{
		{Verb: "get", Resource: "secrets"},
		{Verb: "list", Resource: "secrets"},
		{Verb: "watch", Resource: "secrets"},
		{Verb: "patch", Resource: "secrets"}, // whose answer is the Secret
		{Verb: "create", Resource: "pods", Subresource: "exec"},
		{Verb: "create", Resource: "serviceaccounts", Subresource: "token"},
		{Verb: "create", Group: "rbac.authorization.k8s.io", Resource: "rolebindings"},
	} {
		if may(t, ns, "gauntlet", ns.Name, right) {
			t.Errorf("Gauntlet may %s", right)
		}
	}
}

func servesAnotherNamespace(t *testing.T, cluster *kubetest.Cluster) {
	server, engines := cluster.Namespace(t), cluster.Namespace(t)
	install(t, engines, slices.Concat(accountsOnly, []string{"--set", "server.namespace=" + server.Name})...)
	for _, right := range kserve.Rights() {
		eventually(t, "the server may "+right.String(), func() bool { return may(t, server, "gauntlet", engines.Name, right) })
	}
}

// eventually allows for the API server's cache of bindings.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it is not so that %s", what)
		}
	}
}

// Only a real network enforces a policy, so this checks whom it selects.
func guardsEngines(t *testing.T, cluster *kubetest.Cluster) {
	ns := cluster.Namespace(t)
	objects := install(t, ns, everything...)
	check(t, connect(t, ns).Ensure(t.Context(), fleet.Spec{ID: "engine", Weights: "s3://models/engine"}))
	engine := ns.Services(t)[0].GetLabels()
	server, _, err := unstructured.NestedStringMap(objects["Deployment"].Object, "spec", "template", "metadata", "labels")
	check(t, err)

	policy := asJSON(t, objects["NetworkPolicy"])
	guarded, admitted := policy.Get("spec.podSelector"), policy.Get("spec.ingress.0.from.0")
	if !selects(t, guarded, engine) || selects(t, guarded, server) {
		t.Errorf("%s must guard engines, and not the server", guarded)
	}
	if pods := admitted.Get("podSelector"); !selects(t, pods, server) || selects(t, pods, engine) ||
		!selects(t, admitted.Get("namespaceSelector"), labels.Set{"kubernetes.io/metadata.name": ns.Name}) {
		t.Errorf("%s must admit the server, and no engine", admitted)
	}
}

func selects(t *testing.T, selector gjson.Result, set labels.Set) bool {
	t.Helper()
	var decoded meta.LabelSelector
	check(t, json.Unmarshal([]byte(selector.Raw), &decoded))
	parsed, err := meta.LabelSelectorAsSelector(&decoded)
	check(t, err)
	return parsed.Matches(set)
}

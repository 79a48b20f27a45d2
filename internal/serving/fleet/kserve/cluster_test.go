package kserve_test

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/hardware"
	"gauntlet/internal/serving/fleet"
	"gauntlet/internal/serving/fleet/kserve"
	"gauntlet/internal/serving/fleet/kserve/kubetest"
)

// TestOnAnAPIServer gives each test a namespace on one real API server, with only the chart's
// rights. No controller runs there: the tests write what KServe and the kubelet would.
func TestOnAnAPIServer(t *testing.T) {
	runInNamespaces(t, kubetest.Start(t),
		goldenManifestsAreAccepted,
		podsMeetTheRestrictedStandard,
		ensureChangesOnlyReplicas,
		othersServicesAreNeverTouched,
		pausedReplicaSparesANewerService,
		serviceBeingDeletedIsNeitherDeadNorInTheWay,
		readinessIsReadFromStatusAndPods,
		crashLoopQuotesTheLogAndEvents,
		listTakesFewRequests,
		addressesOfOlderKServesAreCorrected,
		jobGetsItsSecretAndLosesIt,
		secretSurvivesACrashAndStaysItsHolders,
		othersJobsAreNeverTouched,
		jobStatusIsReadFromThePod,
		jobLogIsFollowed,
		outageIsUnavailableAndPasses,
		checkNamesWhatIsMissing,
		refusalsArePermanent,
		aMisspeltOverlayIsRefused,
	)
}

// runInNamespaces runs the tests at once, each under its function's name.
func runInNamespaces(t *testing.T, server *kubetest.Cluster, tests ...func(*testing.T, *world)) {
	for _, test := range tests {
		name := filepath.Ext(runtime.FuncForPC(reflect.ValueOf(test).Pointer()).Name())[1:]
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newWorld(t, server))
		})
	}
}

// A world is a namespace, and one replica's connection to it.
type world struct {
	*kubetest.Namespace
	*kserve.Cluster
	server     *kubetest.Cluster
	kubeconfig string
}

func newWorld(t *testing.T, server *kubetest.Cluster) *world {
	t.Helper()
	ns := server.Namespace(t)
	w := &world{Namespace: ns, server: server, kubeconfig: ns.Kubeconfig(t, "")}
	w.Cluster = w.connect(t, kserve.Config{})
	return w
}

// restrict has the namespace enforce the restricted Pod Security Standard.
func (w *world) restrict(t *testing.T) {
	t.Helper()
	ns := parse(t, fmt.Sprintf(`{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {pod-security.kubernetes.io/enforce: restricted}}}`, w.Name))
	namespaces := ns.GroupVersionKind().GroupVersion().WithResource("namespaces")
	_, err := w.Admin.Resource(namespaces).Apply(t.Context(), w.Name, ns, metav1.ApplyOptions{FieldManager: "test"})
	must(t, err)
}

// connect returns another replica's connection.
func (w *world) connect(t *testing.T, config kserve.Config) *kserve.Cluster {
	t.Helper()
	config.Kubeconfig = cmp.Or(config.Kubeconfig, w.kubeconfig)
	c, err := kserve.Connect(withDefaults(config))
	must(t, err)
	c.SetTimeout(time.Minute) // the machine may be busy
	return c
}

func withDefaults(config kserve.Config) kserve.Config {
	config.Name, config.StartTimeout = "east", 30*time.Minute
	config.Arena, config.Vendor = cmp.Or(config.Arena, "arena-1"), cmp.Or(config.Vendor, hardware.NVIDIA)
	return config
}

// intercepted returns a connection whose requests go to the API server unless handled says that it has answered them.
func (w *world) intercepted(t *testing.T, handled func(http.ResponseWriter, *http.Request) bool) *kserve.Cluster {
	t.Helper()
	access, err := clientcmd.BuildConfigFromFlags("", w.kubeconfig)
	must(t, err)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "https", Host: w.server.Address()})
	proxy.Transport, err = rest.TransportFor(access)
	must(t, err)
	front := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if !handled(rw, r) {
			proxy.ServeHTTP(rw, r)
		}
	}))
	t.Cleanup(front.Close)
	return w.connect(t, kserve.Config{Kubeconfig: kubeconfig(t, front.URL, ""), Namespace: w.Name})
}

// kubeconfig writes a file whose contexts, main and spare, have the namespaces gauntlet and spare.
func kubeconfig(t *testing.T, server, token string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "kubeconfig")
	must(t, os.WriteFile(path, fmt.Appendf(nil, `
clusters: [{name: c, cluster: {server: %q, insecure-skip-tls-verify: %t}}]
users: [{name: u, user: {token: %q}}]
contexts: [{name: main, context: {cluster: c, user: u, namespace: gauntlet}}, {name: spare, context: {cluster: c, user: u, namespace: spare}}]
current-context: main`, server, token != "", token), 0o600))
	return path
}

var apiVersions = map[string]string{
	"InferenceService": "serving.kserve.io/v1beta1", "Job": "batch/v1",
	"Deployment": "apps/v1", "ReplicaSet": "apps/v1", "Ingress": "networking.k8s.io/v1",
	"Role": "rbac.authorization.k8s.io/v1", "RoleBinding": "rbac.authorization.k8s.io/v1",
}

func (w *world) all(kind string) dynamic.ResourceInterface {
	typed := metav1.TypeMeta{APIVersion: cmp.Or(apiVersions[kind], "v1"), Kind: kind}
	resource, _ := apimeta.UnsafeGuessKindToResource(typed.GroupVersionKind())
	return w.Admin.Resource(resource).Namespace(w.Name)
}

func parse(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	var object unstructured.Unstructured
	must(t, yaml.Unmarshal([]byte(text), &object.Object))
	return &object
}

// add creates an object from YAML, as the admin.
func (w *world) add(t *testing.T, kind, format string, args ...any) *unstructured.Unstructured {
	t.Helper()
	object := parse(t, fmt.Sprintf(format, args...))
	object.SetAPIVersion(cmp.Or(apiVersions[kind], "v1"))
	object.SetKind(kind)
	made, err := w.all(kind).Create(t.Context(), object, metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict})
	must(t, err)
	return made
}

func (w *world) patch(t *testing.T, kind, name, text string, subresource ...string) {
	t.Helper()
	patch, err := yaml.YAMLToJSON([]byte(text))
	must(t, err)
	_, err = w.all(kind).Patch(t.Context(), name, types.MergePatchType, patch, metav1.PatchOptions{FieldValidation: metav1.FieldValidationStrict}, subresource...)
	must(t, err)
}

func (w *world) setStatus(t *testing.T, kind, name, status string) {
	t.Helper()
	w.patch(t, kind, name, "status: {"+status+"}", "status")
}

func (w *world) get(t *testing.T, kind, name string) *unstructured.Unstructured {
	t.Helper()
	object, err := w.all(kind).Get(t.Context(), name, metav1.GetOptions{})
	must(t, err)
	return object
}

func (w *world) remove(t *testing.T, kind, name string) {
	t.Helper()
	must(t, w.all(kind).Delete(t.Context(), name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}))
}

func (w *world) warn(t *testing.T, uid, reason, message string, at time.Time) {
	t.Helper()
	w.add(t, "Event", `{metadata: {generateName: e}, involvedObject: {namespace: %s, uid: %q}, type: Warning, reason: %s, message: %q, lastTimestamp: %q}`,
		w.Name, uid, reason, message, at.Format(time.RFC3339))
}

func specOf(id fleet.DeploymentID) fleet.Spec {
	return fleet.Spec{
		ID: id, Weights: "s3://models/" + string(id), Size: fleet.Size{Slots: 64}, MaxLength: 32768,
		Need: hardware.Need{Devices: 1}, Replicas: fleet.Replicas{Min: 1, Max: 2},
	}
}

func listed(t *testing.T, c *kserve.Cluster) map[fleet.DeploymentID]fleet.Instance {
	t.Helper()
	instances, err := c.List(t.Context())
	must(t, err)
	byID := map[fleet.DeploymentID]fleet.Instance{}
	for _, instance := range instances {
		byID[instance.ID] = instance
	}
	return byID
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q lacks %q", got, part)
		}
	}
}

// wantRefusal wants a fault that is not worth another try.
func wantRefusal(t *testing.T, err error, code fault.Code, parts ...string) {
	t.Helper()
	if !fault.Is(err, code) || fault.Retryable(err) {
		t.Fatalf("got %v, want the permanent fault %s", err, code)
	}
	wantText(t, err.Error(), parts...)
}

// eventually waits for what the API server gives no signal of, such as its caches of policies.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never came to pass that %s", what)
		}
	}
}

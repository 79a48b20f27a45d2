//go:build kserve

package kserve_test

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"gauntlet/internal/platform/hardware"
	"gauntlet/internal/serving/fleet"
	"gauntlet/internal/serving/fleet/kserve"
	"gauntlet/internal/serving/fleet/kserve/kubetest"
)

const modelsAccount = "gauntlet-models"

// TestWithKServesController runs Gauntlet, with only the chart's rights, against KServe's
// own controller and webhooks. No container runs: the tests write what the kubelet would.
func TestWithKServesController(t *testing.T) {
	runInNamespaces(t, kubetest.StartWithKServe(t),
		recordsBecomeTheRightPods,
		initializerGetsTheStoresKey,
		engineStartsScalesAndGoes,
		externalEngineGetsAnIngress,
		crashFailsAnEngine,
		missingAccountIsNamed,
		injectedPodsMeetTheRestrictedStandard,
		longestNameIsReconciled,
	)
}

func recordsBecomeTheRightPods(t *testing.T, w *world) {
	for _, r := range records {
		t.Run(r.file, func(t *testing.T) {
			w := newWorld(t, w.server) // two records have one name
			r.config.ServiceAccount = modelsAccount
			c, spec := w.connect(t, r.config), r.spec()
			spec.WeightBytes = 30 << 30
			must(t, c.Check(t.Context()))
			must(t, c.Ensure(t.Context(), spec))
			pod := w.awaitPods(t, spec.Replicas.Min)[0]
			deployment := w.get(t, "Deployment", string(r.id)+"-predictor")

			asked := gjson.Parse(field(t, parse(t, manifest(t, r.config, spec)), "spec.predictor"))
			made := gjson.Parse(field(t, deployment, "spec.template.spec"))
			wantAllOf(t, "containers", asked.Get("containers"), made.Get("containers"))
			for _, path := range []string{"serviceAccountName", "automountServiceAccountToken", "enableServiceLinks", "securityContext", "volumes", "nodeSelector", "tolerations"} {
				wantAllOf(t, path, asked.Get(path), made.Get(path))
			}

			gpu, gpus := `nvidia\.com/gpu`, strconv.Itoa(r.gpus)
			if r.config.Vendor == hardware.AMD {
				gpu = `amd\.com/gpu`
			}
			weights := field(t, pod, `spec.containers.0.volumeMounts.#(mountPath=="/mnt/models").name`)
			wantFields(t, pod, map[string]string{
				"spec.containers.#":                                                   "1",
				"spec.containers.0.resources.limits." + gpu:                           gpus,
				"spec.containers.0.resources.requests." + gpu:                         gpus,
				"spec.containers.0.resources.requests.ephemeral-storage":              "32Gi",
				"spec.containers.0.startupProbe.failureThreshold":                     "372",
				"spec.initContainers.#.name":                                          `["storage-initializer"]`,
				"spec.initContainers.0.args":                                          `["s3://models/` + string(r.id) + `/","/mnt/models"]`,
				`spec.initContainers.0.volumeMounts.#(mountPath=="/mnt/models").name`: cmp.Or(weights, "a volume that the engine mounts"),
				`metadata.labels.app\.kubernetes\.io/managed-by`:                      "gauntlet", // for the chart's NetworkPolicy
			})
			wantText(t, field(t, pod, "spec.containers.0.args"), `["/mnt/models","--port","8080",`, `"--tensor-parallel-size","`+gpus+`"`)
		})
	}
}

func initializerGetsTheStoresKey(t *testing.T, w *world) {
	w.add(t, "Secret", `{metadata: {name: store, annotations: {serving.kserve.io/s3-endpoint: "store.invalid:9000", serving.kserve.io/s3-usehttps: "0"}},
stringData: {AWS_ACCESS_KEY_ID: reader, AWS_SECRET_ACCESS_KEY: not-a-secret}}`)
	for _, object := range kubetest.Render(t, w.Name, "--set", "server.enabled=false,models.storeSecret=store") {
		must(t, w.Apply(t, object))
	}
	must(t, w.connect(t, kserve.Config{ServiceAccount: modelsAccount}).Ensure(t.Context(), specOf("m")))
	wantFields(t, w.awaitPods(t, 1)[0], map[string]string{
		`spec.initContainers.0.env.#(name=="AWS_SECRET_ACCESS_KEY").valueFrom.secretKeyRef.name`: "store",
		`spec.initContainers.0.env.#(name=="AWS_ENDPOINT_URL").value`:                            "http://store.invalid:9000",
		`spec.containers.0.env.#(name%"AWS_*")#`:                                                 "[]",
	})
}

func engineStartsScalesAndGoes(t *testing.T, w *world) {
	spec := specOf("m")
	must(t, w.Ensure(t.Context(), spec))
	first := w.awaitPods(t, 1)[0].GetName()
	w.setStatus(t, "Pod", first, downloading)
	awaitPhase(t, w.Cluster, "m", fleet.Loading, "downloading the weights")
	w.setStatus(t, "Pod", first, "phase: Running, "+serving)
	address := "http://m-predictor." + w.Name + ".svc.cluster.local"
	awaitPhase(t, w.Cluster, "m", fleet.Healthy, address)
	wantFields(t, w.get(t, "Service", "m-predictor"), map[string]string{
		"spec.ports.0.port": "80", "spec.ports.0.targetPort": "8080",
		"metadata.labels.gauntlet/arena": "arena-1", "metadata.labels.gauntlet/deployment": "m",
		`metadata.labels.serving\.kserve\.io/inferenceservice`: "m",
	})
	if found := w.every(t, "Ingress"); len(found) > 0 {
		t.Error("an engine that asks for no key is on the ingress")
	}

	// A promotion must neither restart the engine nor take it out of service.
	spec.Replicas = fleet.Replicas{Min: 3, Max: 8}
	must(t, w.Ensure(t.Context(), spec))
	w.awaitPods(t, 3)
	eventually(t, "KServe called it unready", func() bool {
		return field(t, w.get(t, isvc, "m"), `status.conditions.#(type=="Ready").status`) == "False"
	})
	if got := listed(t, w.Cluster)["m"]; got.Phase != fleet.Healthy || got.URL != address {
		t.Errorf("while replicas are added, it is %+v", got)
	}
	if sets := w.every(t, "ReplicaSet"); len(sets) != 1 {
		t.Errorf("it was rolled out %d times", len(sets))
	}

	must(t, w.Delete(t.Context(), "m"))
	eventually(t, "nothing was left", func() bool {
		return w.Leftovers(t) == nil && len(w.every(t, "Deployment"))+len(w.every(t, "Service")) == 0
	})
}

func externalEngineGetsAnIngress(t *testing.T, w *world) {
	c := w.connect(t, kserve.Config{External: true})
	must(t, c.Ensure(t.Context(), specOf("m")))
	w.setStatus(t, "Pod", w.awaitPods(t, 1)[0].GetName(), "phase: Running, "+serving)
	host := "m-" + w.Name + ".example.com"
	awaitPhase(t, c, "m", fleet.Healthy, "http://"+host)
	wantText(t, field(t, w.get(t, "Ingress", "m"), "spec.rules.#.host"), `"`+host+`"`)
}

func crashFailsAnEngine(t *testing.T, w *world) {
	must(t, w.Ensure(t.Context(), specOf("m")))
	// After one crash and before any back-off, only KServe's status tells it from a restart.
	w.setStatus(t, "Pod", w.awaitPods(t, 1)[0].GetName(), downloaded+engine(`state: {terminated: {exitCode: 2, reason: Error}}`))
	awaitPhase(t, w.Cluster, "m", fleet.Exited, "kserve-container ended with exit code 2")
}

func missingAccountIsNamed(t *testing.T, w *world) {
	c := w.connect(t, kserve.Config{ServiceAccount: "absent"})
	must(t, c.Ensure(t.Context(), specOf("m")))
	awaitPhase(t, c, "m", fleet.Exited, `serviceaccount "absent" not found`)
	if got := listed(t, c)["m"].LastError; strings.Contains(got, "\n") {
		t.Errorf("the cause comes with warnings that are beside the point:\n%s", got)
	}
}

// KServe adds its initializer to the pod, so only its webhook can show that the whole pod passes.
func injectedPodsMeetTheRestrictedStandard(t *testing.T, w *world) {
	w.restrict(t)
	amd := w.connect(t, kserve.Config{Vendor: hardware.AMD})
	must(t, amd.Ensure(t.Context(), specOf("as-root")))
	awaitPhase(t, amd, "as-root", fleet.Exited, "violates PodSecurity")
	must(t, w.Ensure(t.Context(), specOf("m")))
	w.awaitPods(t, 1)
}

func longestNameIsReconciled(t *testing.T, w *world) {
	spec := specOf(fleet.DeploymentID(strings.Repeat("m", 48)))
	c := w.connect(t, kserve.Config{External: true})
	must(t, c.Ensure(t.Context(), spec))
	w.setStatus(t, "Pod", w.awaitPods(t, 1)[0].GetName(), "phase: Running, "+serving)
	awaitPhase(t, c, spec.ID, fleet.Healthy, c.ServiceName(spec.ID))
}

func (w *world) every(t *testing.T, kind string) []unstructured.Unstructured {
	t.Helper()
	list, err := w.all(kind).List(t.Context(), metav1.ListOptions{})
	must(t, err)
	return list.Items
}

func (w *world) awaitPods(t *testing.T, count int) []*unstructured.Unstructured {
	t.Helper()
	var found []unstructured.Unstructured
	defer func() {
		if len(found) != count {
			t.Logf("it has %d, and Gauntlet sees %+v", len(found), listed(t, w.Cluster))
		}
	}()
	eventually(t, fmt.Sprintf("it had %d pods", count), func() bool {
		found = w.every(t, "Pod")
		return len(found) == count
	})
	pods := make([]*unstructured.Unstructured, count)
	for i := range found {
		pods[i] = &found[i]
	}
	return pods
}

func awaitPhase(t *testing.T, c *kserve.Cluster, id fleet.DeploymentID, phase fleet.Phase, says string) {
	t.Helper()
	var got fleet.Instance
	defer func() {
		if t.Failed() {
			t.Logf("it was %+v", got)
		}
	}()
	eventually(t, fmt.Sprintf("%s had the phase %d and said %q", id, phase, says), func() bool {
		got = listed(t, c)[id]
		return got.Phase == phase && strings.Contains(got.Waiting+got.URL+got.LastError, says)
	})
}

func wantFields(t *testing.T, object *unstructured.Unstructured, want map[string]string) {
	t.Helper()
	for path, value := range want {
		if got := field(t, object, path); got != value {
			t.Errorf("the %s's %s is %q, want %q", object.GetKind(), path, got, value)
		}
	}
}

// wantAllOf lets a map gain keys, as defaults are filled in, and env gain KServe's own variables at its end.
// All else must be as it was asked for.
func wantAllOf(t *testing.T, path string, asked, made gjson.Result) {
	t.Helper()
	switch added := len(made.Array()) - len(asked.Array()); {
	case asked.IsObject():
		for key, value := range asked.Map() {
			wantAllOf(t, path+"."+key, value, made.Map()[key])
		}
	case asked.IsArray() && (added == 0 || added > 0 && strings.HasSuffix(path, ".env")):
		for i, item := range asked.Array() {
			wantAllOf(t, path+"."+strconv.Itoa(i), item, made.Array()[i])
		}
	case asked.Exists() && asked.Raw != made.Raw:
		t.Errorf("%s is %s, and was asked for as %s", path, made.Raw, asked.Raw)
	}
}

package kserve_test

import (
	"net/http"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gauntlet/internal/serving/fleet"
	"gauntlet/internal/serving/fleet/kserve"
)

const isvc = "InferenceService"

func ensureChangesOnlyReplicas(t *testing.T, w *world) {
	spec := specOf("0-an-id-that-is-too-long-for-a-service-1a2b3c4d")
	name := w.ServiceName(spec.ID)
	for range 2 {
		must(t, w.Ensure(t.Context(), spec))
	}
	before := w.get(t, isvc, name)

	spec.Replicas, spec.MaxLength = fleet.Replicas{Min: 2, Max: 8}, 100
	must(t, w.connect(t, kserve.Config{Image: "a-later-vllm"}).Ensure(t.Context(), spec))
	after := w.get(t, isvc, name)
	const containers = "spec.predictor.containers"
	if before.GetGeneration() != 1 || after.GetGeneration() != 2 || field(t, after, containers) != field(t, before, containers) {
		t.Errorf("it went from\n%v\nto\n%v", before, after)
	}
	if got := listed(t, w.Cluster)[spec.ID].Replicas; got != spec.Replicas {
		t.Errorf("it is listed with the replicas %v", got)
	}

	// Another replica, which has listed nothing yet.
	another := w.connect(t, kserve.Config{})
	for _, id := range []fleet.DeploymentID{spec.ID, spec.ID, "unknown"} {
		must(t, another.Delete(t.Context(), id))
	}
	must(t, w.Delete(t.Context(), spec.ID))
	if left := w.Leftovers(t); left != nil {
		t.Errorf("%q are left", left)
	}
}

func othersServicesAreNeverTouched(t *testing.T, w *world) {
	w.add(t, isvc, `{metadata: {name: by-hand}, spec: {predictor: {}}}`)
	w.add(t, isvc, `{metadata: {name: a-copy, labels: {gauntlet/arena: arena-1, gauntlet/deployment: copied}}, spec: {predictor: {}}}`)
	must(t, w.connect(t, kserve.Config{Arena: "arena-2"}).Ensure(t.Context(), specOf("theirs")))

	for _, id := range []fleet.DeploymentID{"by-hand", "a-copy", "theirs"} {
		spec := specOf(id)
		spec.Replicas.Max = 9
		wantRefusal(t, w.Ensure(t.Context(), spec), "name_taken", string(id), w.Name)
		must(t, w.Delete(t.Context(), id))
		if w.get(t, isvc, string(id)).GetGeneration() != 1 {
			t.Errorf("%s was changed", id)
		}
	}
	if got := listed(t, w.Cluster); len(got) > 0 {
		t.Errorf("listed %v", got)
	}
}

func pausedReplicaSparesANewerService(t *testing.T, w *world) {
	replace := func() {
		must(t, w.Delete(t.Context(), "m"))
		must(t, w.Ensure(t.Context(), specOf("m")))
	}
	paused := w.intercepted(t, func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodPatch {
			replace()
		}
		return false
	})
	must(t, w.Ensure(t.Context(), specOf("m")))
	listed(t, paused)
	replace()
	must(t, w.Ensure(t.Context(), specOf("later")))

	must(t, paused.Delete(t.Context(), "m"))
	must(t, paused.Delete(t.Context(), "later"))
	if got := w.Services(t); len(got) != 2 {
		t.Fatalf("%d services are left", len(got))
	}

	stale := specOf("m")
	stale.Replicas.Max = 9
	must(t, paused.Ensure(t.Context(), stale))
	if got := listed(t, w.Cluster)["m"].Replicas; got != specOf("m").Replicas {
		t.Errorf("the newer service has the replicas %v", got)
	}
}

func serviceBeingDeletedIsNeitherDeadNorInTheWay(t *testing.T, w *world) {
	must(t, w.Ensure(t.Context(), specOf("m")))
	w.patch(t, isvc, "m", `metadata: {finalizers: [serving.kserve.io/finalizer]}`)
	w.setStatus(t, isvc, "m", blocked)
	w.enginePod(t, "m", crashLooping)
	must(t, w.Delete(t.Context(), "m"))

	must(t, w.Ensure(t.Context(), specOf("m")))
	if got := listed(t, w.Cluster); len(got) > 0 {
		t.Fatalf("listed %v", got)
	}

	// Its pod outlives it, and KServe blames the next service for that pod.
	w.patch(t, isvc, "m", `metadata: {finalizers: null}`)
	must(t, w.Ensure(t.Context(), specOf("m")))
	w.setStatus(t, isvc, "m", blocked)
	if got, ok := listed(t, w.Cluster)["m"]; !ok || got.Phase != fleet.Loading {
		t.Errorf("the next service is %+v", got)
	}
}

func listTakesFewRequests(t *testing.T, w *world) {
	requests := make(chan string, 100)
	c := w.intercepted(t, func(_ http.ResponseWriter, r *http.Request) bool {
		requests <- r.URL.Path
		return false
	})
	ids := []fleet.DeploymentID{"a", "b", "c", "d"}
	for _, id := range ids {
		must(t, w.Ensure(t.Context(), specOf(id)))
		w.enginePod(t, id, downloading)
	}
	if listed(t, c); len(requests) != 2 {
		t.Errorf("%d requests while all load", len(requests))
	}
	for _, id := range ids {
		w.setStatus(t, isvc, string(id), ready)
	}
	if listed(t, c); len(requests) != 4 {
		t.Errorf("%d requests as all become ready", len(requests)-2)
	}
	if listed(t, c); len(requests) != 5 {
		t.Errorf("%d requests while all are ready", len(requests)-4)
	}
}

func addressesOfOlderKServesAreCorrected(t *testing.T, w *world) {
	for id, c := range map[fleet.DeploymentID]struct{ clusterIP, given, want string }{
		"plain":             {"", "http://m.svc", "http://m.svc"},
		"tls-ingress-v17":   {"", "https://m.svc", "http://m.svc"},
		"headless-v16":      {"None", "http://m.svc", "http://m.svc:8080"},
		"headless-tls-v16":  {"None", "https://m.svc", "http://m.svc:8080"},
		"headless-from-v17": {"None", "http://m.svc:8080", "http://m.svc:8080"},
	} {
		must(t, w.Ensure(t.Context(), specOf(id)))
		listed(t, w.Cluster) // before it has a Service
		w.add(t, "Service", `{metadata: {name: %s-predictor, labels: {gauntlet/arena: arena-1, gauntlet/deployment: %[1]s, serving.kserve.io/inferenceservice: %[1]s}},
spec: {clusterIP: %q, ports: [{port: 80, targetPort: 8080}]}}`, id, c.clusterIP)
		w.setStatus(t, isvc, string(id), `conditions: [{type: Ready, status: "True"}], address: {url: "`+c.given+`"}`)
		if got := listed(t, w.Cluster)[id].URL; got != c.want {
			t.Errorf("%s is at %q, want %q", id, got, c.want)
		}
	}

	must(t, w.all("RoleBinding").DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
	w.grant(t, "no-services", `{apiGroups: ["*"], resources: [inferenceservices, pods], verbs: [list]}`)
	eventually(t, "a Role without Services gave the address as KServe has it", func() bool {
		instances, err := w.connect(t, kserve.Config{}).List(t.Context())
		return err == nil && slices.ContainsFunc(instances, func(i fleet.Instance) bool { return i.ID == "headless-v16" && i.URL == "http://m.svc" })
	})
}

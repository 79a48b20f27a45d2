package kserve_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"gauntlet/internal/serving/fleet"
	"gauntlet/internal/serving/fleet/kserve"
)

// What KServe's controller writes.
const (
	addresses = `url: "http://m.example.com", address: {url: "http://m-predictor.svc"}`
	failure   = `lastFailureInfo: {reason: ModelLoadFailed, message: no weights, exitCode: 1}`
	ready     = addresses + `, conditions: [{type: Ready, status: "True"}], modelStatus: {transitionStatus: UpToDate, ` + failure + `}`
	invalid   = `conditions: [{type: Ready, status: Unknown}], modelStatus: {transitionStatus: InvalidSpec, lastFailureInfo: {reason: NoSupportingRuntime, message: no runtime}}`
)

var (
	starting = unready("MinimumReplicasUnavailable", 0)
	blocked  = starting + `, modelStatus: {transitionStatus: BlockedByFailedLoad, ` + failure + `}`
	wasReady = starting + `, ` + addresses + `, modelStatus: {transitionStatus: InProgress, ` + failure + `}`
)

func unready(reason string, lasted time.Duration) string {
	return fmt.Sprintf(`conditions: [{type: Ready, status: "False"}, {type: PredictorReady, status: "False", reason: %s, message: in detail, lastTransitionTime: %q}]`,
		reason, time.Now().Add(-lasted).Format(time.RFC3339))
}

func notCreated(message string) string {
	return strings.Replace(unready("FailedCreate", time.Hour), "in detail", strconv.Quote(message), 1)
}

// What the scheduler and the kubelet write.
const (
	unschedulable = `conditions: [{type: PodScheduled, status: "False", reason: Unschedulable, message: "0/3 nodes are available: 3 Insufficient nvidia.com/gpu."}]`
	evicted       = `phase: Failed, reason: Evicted, message: "The node was low on resource: ephemeral-storage.", `
	died          = `, lastState: {terminated: {exitCode: 1, reason: Error, message: "ValueError: from the status"}}`
	backingOff    = `state: {waiting: {reason: CrashLoopBackOff}}`
	running       = `state: {running: {}}`
)

var (
	downloading  = initializer(running) + ", " + engine(`state: {waiting: {reason: PodInitializing}}`)
	downloaded   = initializer(`state: {terminated: {exitCode: 0}}`+died) + ", "
	loading      = downloaded + engine(running)
	serving      = `conditions: [{type: Ready, status: "True"}], ` + engine("ready: true, "+running)
	crashLooping = downloaded + engine(backingOff+died)
)

func initializer(state string) string {
	return `initContainerStatuses: [{name: storage-initializer, ` + state + `}]`
}

func downloadFailed(message string) string {
	return initializer(fmt.Sprintf(`%s, lastState: {terminated: {exitCode: 1, reason: Error, message: %q}}`, backingOff, "Storage initialization failed: "+message))
}

func engine(state string) string {
	return `containerStatuses: [{name: kserve-container, ` + state + `}]`
}

func waiting(reason, message string) string {
	return fmt.Sprintf(`state: {waiting: {reason: %s, message: %q}}`, reason, message)
}

func (w *world) enginePod(t *testing.T, id fleet.DeploymentID, status string) *unstructured.Unstructured {
	t.Helper()
	labels := w.get(t, isvc, w.ServiceName(id)).GetLabels()
	labels["serving.kserve.io/inferenceservice"] = w.ServiceName(id)
	encoded, _ := json.Marshal(labels)
	pod := w.add(t, "Pod", `{metadata: {generateName: p, labels: %s},
spec: {initContainers: [{name: storage-initializer, image: i}], containers: [{name: kserve-container, image: i}]}}`, encoded)
	w.setStatus(t, "Pod", pod.GetName(), status)
	return pod
}

func readinessIsReadFromStatusAndPods(t *testing.T, w *world) {
	const longAgo = `startTime: "2020-01-01T00:00:00Z", `
	cases := map[fleet.DeploymentID]struct {
		status string
		pods   []string
		phase  fleet.Phase
		says   string
	}{
		"no-controller":        {"", nil, fleet.Loading, "controller has not taken it up"},
		"just-created":         {starting, nil, fleet.Loading, "no pod: MinimumReplicasUnavailable"},
		"no-free-gpu":          {starting, []string{unschedulable}, fleet.Loading, "Unschedulable: 0/3 nodes are available"},
		"downloading":          {starting, []string{downloading}, fleet.Loading, "downloading the weights"},
		"seventeen-minutes-in": {unready("ProgressDeadlineExceeded", 414*time.Second), []string{loading}, fleet.Loading, "vLLM is loading"},
		"registry-is-slow":     {starting, []string{engine(waiting("ErrImagePull", "i/o timeout"))}, fleet.Loading, "ErrImagePull: i/o timeout"},
		"no-ingress-yet":       {starting, []string{serving}, fleet.Loading, "not given it an address"},
		"conflict-just-now":    {unready("ReconcileFailed", -time.Hour), nil, fleet.Loading, "ReconcileFailed"},
		"rescheduled":          {wasReady, []string{evicted + engine(`state: {terminated: {exitCode: 137}}`), unschedulable}, fleet.Loading, "Unschedulable"},
		"blamed-for-eviction":  {blocked, []string{evicted + engine(`state: {terminated: {exitCode: 137}}`), downloading}, fleet.Loading, "downloading"},
		"over-quota":           {notCreated("exceeded quota: gpus, requested: requests.nvidia.com/gpu=1"), nil, fleet.Loading, "exceeded quota"},
		"webhook-is-down":      {notCreated("Internal error occurred: failed calling webhook"), nil, fleet.Loading, "failed calling webhook"},
		"store-is-down":        {blocked, []string{downloadFailed("Could not connect to the endpoint URL")}, fleet.Loading, "cannot reach the store"},
		"store-is-busy":        {blocked, []string{downloadFailed("S3 error [503]: Service Unavailable")}, fleet.Loading, "cannot reach the store"},
		"node-restarted":       {wasReady, []string{engine(running + `, lastState: {terminated: {exitCode: 255, reason: Unknown}}`)}, fleet.Loading, "starting again"},

		"recovered":        {ready, []string{serving}, fleet.Healthy, "http://m-predictor.svc"},
		"adding-a-replica": {wasReady, []string{serving, unschedulable}, fleet.Healthy, "http://m-predictor.svc"},
		"one-of-two-died":  {blocked + ", " + addresses, []string{crashLooping, serving}, fleet.Healthy, "http://m-predictor.svc"},

		"crash-loop":      {blocked, []string{crashLooping}, fleet.Exited, "CrashLoopBackOff: kserve-container ended with exit code 1\nValueError: from the status"},
		"first-crash":     {blocked, []string{downloaded + engine(`state: {terminated: {exitCode: 2, reason: Error}}`)}, fleet.Exited, "exit code 2"},
		"out-of-memory":   {starting, []string{engine(backingOff + `, lastState: {terminated: {exitCode: 137, reason: OOMKilled}}`)}, fleet.Exited, "137 (OOMKilled)"},
		"download-fails":  {blocked, []string{initializer(backingOff + died)}, fleet.Exited, "storage-initializer ended"},
		"store-denies":    {blocked, []string{downloadFailed("S3 error [403]: Forbidden")}, fleet.Exited, "S3 error [403]"},
		"blocked-no-pod":  {blocked, nil, fleet.Exited, "ModelLoadFailed: no weights"},
		"no-such-image":   {starting, []string{engine(waiting("ImagePullBackOff", "vllm:v0: not found"))}, fleet.Exited, "vllm:v0: not found"},
		"no-such-secret":  {starting, []string{longAgo + initializer(waiting("CreateContainerConfigError", `secret "s3" not found`))}, fleet.Exited, `secret "s3"`},
		"invalid-spec":    {invalid, nil, fleet.Exited, "NoSupportingRuntime: no runtime"},
		"not-reconciled":  {unready("ReconcileFailed", time.Minute), nil, fleet.Exited, "ReconcileFailed: in detail"},
		"no-such-account": {unready("FailedCreate", time.Minute), nil, fleet.Exited, "FailedCreate: in detail"},
	}
	for id, c := range cases {
		must(t, w.Ensure(t.Context(), specOf(id)))
		w.setStatus(t, isvc, string(id), c.status)
		for _, status := range c.pods {
			w.enginePod(t, id, status)
		}
	}
	instances := listed(t, w.connect(t, kserve.Config{})) // a new leader, which has seen none of it
	for id, c := range cases {
		got := instances[id]
		said := map[fleet.Phase]string{fleet.Loading: got.Waiting, fleet.Healthy: got.URL, fleet.Exited: got.LastError}[c.phase]
		if got.Phase != c.phase || !strings.Contains(said, c.says) {
			t.Errorf("%s is %+v, want phase %d and %q", id, got, c.phase, c.says)
		}
	}
	if got := listed(t, w.connect(t, kserve.Config{External: true}))["recovered"].URL; got != "http://m.example.com" {
		t.Errorf("from outside, its address is %q", got)
	}
}

const outOfMemoryLog = `WARNING 01-02 03:04:05 [importing.py:9] ImportError: no module named deep_ep
(EngineCore pid=7) INFO 01-02 03:04:06 [loader.py:9] Loading weights
(EngineCore pid=7) ERROR 01-02 03:04:07 [core.py:9] Traceback (most recent call last):
(EngineCore pid=7) ERROR 01-02 03:04:07 [core.py:9] torch.OutOfMemoryError: CUDA out of memory.
(EngineCore pid=7) torch.OutOfMemoryError: CUDA out of memory.
(APIServer pid=1) RuntimeError: Engine core initialization failed. See root cause above.
`

func crashLoopQuotesTheLogAndEvents(t *testing.T, w *world) {
	c := w.intercepted(t, func(rw http.ResponseWriter, r *http.Request) bool {
		query := r.URL.Query()
		if !strings.HasSuffix(r.URL.Path, "/log") || query.Get("previous") != "true" || query.Get("container") != "kserve-container" {
			return false
		}
		fmt.Fprint(rw, outOfMemoryLog)
		return true
	})
	must(t, w.Ensure(t.Context(), specOf("m")))
	uid := string(w.enginePod(t, "m", crashLooping).GetUID())
	w.warn(t, uid, "Unhealthy", "Startup probe failed", time.Now().Add(-time.Minute))
	w.warn(t, uid, "BackOff", "an older one", time.Now().Add(-time.Hour))
	w.warn(t, uid, "BackOff", "Back-off restarting failed container", time.Now())
	w.warn(t, uid, "VirtualServiceCRDNotFound", "beside the point", time.Now())
	w.warn(t, "another-pod", "FailedMount", "not ours", time.Now())

	const want = `CrashLoopBackOff: kserve-container ended with exit code 1
OutOfMemoryError: CUDA out of memory.
BackOff: Back-off restarting failed container
Unhealthy: Startup probe failed`
	if got := listed(t, c)["m"].LastError; got != want {
		t.Errorf("its last log lines are\n%s", got)
	}
}

func TestTellingLinesOfALog(t *testing.T) {
	for log, want := range map[string][]string{
		"":                   nil,
		"a\nb\n\nc\nd":       {"b", "c", "d"},
		"bad \x00 \xff text": {"bad  text"},
		"usage: vllm\nvllm: error: unrecognized arguments: --x\n":                              {"error: unrecognized arguments: --x"},
		"ValidationError: 1 validation error for ModelConfig\n  Value error, too long\n  More": {"Value error, too long"},
		strings.Repeat("x", 1000): {strings.Repeat("x", 400) + "…"},
	} {
		if got := kserve.Telling(log); !slices.Equal(got, want) {
			t.Errorf("%q gives %q, want %q", log, got, want)
		}
	}
}

package kserve_test

import (
	"bufio"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/serving/fleet/kserve"
)

var upload = kserve.Job{
	Name: "Org/model_v1", Holder: "submission 1, run 2", Image: "gauntlet:test", Args: []string{"uploader", "Org/$(HF_TOKEN)"},
	Env: map[string]string{"BUCKET": "$(HF_TOKEN)"}, Secrets: map[string]string{"HF_TOKEN": "hf_first"}, Disk: 70 << 30,
}

func ensure(t *testing.T, c *kserve.Cluster, j kserve.Job) kserve.JobStatus {
	t.Helper()
	status, err := c.EnsureJob(t.Context(), j)
	must(t, err)
	return status
}

func (w *world) secrets(t *testing.T) []unstructured.Unstructured {
	t.Helper()
	all, err := w.all("Secret").List(t.Context(), metav1.ListOptions{})
	must(t, err)
	return all.Items
}

func (w *world) secretName(t *testing.T, s kserve.JobStatus) string {
	t.Helper()
	return field(t, w.get(t, "Job", s.Name), "spec.template.spec.containers.0.envFrom.0.secretRef.name")
}

// token returns the one that a Job's container would get.
func (w *world) token(t *testing.T, s kserve.JobStatus) string {
	t.Helper()
	secret := w.get(t, "Secret", w.secretName(t, s))
	if owner := field(t, secret, "metadata.ownerReferences.0.uid"); owner != s.UID {
		t.Errorf("the Secret's owner is %q", owner)
	}
	token, err := base64.StdEncoding.DecodeString(field(t, secret, "data.HF_TOKEN"))
	must(t, err)
	return string(token)
}

// jobPod makes the pod from the Job's template, as its controller would.
func (w *world) jobPod(t *testing.T, s kserve.JobStatus, status string) {
	t.Helper()
	job := w.get(t, "Job", s.Name)
	pod := w.add(t, "Pod", `{metadata: {generateName: p, labels: %s, ownerReferences: [{apiVersion: batch/v1, kind: Job, name: %s, uid: %q}]}, spec: %s}`,
		field(t, job, "spec.template.metadata.labels"), s.Name, s.UID, field(t, job, "spec.template.spec"))
	w.setStatus(t, "Pod", pod.GetName(), status)
}

func uploader(phase, state string) string {
	return "phase: " + phase + ", containerStatuses: [{name: uploader, " + state + "}]"
}

func jobGetsItsSecretAndLosesIt(t *testing.T, w *world) {
	c := w.connect(t, kserve.Config{ServiceAccount: "models", JobOverlay: []byte(`spec: {template: {spec: {nodeSelector: {disk: large}}}}`)})
	s := ensure(t, c, upload)
	if again := ensure(t, w.Cluster, upload); again != s || s.Name != kserve.JobName(upload.Name) || s.Holder != upload.Holder {
		t.Errorf("got %+v, and then %+v", s, again)
	}
	if want := w.get(t, "Job", s.Name).GetCreationTimestamp().Time; !s.Created.Equal(want) {
		t.Errorf("it was created at %s, want %s", s.Created, want)
	}
	if got := w.token(t, s); got != "hf_first" || len(w.secrets(t)) != 1 {
		t.Errorf("the token is %q, among %d Secrets", got, len(w.secrets(t)))
	}
	job := field(t, w.get(t, "Job", s.Name), "@this")
	wantText(t, job, `"backoffLimit":0`, `"ephemeral-storage":"70Gi"`, `{"name":"TMPDIR","value":"/scratch"}`, `"disk":"large"`,
		`"serviceAccountName":"models"`, `"automountServiceAccountToken":false`, `"Org/$$(HF_TOKEN)"`, `"value":"$$(HF_TOKEN)"`)
	if strings.Contains(job, "hf_first") {
		t.Error("the token is in the Job")
	}

	for range 2 {
		must(t, w.DeleteJob(t.Context(), s))
	}
	if left := w.Leftovers(t); left != nil {
		t.Errorf("%q are left", left)
	}
	ensure(t, c, kserve.Job{Name: "public", Image: "gauntlet:test"})
	if left := w.secrets(t); len(left) > 0 {
		t.Errorf("a Job without secrets has %v", left)
	}
}

func secretSurvivesACrashAndStaysItsHolders(t *testing.T, w *world) {
	crashing := w.intercepted(t, func(rw http.ResponseWriter, r *http.Request) bool {
		if !strings.HasSuffix(r.URL.Path, "/secrets") {
			return false
		}
		rw.WriteHeader(http.StatusBadGateway)
		return true
	})
	if _, err := crashing.EnsureJob(t.Context(), upload); !fault.Is(err, "cluster_unavailable") {
		t.Fatalf("got %v", err)
	}
	rival := upload
	rival.Holder, rival.Secrets = "submission 2", map[string]string{"HF_TOKEN": "hf_second"}
	first := ensure(t, w.Cluster, rival)
	if first.Holder != upload.Holder || len(w.secrets(t)) > 0 {
		t.Fatalf("the rival got %+v, and made %v", first, w.secrets(t))
	}

	missing := waiting("CreateContainerConfigError", fmt.Sprintf("secret %q not found", w.secretName(t, first)))
	w.jobPod(t, first, `startTime: "2020-01-01T00:00:00Z", `+uploader("Pending", missing))
	if s := ensure(t, w.Cluster, upload); w.token(t, s) != "hf_first" {
		t.Errorf("the holder came back to %+v", s)
	}

	// Nothing collects the first Job's Secret and pod here, as for a moment in any cluster.
	w.remove(t, "Job", first.Name)
	second := ensure(t, w.Cluster, rival)
	must(t, w.DeleteJob(t.Context(), first))
	if got := w.token(t, second); got != "hf_second" || second.Reason != "it has no pod yet" {
		t.Errorf("the next Job is %+v, with the token %q", second, got)
	}
}

func othersJobsAreNeverTouched(t *testing.T, w *world) {
	theirs := ensure(t, w.connect(t, kserve.Config{Arena: "arena-2"}), upload)
	_, err := w.EnsureJob(t.Context(), upload)
	wantRefusal(t, err, "name_taken", theirs.Name)
	must(t, w.DeleteJob(t.Context(), theirs))
	if all, err := w.Jobs(t.Context()); len(all) > 0 || err != nil || len(w.Leftovers(t)) != 2 {
		t.Errorf("listed %v, %v; and left %q", all, err, w.Leftovers(t))
	}
}

func jobStatusIsReadFromThePod(t *testing.T, w *world) {
	const (
		then   = `"2020-01-01T00:00:00Z"`
		failed = `startTime: ` + then + `, failed: 1, conditions: [{type: FailureTarget, status: "True", reason: %[1]s}, {type: Failed, status: "True", reason: %[1]s}]`
		done   = `startTime: ` + then + `, completionTime: ` + then + `, succeeded: 1, conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}]`
	)
	cases := map[string]struct {
		job, pod, event string
		phase           kserve.JobPhase
		reason          string
		hopeless        bool
	}{
		"new":             {reason: "no pod yet"},
		"no account":      {event: `pods "p" is forbidden: error looking up service account n/models: serviceaccount "models" not found`, reason: `"models" not found`, hopeless: true},
		"quota":           {event: `pods "p" is forbidden: exceeded quota: disk`, reason: "exceeded quota"},
		"no node":         {pod: unschedulable, reason: "Unschedulable"},
		"creating":        {pod: uploader("Pending", waiting("ContainerCreating", "")), reason: "starting"},
		"slow registry":   {pod: uploader("Pending", waiting("ImagePullBackOff", "Back-off pulling image")), reason: "ImagePullBackOff"},
		"bad image":       {pod: uploader("Pending", waiting("InvalidImageName", "")), reason: "InvalidImageName", hopeless: true},
		"running":         {pod: uploader("Running", running), phase: kserve.JobRunning},
		"sidecar lingers": {pod: uploader("Running", `state: {terminated: {exitCode: 0}}`), phase: kserve.JobSucceeded},
		"pod collected":   {job: done, phase: kserve.JobSucceeded},
		"error":           {pod: uploader("Failed", `state: {terminated: {exitCode: 3, reason: Error}}`), phase: kserve.JobFailed, reason: "exit code 3"},
		"out of memory":   {pod: uploader("Failed", `state: {terminated: {exitCode: 137, reason: OOMKilled}}`), phase: kserve.JobFailed, reason: "OOMKilled"},
		"evicted":         {pod: evicted, phase: kserve.JobFailed, reason: "Evicted: The node was low"},
		"drained":         {job: fmt.Sprintf(failed, "BackoffLimitExceeded"), phase: kserve.JobFailed, reason: "pod was deleted"},
		"deadline":        {job: fmt.Sprintf(failed, "DeadlineExceeded"), phase: kserve.JobFailed, reason: "DeadlineExceeded"},
	}
	for name, c := range cases {
		s := ensure(t, w.Cluster, kserve.Job{Name: name, Holder: name, Image: "gauntlet:test"})
		w.setStatus(t, "Job", s.Name, c.job)
		if c.pod != "" {
			w.jobPod(t, s, c.pod)
		}
		if c.event != "" {
			w.warn(t, s.UID, "FailedCreate", c.event, time.Now())
		}
	}
	all, err := w.Jobs(t.Context())
	if err != nil || len(all) != len(cases) {
		t.Fatalf("listed %d, %v", len(all), err)
	}
	for _, got := range all {
		c := cases[got.Holder]
		if got.Phase != c.phase || got.Hopeless != c.hopeless || !strings.Contains(got.Reason, c.reason) {
			t.Errorf("got %+v, want %+v", got, c)
		}
		if again := ensure(t, w.Cluster, kserve.Job{Name: got.Name}); again != got {
			t.Errorf("Jobs gives %+v, and EnsureJob %+v", got, again)
		}
	}
}

func jobLogIsFollowed(t *testing.T, w *world) {
	ends := make(chan bool) // whether the container does, or the connection breaks
	c := w.intercepted(t, func(rw http.ResponseWriter, r *http.Request) bool {
		if !strings.HasSuffix(r.URL.Path, "/log") || r.URL.RawQuery != "container=uploader&follow=true" {
			return false
		}
		fmt.Fprintln(rw, "first")
		rw.(http.Flusher).Flush()
		if !<-ends {
			panic(http.ErrAbortHandler)
		}
		fmt.Fprintln(rw, "last")
		return true
	})
	s := ensure(t, c, upload)
	if _, err := c.JobLog(t.Context(), s); !fault.Is(err, "job_log_absent") {
		t.Errorf("before its pod: %v", err)
	}
	w.jobPod(t, s, uploader("Running", running))
	for _, whole := range []bool{true, false} {
		log, err := c.JobLog(t.Context(), s)
		must(t, err)
		lines := bufio.NewReader(log)
		first, _ := lines.ReadString('\n')
		ends <- whole
		rest, err := io.ReadAll(lines)
		if first != "first\n" || (string(rest) == "last\n") != whole || fault.Is(err, "cluster_unavailable") == whole {
			t.Errorf("whole %t: read %q, %q, %v", whole, first, rest, err)
		}
		must(t, log.Close())
	}
}

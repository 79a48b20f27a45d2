package kserve_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/serving/fleet/kserve"
	"gauntlet/internal/testenv"
)

// everyCall makes each kind of request at once, and returns the errors by method.
func everyCall(ctx context.Context, c *kserve.Cluster) map[string]error {
	job := kserve.JobStatus{Name: "j", UID: "u"}
	second := func(_ any, err error) error { return err }
	var (
		errs  = map[string]error{}
		mu    sync.Mutex
		calls sync.WaitGroup
	)
	for name, call := range map[string]func() error{
		"Check":     func() error { return c.Check(ctx) },
		"Ensure":    func() error { return c.Ensure(ctx, specOf("m")) },
		"List":      func() error { return second(c.List(ctx)) },
		"Delete":    func() error { return c.Delete(ctx, "m") },
		"EnsureJob": func() error { return second(c.EnsureJob(ctx, upload)) },
		"Jobs":      func() error { return second(c.Jobs(ctx)) },
		"JobLog":    func() error { return second(c.JobLog(ctx, job)) },
		"DeleteJob": func() error { return c.DeleteJob(ctx, job) },
	} {
		calls.Go(func() {
			err := call()
			mu.Lock()
			defer mu.Unlock()
			errs[name] = err
		})
	}
	calls.Wait()
	return errs
}

func outageIsUnavailableAndPasses(t *testing.T, w *world) {
	link := testenv.NewLink(t, w.server.Address())
	c := w.connect(t, kserve.Config{Kubeconfig: w.Kubeconfig(t, link.Address)})
	must(t, c.Ensure(t.Context(), specOf("m")))
	listed(t, c)
	for _, outage := range []func(){link.Cut, link.Silence} {
		outage()
		c.SetTimeout(200 * time.Millisecond)
		for name, err := range everyCall(t.Context(), c) {
			if !fault.Is(err, "cluster_unavailable") || fault.From(err).Kind != fault.Unavailable {
				t.Errorf("%s gives %v", name, err)
			}
		}
		link.Mend()
		c.SetTimeout(time.Minute)
		eventually(t, "no request takes a connection that the outage broke", func() bool {
			_, err := c.List(t.Context())
			return !fault.Is(err, "cluster_unavailable")
		})
		if got := listed(t, c); len(got) != 1 {
			t.Errorf("afterwards, listed %v", got)
		}
	}

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for name, err := range everyCall(ctx, c) {
		if !errors.Is(err, context.Canceled) || fault.Is(err, "cluster_unavailable") {
			t.Errorf("cancelled, %s gives %v", name, err)
		}
	}
}

// grant gives Gauntlet's account one more Role.
func (w *world) grant(t *testing.T, name, rules string) {
	t.Helper()
	w.add(t, "Role", `{metadata: {name: %s}, rules: [%s]}`, name, rules)
	w.add(t, "RoleBinding", `{metadata: {name: %s}, roleRef: {kind: Role, name: %[1]s}, subjects: [{kind: ServiceAccount, name: gauntlet}]}`, name)
}

func checkNamesWhatIsMissing(t *testing.T, w *world) {
	check := func(config kserve.Config) error { return w.connect(t, config).Check(t.Context()) }
	must(t, check(kserve.Config{ServiceAccount: "unseen"}))
	if left := w.Leftovers(t); left != nil {
		t.Errorf("it made %q", left)
	}
	wantRefusal(t, check(kserve.Config{JobOverlay: []byte(`spec: {activeDeadlineSeconds: -1}`)}), "cluster_refused", "activeDeadlineSeconds")

	w.grant(t, "accounts", `{apiGroups: [""], resources: [serviceaccounts], verbs: [get]}`)
	eventually(t, "it missed the account", func() bool {
		return fault.Is(check(kserve.Config{ServiceAccount: "absent"}), "service_account_missing")
	})
	must(t, check(kserve.Config{ServiceAccount: "default"}))

	must(t, w.all("RoleBinding").DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
	w.grant(t, "most", `{apiGroups: ["*"], resources: [inferenceservices, jobs, pods, events, services], verbs: ["*"]}`)
	eventually(t, "it named the rights that it lacks", func() bool {
		err := check(kserve.Config{})
		return fault.Is(err, "cluster_forbidden") && strings.Contains(err.Error(), "may not create secrets, delete secrets, get pods/log in")
	})
}

func refusalsArePermanent(t *testing.T, w *world) {
	for _, err := range everyCall(t.Context(), w.connect(t, kserve.Config{Namespace: "default"})) {
		wantRefusal(t, err, "cluster_forbidden", "in the namespace default", "Helm chart")
	}
	address := "https://" + w.server.Address()
	for _, err := range everyCall(t.Context(), w.connect(t, kserve.Config{Kubeconfig: kubeconfig(t, address, "expired")})) {
		wantRefusal(t, err, "cluster_unauthenticated")
	}
	for _, err := range everyCall(t.Context(), w.connect(t, kserve.Config{Kubeconfig: kubeconfig(t, address, "")})) {
		wantRefusal(t, err, "cluster_untrusted")
	}
}

func aMisspeltOverlayIsRefused(t *testing.T, w *world) {
	testenv.Shared(t, "data", "kserve") // only KServe's own CRD knows its fields
	misspelt := w.connect(t, kserve.Config{Overlay: []byte(`spec: {predictor: {nodeSelecter: {}}}`)})
	wantRefusal(t, misspelt.Check(t.Context()), "cluster_refused", "nodeSelecter", "overlays")
	wantRefusal(t, misspelt.Ensure(t.Context(), specOf("m")), "cluster_refused", "nodeSelecter")
}

func TestClusterWithoutKServeSaysSo(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler()) // as an API server answers for a group that it lacks
	defer server.Close()
	c, err := offline(t, kserve.Config{Kubeconfig: kubeconfig(t, server.URL, "")})
	must(t, err)
	wantRefusal(t, c.Ensure(t.Context(), specOf("m")), "kserve_missing", "install KServe")
	_, err = c.List(t.Context())
	wantRefusal(t, err, "kserve_missing")
}

func TestHungCredentialProgramIsAnOutage(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		rw.Header().Set("Content-Type", "application/json")
		if r.Header.Get("Authorization") != "Bearer fresh" {
			rw.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(rw, `{"apiVersion": "batch/v1", "kind": "JobList", "items": []}`)
	}))
	defer server.Close()
	pipe, file := filepath.Join(t.TempDir(), "pipe"), filepath.Join(t.TempDir(), "kubeconfig")
	must(t, syscall.Mkfifo(pipe, 0o600))
	must(t, os.WriteFile(file, fmt.Appendf(nil, `
clusters: [{name: c, cluster: {server: %q, insecure-skip-tls-verify: true}}]
users: [{name: u, user: {exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never, command: cat, args: [%q]}}}]
contexts: [{name: main, context: {cluster: c, user: u}}]`, server.URL, pipe), 0o600))
	c, err := offline(t, kserve.Config{Kubeconfig: file, Context: "main"})
	must(t, err)

	c.SetTimeout(100 * time.Millisecond)
	if _, err := c.Jobs(t.Context()); !fault.Is(err, "cluster_unavailable") {
		t.Errorf("while it hangs: %v", err)
	}
	must(t, os.WriteFile(pipe, []byte(`{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "fresh"}}`), 0o600))
	c.SetTimeout(time.Minute)
	_, err = c.Jobs(t.Context())
	must(t, err)
}

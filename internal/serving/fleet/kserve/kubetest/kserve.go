//go:build kserve

package kubetest

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const kserveNamespace = "kserve"

// StartWithKServe runs a cluster with KServe's own controller and webhooks, as its Helm chart
// configures them, until the test ends. Pods are made, and their status is left to the test.
func StartWithKServe(t testing.TB) *Cluster {
	t.Helper()
	manager, source := os.Getenv("GAUNTLET_TEST_KSERVE"), os.Getenv("GAUNTLET_TEST_KSERVE_SOURCE")
	if manager == "" || source == "" || !onlyLoopback(t) {
		t.Fatal("needs KServe, whose webhooks listen on every interface, and so a network with only loopback: run `make kserve`")
	}
	c := startBare(t)
	crds := kserveCRDs(t, source)
	must(t, c.installCRDs(t.Context(), crds...))
	c.awaitDiscovery(t, len(crds))
	webhooks := freeAddresses(t, 1)[0]
	c.installKServeChart(t, source, webhooks)
	c.runControllers("deployment", "replicaset", "horizontalpodautoscaling", "garbagecollector")

	_, port, _ := net.SplitHostPort(webhooks)
	running := c.runAsAdmin(manager, []string{"TMPDIR=" + c.webhookCertificates(t), "POD_NAMESPACE=" + kserveNamespace},
		"--webhook-port", port, "--metrics-addr=0", "--health-probe-addr=0", "--zap-log-level=error")
	must(t, await(running, func() error {
		misnamed := coreObject("InferenceService", "0", fields{"spec": fields{"predictor": fields{}}})
		misnamed.SetAPIVersion(inferenceServices.GroupVersion().String())
		_, err := c.admin.Resource(inferenceServices).Namespace("default").Create(running, misnamed, meta.CreateOptions{DryRun: []string{meta.DryRunAll}})
		if strings.Contains(fmt.Sprint(err), "denied the request") {
			return nil
		}
		return errors.Join(errors.New("KServe's webhook does not refuse a bad name"), err)
	}))
	return c
}

func onlyLoopback(t testing.TB) bool {
	interfaces, err := net.Interfaces()
	must(t, err)
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			return false
		}
	}
	return true
}

func kserveCRDs(t testing.TB, source string) [][]byte {
	var crds [][]byte
	for _, pattern := range []string{"serving.*.yaml", "clusterstoragecontainer/serving.*.yaml"} {
		files, err := filepath.Glob(filepath.Join(source, "config", "crd", "full", pattern))
		must(t, err)
		for _, file := range files {
			crd, err := os.ReadFile(file)
			must(t, err)
			crds = append(crds, crd)
		}
	}
	return crds
}

// awaitDiscovery returns once discovery lists KServe's resources. It lags behind their
// being served, and the controller exits if it misses one.
func (c *Cluster) awaitDiscovery(t testing.TB, count int) {
	must(t, await(t.Context(), func() error {
		groups, err := c.rest.Get().AbsPath("/apis").
			SetHeader("Accept", "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList").DoRaw(t.Context())
		if err != nil {
			return err
		}
		found := gjson.GetBytes(groups, `items.#(metadata.name=="`+inferenceServices.Group+`").versions.#.resources|@flatten`).Array()
		if len(found) < count {
			return fmt.Errorf("discovery lists %d of KServe's %d resources", len(found), count)
		}
		return nil
	}))
}

// installKServeChart leaves out what only runs the controller in a pod.
func (c *Cluster) installKServeChart(t testing.TB, source, webhooks string) {
	chart, err := runHelm(t, "template", "kserve", "--namespace", kserveNamespace, filepath.Join(source, "charts", "kserve-resources"))
	must(t, err)
	_, err = c.admin.Resource(namespaces).Create(t.Context(), coreObject("Namespace", kserveNamespace, nil), meta.CreateOptions{})
	must(t, err)
	for _, object := range parseObjects(t, chart) {
		switch object.GetKind() {
		case "ConfigMap", "ClusterStorageContainer":
		case "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration":
			c.redirectWebhooks(object, webhooks)
		default:
			continue
		}
		resource, _ := apimeta.UnsafeGuessKindToResource(object.GroupVersionKind())
		_, err := c.admin.Resource(resource).Namespace(object.GetNamespace()).Create(t.Context(), object, meta.CreateOptions{})
		must(t, err)
	}
}

// redirectWebhooks puts an address in place of KServe's Service, to which nothing here routes.
func (c *Cluster) redirectWebhooks(configuration *unstructured.Unstructured, address string) {
	for _, item := range configuration.Object["webhooks"].([]any) {
		webhook := item.(fields)
		path, _, _ := unstructured.NestedString(webhook, "clientConfig", "service", "path")
		webhook["clientConfig"] = fields{"url": "https://" + address + path, "caBundle": base64.StdEncoding.EncodeToString(c.identity.certificate)}
	}
}

// webhookCertificates returns a TMPDIR that has the cluster's certificate where controller-runtime looks for one.
func (c *Cluster) webhookCertificates(t testing.TB) string {
	tmp := t.TempDir()
	dir := filepath.Join(tmp, "k8s-webhook-server", "serving-certs")
	must(t, os.MkdirAll(dir, 0o700))
	must(t, os.Link(filepath.Join(c.dir, certificateFile), filepath.Join(dir, "tls.crt")))
	must(t, os.Link(filepath.Join(c.dir, keyFile), filepath.Join(dir, "tls.key")))
	return tmp
}

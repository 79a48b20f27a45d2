package kserve_test

import (
	"path/filepath"
	"strings"
	"testing"

	"gauntlet/internal/platform/hardware"
	"gauntlet/internal/serving/fleet/kserve"
)

func TestNamespaceComesFromTheSettingOrTheContext(t *testing.T) {
	for want, config := range map[string]kserve.Config{
		"gauntlet": {},
		"spare":    {Context: "spare"},
		"chosen":   {Context: "spare", Namespace: "chosen"},
	} {
		wantText(t, manifest(t, config, specOf("m")), "namespace: "+want+"\n")
	}
}

func TestKubeconfigComesFromTheEnvironmentOutsideAPod(t *testing.T) {
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	t.Setenv("KUBECONFIG", kubeconfig(t, "https://cluster.invalid", ""))
	c, err := kserve.Connect(withDefaults(kserve.Config{}))
	must(t, err)
	text, err := c.Manifest(specOf("m"))
	must(t, err)
	wantText(t, string(text), "namespace: gauntlet\n")
}

func TestConnectRefusesABadConfig(t *testing.T) {
	overlay := func(text string) kserve.Config { return kserve.Config{Overlay: []byte(text)} }
	predictor := func(text string) kserve.Config { return overlay("spec: {predictor: {" + text + "}}") }
	job := func(text string) kserve.Config { return kserve.Config{JobOverlay: []byte(text)} }
	for _, c := range []struct {
		config kserve.Config
		want   string
	}{
		{kserve.Config{Kubeconfig: filepath.Join(t.TempDir(), "absent")}, "absent"},
		{kserve.Config{Context: "west"}, "west"},
		{kserve.Config{Vendor: hardware.CPU}, "nvidia or amd"},
		{kserve.Config{Arena: "a,b"}, "label"},
		{kserve.Config{Namespace: "Models"}, "Models"},
		{kserve.Config{Namespace: strings.Repeat("n", 41)}, "at most 40 characters"},
		{kserve.Config{ServiceAccount: "a/b"}, "service account"},
		{overlay("spec: ["), "cannot be read"},
		{overlay("- spec"), "cannot be read"},
		{overlay("spec: {}\nspec: {}"), "already set"},
		{overlay("spec: {}\n---\nmetadata: {}"), "several YAML documents"},
		{overlay("kind: Deployment"), "changes kind"},
		{overlay("metadata: {name: mine}"), "metadata.name"},
		{overlay("metadata: {namespace: mine}"), "metadata.namespace"},
		{overlay("metadata: {labels: null}"), "gauntlet/arena"},
		{overlay("metadata: {labels: {gauntlet/deployment: mine}}"), "gauntlet/deployment"},
		{overlay("spec: 3"), "spec.predictor"},
		{predictor("minReplicas: 1"), "minReplicas"},
		{predictor("model: {storageUri: 's3://a/b'}"), "predictor.model"},
		{predictor("containers: [{image: mine}]"), "give each item of a list its name"},
		{predictor("containers: [{name: kserve-container, env: [{name: STORAGE_URI, value: 's3://a/b'}]}]"), "STORAGE_URI"},
		{job("spec: {backoffLimit: 3}"), "overlay for Jobs changes spec.backoffLimit"},
		{job("metadata: {annotations: {gauntlet/holder: me}}"), "gauntlet/holder"},
		{job("spec: {template: {metadata: null}}"), "gauntlet/arena"},
	} {
		_, err := offline(t, c.config)
		wantRefusal(t, err, "cluster_misconfigured", "cluster east: ", c.want)
	}
}

func TestOverlayMerges(t *testing.T) {
	got := parse(t, manifest(t, kserve.Config{Overlay: []byte(`# for OpenShift, which picks the user
---
kind: InferenceService
spec:
  predictor:
    terminationGracePeriodSeconds: 31536000
    containers:
      - {name: proxy, image: envoy}
      - name: kserve-container
        command: [serve.sh]
        args: [--enforce-eager]
        securityContext: {runAsUser: null}
        env: [{name: HOME, value: /cache}]
        volumeMounts: [{name: cache, mountPath: /a}, {name: cache, mountPath: /b}]
---
`)}, specOf("m")))
	for path, want := range map[string]string{
		"terminationGracePeriodSeconds":             "31536000",
		"containers.#.name":                         `["kserve-container","proxy"]`,
		"containers.0.command":                      `["serve.sh"]`,
		"containers.0.args.0":                       "/mnt/models",
		"containers.0.args.@reverse.0":              "--enforce-eager",
		"containers.0.securityContext.runAsUser":    "",
		"containers.0.securityContext.runAsNonRoot": "true",
		`containers.0.env.#(name=="HOME")#.value`:   `["/cache"]`,
		"containers.0.volumeMounts.#.mountPath":     `["/dev/shm","/a","/b"]`,
	} {
		if got := field(t, got, "spec.predictor."+path); got != want {
			t.Errorf("%s is %s, want %s", path, got, want)
		}
	}
}

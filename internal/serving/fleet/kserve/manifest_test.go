package kserve_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
	"pgregory.net/rapid"

	"gauntlet/internal/platform/hardware"
	"gauntlet/internal/serving/fleet"
	"gauntlet/internal/serving/fleet/kserve"
	"gauntlet/internal/testenv"
)

// offline connects to no server.
func offline(t *testing.T, config kserve.Config) (*kserve.Cluster, error) {
	t.Helper()
	config.Kubeconfig = cmp.Or(config.Kubeconfig, kubeconfig(t, "https://cluster.invalid", ""))
	return kserve.Connect(withDefaults(config))
}

func manifest(t *testing.T, config kserve.Config, spec fleet.Spec) string {
	t.Helper()
	c, err := offline(t, config)
	must(t, err)
	text, err := c.Manifest(spec)
	must(t, err)
	return string(text)
}

// field returns the value at a gjson path.
func field(t *testing.T, object *unstructured.Unstructured, path string) string {
	t.Helper()
	encoded, err := json.Marshal(object.Object)
	must(t, err)
	return gjson.GetBytes(encoded, path).String()
}

const championOverlay = `
metadata:
  labels: {team: chat}
spec:
  predictor:
    nodeSelector: {amd.com/gpu.product-name: AMD_Instinct_MI300X_OAM}
    tolerations: [{key: amd.com/gpu, operator: Exists, effect: NoSchedule}]
    containers:
      - name: kserve-container
        args: [--kv-cache-dtype, fp8]
        env: [{name: VLLM_ROCM_USE_AITER, value: "1"}, {name: HOME, value: /cache}]
        resources: {limits: {memory: 200Gi}}
        volumeMounts: [{name: cache, mountPath: /cache}]
    volumes: [{name: cache, persistentVolumeClaim: {claimName: kernels}}]
`

// A record is one of the models in Chaiverse's published pipeline logs.
type record struct {
	file     string
	id       fleet.DeploymentID
	gpus     int
	config   kserve.Config
	replicas fleet.Replicas
}

var records = []record{
	{file: "record-000", id: "qwen-qwen3-5-35b-a3b-fp8-v9", gpus: 1},
	{file: "record-001", id: "chaiml-q235b-kimid-v3-j-86095-v3", gpus: 2},
	{file: "record-002", id: "chaiml-pony-d3a-mv1-plc-89556-v4", gpus: 1},
	{file: "record-003", id: "chaiml-7b07-69d4-linea-27339-v14", gpus: 1},
	{file: "record-004", id: "chaiml-muster-v2-q235b-77862-v3", gpus: 2},
	{
		file: "amd-champion", id: "chaiml-pony-d3a-mv1-plc-89556-v4", gpus: 1, replicas: fleet.Replicas{Min: 2, Max: 8},
		config: kserve.Config{Vendor: hardware.AMD, Overlay: []byte(championOverlay)},
	},
}

func (r record) spec() fleet.Spec {
	spec := specOf(r.id)
	spec.Need.Devices, spec.Replicas = r.gpus, cmp.Or(r.replicas, spec.Replicas)
	return spec
}

func TestManifestsOfTheRecords(t *testing.T) {
	for _, r := range records {
		r.config.ServiceAccount = "models"
		testenv.Golden(t, filepath.Join("testdata", r.file+".yaml"), manifest(t, r.config, r.spec()))
	}
}

func goldenManifestsAreAccepted(t *testing.T, w *world) {
	files, _ := filepath.Glob("testdata/*.yaml")
	if len(files) != 6 {
		t.Fatalf("found only %q", files)
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		must(t, err)
		object := parse(t, string(text))
		object.SetNamespace(w.Name)
		strict := metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict, DryRun: []string{metav1.DryRunAll}}
		if _, err := w.all("InferenceService").Create(t.Context(), object, strict); err != nil {
			t.Errorf("%s: %v", file, err)
		}
	}
}

// The CRD checks only the shape of a pod's spec. The API server checks a real pod in full.
func podsMeetTheRestrictedStandard(t *testing.T, w *world) {
	w.restrict(t)
	admit := func(spec map[string]any) error {
		delete(spec, "minReplicas")
		delete(spec, "maxReplicas")
		pod := parse(t, `{apiVersion: v1, kind: Pod, metadata: {generateName: p}}`)
		pod.Object["spec"] = spec
		_, err := w.all("Pod").Create(t.Context(), pod, metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict})
		return err
	}
	engine := func(vendor hardware.Kind) map[string]any {
		spec, _, _ := unstructured.NestedMap(parse(t, manifest(t, kserve.Config{Vendor: vendor}, specOf("m"))).Object, "spec", "predictor")
		return spec
	}
	eventually(t, "the ROCm image, which runs as root, is refused", func() bool {
		return strings.Contains(fmt.Sprint(admit(engine(hardware.AMD))), "violates PodSecurity")
	})
	must(t, admit(engine(hardware.NVIDIA)))
	job, _, _ := unstructured.NestedMap(w.get(t, "Job", ensure(t, w.Cluster, upload).Name).Object, "spec", "template", "spec")
	must(t, admit(job))
}

func TestStorageAddressTakesNoSibling(t *testing.T) {
	for _, weights := range []string{"s3://models/m-v1", "s3://models/m-v1/"} {
		wantText(t, manifest(t, kserve.Config{}, fleet.Spec{ID: "m", Weights: weights}), "value: s3://models/m-v1/\n")
	}
}

func TestEnginesStayOffTheIngressUnlessTheServerIsOutside(t *testing.T) {
	for external, want := range map[bool]string{false: "cluster-local", true: ""} {
		labels := parse(t, manifest(t, kserve.Config{External: external}, specOf("m"))).GetLabels()
		if got := labels["networking.kserve.io/visibility"]; got != want {
			t.Errorf("with external=%t, the visibility is %q", external, got)
		}
	}
}

func TestAnEngineAsksForDiskToHoldItsWeights(t *testing.T) {
	spec := specOf("m")
	spec.WeightBytes = 30<<30 + 1
	got := field(t, parse(t, manifest(t, kserve.Config{}, spec)), "spec.predictor.containers.0.resources.requests.ephemeral-storage")
	if got != "32769Mi" {
		t.Errorf("it asks for %q, want the weights and 2 GiB", got)
	}
}

func TestWeightsOutsideS3AreRefused(t *testing.T) {
	c, err := offline(t, kserve.Config{})
	must(t, err)
	for _, weights := range []string{"", "/data/m", "bogus://models/m", "s3://models", "s3://models/"} {
		wantRefusal(t, c.Ensure(t.Context(), fleet.Spec{ID: "m", Weights: weights}), "weights_not_in_s3")
	}
}

func TestStartupProbeOutlastsTheStartTimeout(t *testing.T) {
	probe := gjson.Parse(field(t, parse(t, manifest(t, kserve.Config{}, specOf("m"))), "spec.predictor.containers.0.startupProbe"))
	allowed := probe.Get("periodSeconds").Float() * (probe.Get("failureThreshold").Float() - 1)
	if timeout := withDefaults(kserve.Config{}).StartTimeout; allowed < timeout.Seconds() {
		t.Errorf("the probe allows %v s, and the fleet %v", allowed, timeout)
	}
}

func TestNamesAreValidAndDistinct(t *testing.T) {
	file := kubeconfig(t, "https://cluster.invalid", "")
	rapid.Check(t, func(t *rapid.T) {
		namespace := strings.Repeat("n", rapid.IntRange(1, 40).Draw(t, "namespace"))
		c, err := kserve.Connect(withDefaults(kserve.Config{Kubeconfig: file, Namespace: namespace}))
		if err != nil {
			t.Fatal(err)
		}
		id := fleet.DeploymentID(rapid.StringMatching(`[-a-z0-9]{0,47}|[a-z0-9][a-z]{46}`).Draw(t, "id"))
		name := c.ServiceName(id + "a")
		for _, derived := range []string{name, "isvc-" + name + "-predictor", name + "-predictor-" + namespace} {
			if problems := validation.IsDNS1035Label(derived); problems != nil || name == c.ServiceName(id+"b") {
				t.Fatalf("%s: %q", derived, problems)
			}
		}

		text := rapid.OneOf(rapid.String(), rapid.StringMatching(`[A-Za-z_/]{60,90}`)).Draw(t, "text")
		job := kserve.JobName(text + "_")
		if validation.IsDNS1123Label(job) != nil || !strings.HasSuffix(job, "-uploader") || job == kserve.JobName(text+"-") {
			t.Fatal(job)
		}
	})
}

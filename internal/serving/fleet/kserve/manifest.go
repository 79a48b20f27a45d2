package kserve

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	quantity "k8s.io/apimachinery/pkg/api/resource"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/hardware"
	"gauntlet/internal/serving/fleet"
	"gauntlet/internal/serving/vllm"
)

const (
	// KServe's storage initializer copies what storageVariable names in engineContainer to modelDir.
	initializerContainer = "storage-initializer"
	engineContainer      = "kserve-container"
	storageVariable      = "STORAGE_URI"
	modelDir             = "/mnt/models"

	enginePort   = 8080
	probePeriod  = 5 * time.Second
	scratchBytes = 2 << 30 // for compiled kernels and logs
)

// A vendor is what differs between makers of GPUs.
type vendor struct {
	image, resource string
	// user is the image's unprivileged one. ROCm's has none, and the groups that may open its devices differ by node.
	user int
}

var vendors = map[hardware.Kind]vendor{
	hardware.NVIDIA: {image: "vllm/vllm-openai:v" + vllm.Version, resource: "nvidia.com/gpu", user: 2000},
	hardware.AMD:    {image: "vllm/vllm-openai-rocm:v" + vllm.Version, resource: "amd.com/gpu"},
}

var s3Folder = regexp.MustCompile(`^s3://[^/]+/[^/]`)

func (c *Cluster) serviceManifest(spec fleet.Spec) (object, error) {
	// KServe accepts any address, and tells of one that it cannot read only in an Event.
	if !s3Folder.MatchString(spec.Weights) {
		return nil, c.fault(fault.Blocked, "weights_not_in_s3", "the weights of %s are not in S3, where alone it can read them", spec.ID).
			WithHint("give Gauntlet an S3 store, and submit the model again")
	}
	return merged(c.plainService(spec), c.overlay), nil
}

// plainService is the InferenceService before the overlay. It brings its own container, as any
// KServe allows: the runtime kserve-vllmserver came with 0.20, and fixes its own flags and probes.
func (c *Cluster) plainService(spec fleet.Spec) object {
	replicas := atLeastOne(spec.Replicas)
	predictor := c.podSpec(c.engine(spec), object{"name": "shm", "emptyDir": object{"medium": "Memory"}})
	predictor["minReplicas"], predictor["maxReplicas"] = replicas.Min, replicas.Max
	if c.vendor.user != 0 {
		predictor["securityContext"] = object{"seccompProfile": object{"type": "RuntimeDefault"}}
	}
	labels := c.labels(deploymentLabel, string(spec.ID))
	if !c.config.External {
		labels[visibilityLabel] = "cluster-local"
	}
	return object{
		"apiVersion": services.GroupVersion().String(),
		"kind":       "InferenceService",
		"metadata": object{
			"name":      c.ServiceName(spec.ID),
			"namespace": c.config.Namespace,
			"labels":    labels,
			// A cluster's default may be Knative, which gives up on a start after ten minutes.
			"annotations": object{"serving.kserve.io/deploymentMode": "Standard"},
		},
		"spec": object{"predictor": predictor},
	}
}

func (c *Cluster) engine(spec fleet.Spec) object {
	gpus := max(1, spec.Need.Devices)
	serve := spec.VLLM()
	serve.TensorParallel = gpus
	env := slices.Concat(vllm.Env(), []string{
		// The initializer takes every key that begins so. Without the slash, m-v1 would bring m-v10 along.
		storageVariable + "=" + strings.TrimRight(spec.Weights, "/") + "/",
		// Kernels are compiled under HOME, and PyTorch wants a name for a user that an image may not know.
		"HOME=/tmp", "USER=vllm",
	})
	requests := c.resources(gpus, 2+gpus, 12*gpus) // a core each for the server, the scheduler and every worker
	if spec.WeightBytes > 0 {
		// The initializer saves the weights on the node's own disk, and a node that runs short evicts pods.
		requests["ephemeral-storage"] = diskQuantity(spec.WeightBytes + scratchBytes)
	}
	return object{
		"name":    engineContainer,
		"image":   cmp.Or(c.config.Image, c.vendor.image),
		"command": literals("vllm", "serve"),
		"args": literals(slices.Concat([]string{modelDir, "--port", strconv.Itoa(enginePort)}, serve.Args(), []string{
			"--shutdown-timeout", "20", // a replica that is scaled away ends its replies, within a pod's 30 s of grace
		})...),
		"env":   variables(env),
		"ports": []any{object{"containerPort": enginePort, "protocol": "TCP"}},
		// KServe fills in a limit that is left out with one CPU or 2 GiB.
		"resources":                object{"requests": requests, "limits": c.resources(gpus, 8*gpus, 64*gpus)},
		"startupProbe":             probe(c.config.StartTimeout + time.Minute),
		"readinessProbe":           probe(15 * time.Second),
		"livenessProbe":            probe(time.Minute),
		"securityContext":          confined(c.vendor.user, 0),
		"terminationMessagePolicy": "FallbackToLogsOnError",
		// Workers talk through shared memory, of which a container has 64 MB.
		"volumeMounts": []any{object{"name": "shm", "mountPath": "/dev/shm"}},
	}
}

func (c *Cluster) resources(gpus, cores, gibibytes int) object {
	return object{c.vendor.resource: strconv.Itoa(gpus), "cpu": strconv.Itoa(cores), "memory": fmt.Sprintf("%dGi", gibibytes)}
}

// diskQuantity rounds up to whole MiB.
func diskQuantity(bytes int64) string {
	const mib = 1 << 20
	return quantity.NewQuantity((bytes+mib-1)/mib*mib, quantity.BinarySI).String()
}

// probe fails once the engine has been unhealthy for so long.
func probe(limit time.Duration) object {
	return object{
		"httpGet":          object{"path": "/health", "port": enginePort},
		"periodSeconds":    int(probePeriod.Seconds()),
		"timeoutSeconds":   int(probePeriod.Seconds()),
		"failureThreshold": int(limit / probePeriod),
	}
}

// atLeastOne reflects that only Knative scales to zero.
func atLeastOne(r fleet.Replicas) fleet.Replicas {
	return fleet.Replicas{Min: max(1, r.Min), Max: max(1, r.Min, r.Max)}
}

// podSpec is what the pods of engines and of Jobs have in common.
func (c *Cluster) podSpec(container, volume object) object {
	spec := object{
		"containers":                   []any{container},
		"volumes":                      []any{volume},
		"automountServiceAccountToken": false, // a cloud's role comes with a token of its own
		"enableServiceLinks":           false, // a Service named vllm or gauntlet would set variables that those programs read
	}
	if c.config.ServiceAccount != "" {
		spec["serviceAccountName"] = c.config.ServiceAccount
	}
	return spec
}

// confined is the security context of a container. The user 0 leaves it the image's.
func confined(user, group int) object {
	context := object{"allowPrivilegeEscalation": false, "capabilities": object{"drop": []any{"ALL"}}}
	if user != 0 {
		context["runAsNonRoot"], context["runAsUser"], context["runAsGroup"] = true, user, group
	}
	return context
}

// literal keeps the kubelet from replacing $(NAME) in an argument or a value with a variable, which may be a secret.
func literal(text string) string { return strings.ReplaceAll(text, "$", "$$") }

func literals(texts ...string) []any {
	all := make([]any, len(texts))
	for i, text := range texts {
		all[i] = literal(text)
	}
	return all
}

// variables turns KEY=VALUE pairs into a container's env.
func variables(pairs []string) []any {
	all := make([]any, len(pairs))
	for i, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		all[i] = object{"name": name, "value": literal(value)}
	}
	return all
}

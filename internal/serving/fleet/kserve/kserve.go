// Package kserve is Gauntlet's side of one Kubernetes cluster. It runs engines as KServe
// InferenceServices, which makes it a [fleet.Runtime], and uploaders as Jobs. All that it makes
// carries the arena's label, and what lacks that label it never lists, changes or deletes.
package kserve

import (
	"cmp"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/hardware"
	"gauntlet/internal/serving/fleet"
)

// Config says how to reach a cluster, and what to run there.
type Config struct {
	// Name is the cluster's, for messages.
	Name string
	// Kubeconfig and Context choose the credentials. With neither, they are those of
	// the pod's own service account or, outside a pod, of KUBECONFIG or ~/.kube/config.
	Kubeconfig, Context string
	// Namespace holds all that Gauntlet makes. Empty means the context's, or the pod's.
	Namespace string
	// Arena identifies this Gauntlet's database. It must be fit for a label's value.
	Arena string
	// Vendor is NVIDIA or AMD. It decides the default image, and the resource that counts GPUs.
	Vendor hardware.Kind
	// Image is vLLM's. Empty means the official one for the vendor, at vllm.Version.
	Image string
	// ServiceAccount is that of engines and Jobs. KServe finds the store's credentials through it.
	ServiceAccount string
	// External reaches engines through the cluster's ingress rather than at their address inside it.
	External bool
	// StartTimeout is how long the fleet lets an engine load. No probe ends a start sooner.
	StartTimeout time.Duration
	// Overlay and JobOverlay are the operator's YAML, merged over each InferenceService and Job.
	Overlay, JobOverlay []byte
}

// Cluster is a connection to one namespace. It is safe for concurrent use.
type Cluster struct {
	config              Config
	vendor              vendor
	overlay, jobOverlay object
	rest                rest.Interface
	dynamic             dynamic.Interface
	timeout             time.Duration // of one method's requests, together

	mu       sync.Mutex
	listed   map[fleet.DeploymentID]types.UID // what Delete may delete; nil before the first list
	headless map[types.UID]bool               // by InferenceService; replaced, never changed
}

var _ fleet.Runtime = (*Cluster)(nil)

// Connect checks the config and reads the credentials. It makes no request.
func Connect(config Config) (*Cluster, error) {
	c := &Cluster{config: config, timeout: 5 * time.Second}
	access, namespace, err := credentials(config.Kubeconfig, config.Context)
	if err != nil {
		return nil, c.misconfigured("its credentials cannot be read: %v", err).
			WithHint("give the cluster a kubeconfig file and one of its contexts, or run Gauntlet in a pod with a service account")
	}
	c.config.Namespace = cmp.Or(config.Namespace, namespace)
	if err := c.checkConfig(); err != nil {
		return nil, err
	}
	if err := c.readOverlays(); err != nil {
		return nil, err
	}

	if c.rest, err = newClient(access); err != nil {
		return nil, c.misconfigured("its credentials cannot be used: %v", err).WithHint("correct its kubeconfig")
	}
	c.dynamic = dynamic.New(c.rest)
	return c, nil
}

func (c *Cluster) checkConfig() error {
	var known bool
	c.vendor, known = vendors[c.config.Vendor]
	switch config := c.config; {
	case !known:
		return c.misconfigured("its vendor is %q", config.Vendor).WithHint("make it %s or %s", hardware.NVIDIA, hardware.AMD)
	case config.Arena == "" || len(validation.IsValidLabelValue(config.Arena)) > 0:
		return c.misconfigured("the arena's id %q cannot be the value of a label", config.Arena)
	case len(validation.IsDNS1123Label(config.Namespace)) > 0:
		return c.misconfigured("%q cannot be the name of a namespace", config.Namespace).
			WithHint("use lower-case letters, digits and dashes")
	case len(config.Namespace) > maxNamespace:
		return c.misconfigured("the namespace %s leaves no room for a service's name in KServe's host names", config.Namespace).
			WithHint("use a namespace of at most %d characters", maxNamespace)
	case config.ServiceAccount != "" && len(validation.IsDNS1123Subdomain(config.ServiceAccount)) > 0:
		return c.misconfigured("%q cannot be the name of a service account", config.ServiceAccount).
			WithHint("use lower-case letters, digits and dashes")
	}
	return nil
}

func (c *Cluster) misconfigured(format string, args ...any) *fault.Error {
	return c.fault(fault.Invalid, "cluster_misconfigured", format, args...)
}

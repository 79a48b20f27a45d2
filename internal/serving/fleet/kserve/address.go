package kserve

import (
	"context"
	"net"
	"net/url"
	"slices"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
)

// url returns where the engine answers, or "". Inside the cluster, the status cannot be taken as it
// is: KServe 0.16 and 0.17 give it the ingress's scheme, and 0.16 omits the port of a headless Service.
func (s service) url(external, headless bool) string {
	if external {
		return s.Status.URL
	}
	address, err := url.Parse(s.Status.Address.URL)
	if err != nil || address.Host == "" {
		return ""
	}
	address.Scheme = "http"
	if headless && address.Port() == "" { // the name leads straight to pods, with nothing to map port 80
		address.Host = net.JoinHostPort(address.Host, strconv.Itoa(enginePort))
	}
	return address.String()
}

// headlessServices reports, for each InferenceService with an address, whether its Service is headless.
// That never changes, so it makes a request only when there is a new address.
func (c *Cluster) headlessServices(ctx context.Context, all []service) (map[types.UID]bool, error) {
	addressed := slices.DeleteFunc(slices.Clone(all), func(s service) bool { return s.Status.Address.URL == "" })
	c.mu.Lock()
	known := c.headless
	c.mu.Unlock()
	isNew := func(s service) bool { _, ok := known[s.Metadata.UID]; return !ok }
	if c.config.External || !slices.ContainsFunc(addressed, isNew) {
		return known, nil
	}

	found, err := list[struct {
		Metadata metadata
		Spec     struct{ ClusterIP string }
	}](ctx, c, coreServices, labelled(c.selector(deploymentLabel)))
	if err != nil && !apierrors.IsForbidden(err) { // Check names the missing right, which most clusters can do without
		return nil, err
	}
	byName := map[string]bool{}
	for _, s := range found {
		byName[s.Metadata.Labels[serviceLabel]] = s.Spec.ClusterIP == "None"
	}
	headless := map[types.UID]bool{}
	for _, s := range addressed {
		headless[s.Metadata.UID] = byName[s.Metadata.Name]
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.headless = headless
	return headless, nil
}

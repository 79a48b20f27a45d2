package kserve

import (
	"context"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"gauntlet/internal/platform/fault"
)

// A Right is one verb on one resource in Gauntlet's namespace.
type Right struct{ Verb, Group, Resource, Subresource string }

// String is as in "get pods/log".
func (r Right) String() string {
	if r.Subresource != "" {
		return r.Verb + " " + r.Resource + "/" + r.Subresource
	}
	return r.Verb + " " + r.Resource
}

// Rights returns all that Gauntlet needs of a cluster. It can read no Secret, not even its own.
func Rights() []Right {
	var all []Right
	need := func(r resource, verbs ...string) {
		for _, verb := range verbs {
			all = append(all, Right{Verb: verb, Group: r.Group, Resource: r.Resource})
		}
	}
	need(services, "get", "list", "create", "patch", "delete")
	need(jobs, "get", "list", "create", "delete")
	need(secrets, "create", "delete")
	need(events, "list")
	need(pods, "list")
	need(coreServices, "list")
	return append(all, Right{Verb: "get", Resource: pods.Resource, Subresource: "log"})
}

// Check returns the first thing that would keep engines or Jobs from being made. It changes nothing.
func (c *Cluster) Check(ctx context.Context) error {
	for _, check := range []func(context.Context) error{c.checkRights, c.checkManifests, c.checkServiceAccount} {
		ctx, cancel := context.WithTimeout(ctx, c.timeout)
		err := check(ctx)
		cancel()
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) checkRights(ctx context.Context) error {
	rights := Rights()
	granted := make([]bool, len(rights))
	var reviews errgroup.Group
	for i, right := range rights {
		reviews.Go(func() (err error) {
			granted[i], err = c.may(ctx, right)
			return err
		})
	}
	if err := reviews.Wait(); err != nil {
		return err
	}
	var missing []string
	for i, right := range rights {
		if !granted[i] {
			missing = append(missing, right.String())
		}
	}
	if missing != nil {
		return c.lacksRights(missing...)
	}
	return nil
}

func (c *Cluster) may(ctx context.Context, r Right) (bool, error) {
	answer, err := c.dynamic.Resource(accessReviews).Create(ctx, &unstructured.Unstructured{Object: object{
		"apiVersion": accessReviews.GroupVersion().String(),
		"kind":       "SelfSubjectAccessReview",
		"spec": object{"resourceAttributes": object{
			"namespace": c.config.Namespace, "verb": r.Verb, "group": r.Group, "resource": r.Resource, "subresource": r.Subresource,
		}},
	}}, metav1.CreateOptions{})
	if err != nil {
		return false, c.explain(err, "create", accessReviews)
	}
	allowed, _, err := unstructured.NestedBool(answer.Object, "status", "allowed")
	return allowed, err
}

// checkManifests finds by dry runs a missing namespace, a missing KServe, and an overlay that does not fit.
func (c *Cluster) checkManifests(ctx context.Context) error {
	if _, err := c.create(ctx, services, merged(c.sampleService(), c.overlay), metav1.DryRunAll); err != nil {
		return err
	}
	_, err := c.create(ctx, jobs, merged(c.sampleJob(), c.jobOverlay), metav1.DryRunAll)
	return err
}

// checkServiceAccount needs a right that Gauntlet can do without, and passes if it lacks that.
func (c *Cluster) checkServiceAccount(ctx context.Context) error {
	if c.config.ServiceAccount == "" {
		return nil
	}
	found, err := get[struct{}](ctx, c, serviceAccounts, c.config.ServiceAccount)
	switch {
	case apierrors.IsForbidden(err):
		return nil
	case err == nil && found == nil:
		return c.fault(fault.Blocked, "service_account_missing", "the namespace %s has no service account %s", c.config.Namespace, c.config.ServiceAccount).
			WithHint("create it, with a Secret that lets KServe read the store")
	}
	return err
}

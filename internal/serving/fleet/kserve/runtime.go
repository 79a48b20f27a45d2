package kserve

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/serving/fleet"
)

// stuckAfter is far longer than KServe takes to let go of a service that was deleted.
const stuckAfter = 10 * time.Minute

// Ensure creates the InferenceService, or gives the one that exists the spec's replicas. While an earlier
// one of that name is being deleted it does nothing; List leaves that one out, so the fleet asks again.
func (c *Cluster) Ensure(ctx context.Context, spec fleet.Spec) error {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	manifest, err := c.serviceManifest(spec)
	if err != nil {
		return err
	}
	manifest = merged(manifest, object{"metadata": object{"labels": object{startLabel: rand.Text()}}})
	name := c.ServiceName(spec.ID)
	s, err := getOrCreate[service](ctx, c, services, name, manifest)
	if err != nil {
		return err
	}
	switch deleted := s.Metadata.DeletionTimestamp; {
	case !c.owns(s.Metadata, deploymentLabel, string(spec.ID)):
		return c.taken("an InferenceService", name)
	case deleted != nil && time.Since(deleted.Time) > stuckAfter:
		return c.fault(fault.Blocked, "deletion_stuck", "the InferenceService %s was deleted long ago, and still waits for the finalizers %s", name, s.Metadata.Finalizers).
			WithHint("check that KServe's controller is running")
	case deleted != nil:
		return nil
	}

	c.mu.Lock()
	if c.listed != nil {
		c.listed[spec.ID] = s.Metadata.UID
	}
	c.mu.Unlock()
	return c.scale(ctx, s, atLeastOne(spec.Replicas))
}

func (c *Cluster) scale(ctx context.Context, s *service, to fleet.Replicas) error {
	if s.replicas() == to {
		return nil
	}
	patch, err := json.Marshal(object{
		"metadata": object{"uid": s.Metadata.UID}, // which cannot change, so no other object takes the patch
		"spec":     object{"predictor": object{"minReplicas": to.Min, "maxReplicas": to.Max}},
	})
	if err != nil {
		return err
	}
	_, err = c.in(services).Patch(ctx, s.Metadata.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	cause, _ := apierrors.StatusCause(err, metav1.CauseTypeFieldValueInvalid)
	if apierrors.IsNotFound(err) || cause.Field == "metadata.uid" {
		return nil // it is gone, as the next List shows
	}
	return c.explain(err, "patch", services)
}

// List takes one request while every service is ready, two otherwise, and one more when it finds a new
// address. An engine that has failed costs two more, for its Events and its log, until it is deleted.
func (c *Cluster) List(ctx context.Context) ([]fleet.Instance, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	all, err := c.listServices(ctx)
	if err != nil {
		return nil, err
	}
	podsOf, err := c.podsOfUnready(ctx, all)
	if err != nil {
		return nil, err
	}
	headless, err := c.headlessServices(ctx, all)
	if err != nil {
		return nil, err
	}
	instances := make([]fleet.Instance, len(all))
	for i, s := range all {
		instance := fleet.Instance{ID: s.id(), Replicas: s.replicas()}
		address := s.url(c.config.External, headless[s.Metadata.UID])
		d := s.diagnose(podsOf[s.Metadata.Name], address, time.Now())
		switch instance.Phase = d.phase; d.phase {
		case fleet.Healthy:
			instance.URL = address
		case fleet.Loading:
			instance.Waiting = d.reason
		default:
			instance.LastError = c.lastError(ctx, s, d)
		}
		instances[i] = instance
	}
	return instances, nil
}

// listServices returns this arena's services that are not being deleted, and notes their UIDs.
func (c *Cluster) listServices(ctx context.Context) ([]service, error) {
	all, err := list[service](ctx, c, services, labelled(c.selector(deploymentLabel)))
	if err != nil {
		return nil, err
	}
	var live []service
	listed := map[fleet.DeploymentID]types.UID{}
	for _, s := range all {
		// Under another name it is someone's copy of ours, labels and all.
		if s.Metadata.DeletionTimestamp == nil && s.Metadata.Name == c.ServiceName(s.id()) {
			live, listed[s.id()] = append(live, s), s.Metadata.UID
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.listed = listed
	return live, nil
}

// podsOfUnready returns pods by the name of their service.
func (c *Cluster) podsOfUnready(ctx context.Context, all []service) (map[string][]pod, error) {
	var names []string
	for _, s := range all {
		if !s.ready() {
			names = append(names, s.Metadata.Name)
		}
	}
	if names == nil {
		return nil, nil
	}
	found, err := list[pod](ctx, c, pods, labelled(serviceLabel+" in ("+strings.Join(names, ",")+")"))
	podsOf := map[string][]pod{}
	for _, p := range found {
		name := p.Metadata.Labels[serviceLabel]
		podsOf[name] = append(podsOf[name], p)
	}
	return podsOf, err
}

// Delete deletes the InferenceService that this Cluster last saw under the id, and no later one:
// a replica that wakes from a pause cannot undo what its successor has made.
func (c *Cluster) Delete(ctx context.Context, id fleet.DeploymentID) error {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	uid, hasListed := c.lastSeen(id)
	if !hasListed {
		if _, err := c.listServices(ctx); err != nil {
			return err
		}
		uid, _ = c.lastSeen(id)
	}
	if uid == "" {
		return nil
	}
	return c.remove(ctx, services, c.ServiceName(id), &uid)
}

func (c *Cluster) lastSeen(id fleet.DeploymentID) (uid types.UID, hasListed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.listed[id], c.listed != nil
}

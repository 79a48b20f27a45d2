package kserve

import (
	"cmp"
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// JobPhase is how far a Job is.
type JobPhase int

// The phases of a Job.
const (
	JobWaiting JobPhase = iota // its container has not started
	JobRunning
	JobSucceeded
	JobFailed
)

// JobStatus is how a Job stands.
type JobStatus struct {
	Name, UID, Holder string    // Name is the one in the cluster
	Created           time.Time // by the cluster's clock, to the second
	Phase             JobPhase
	Reason            string // why it waits, or failed
	Hopeless          bool   // it waits for what will not come, such as an image that does not exist
}

type job struct {
	Metadata metadata
	Status   struct{ Conditions conditions }
}

func (j job) secret() string { return j.Metadata.Annotations[secretAnnotation] }

// Jobs returns this arena's Jobs that have not been deleted.
func (c *Cluster) Jobs(ctx context.Context) ([]JobStatus, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	found, err := list[job](ctx, c, jobs, labelled(c.selector(jobLabel)))
	if len(found) == 0 {
		return nil, err
	}
	all, err := list[pod](ctx, c, pods, labelled(c.selector(jobLabel)))
	if err != nil {
		return nil, err
	}
	var statuses []JobStatus
	for _, j := range found {
		if j.Metadata.DeletionTimestamp != nil || !c.owns(j.Metadata, jobLabel, j.Metadata.Name) {
			continue
		}
		status, err := c.jobStatus(ctx, j, all)
		if err != nil {
			return nil, err
		}
		statuses = append(statuses, status)
	}
	return statuses, nil
}

// podsOfJob includes those that earlier Jobs of the name have left.
func (c *Cluster) podsOfJob(ctx context.Context, name string) ([]pod, error) {
	return list[pod](ctx, c, pods, labelled(c.selector(jobLabel+"="+name)))
}

// ownedBy returns the pod of the Job with that UID, or nil.
func ownedBy(uid string, all []pod) *pod {
	for _, p := range all {
		if slices.ContainsFunc(p.Metadata.OwnerReferences, func(owner metav1.OwnerReference) bool { return string(owner.UID) == uid }) {
			return &p
		}
	}
	return nil
}

func (c *Cluster) jobStatus(ctx context.Context, j job, all []pod) (JobStatus, error) {
	s := JobStatus{Name: j.Metadata.Name, UID: string(j.Metadata.UID), Holder: j.Metadata.Annotations[holderAnnotation], Created: j.Metadata.CreationTimestamp.Time}
	p, failed := ownedBy(s.UID, all), j.Status.Conditions.get("Failed")
	end := uploaderEnd(p)
	switch {
	case j.Metadata.DeletionTimestamp != nil:
		s.Reason = "an earlier Job of its name is being deleted"
	case j.Status.Conditions.get("Complete").holds(), end != nil && end.ExitCode == 0:
		s.Phase = JobSucceeded
	case failed.holds(), end != nil, p != nil && p.Status.Phase == "Failed":
		s.Phase, s.Reason = JobFailed, whyFailed(failed, p)
	case p != nil && p.Status.Phase == "Running":
		s.Phase = JobRunning
	case p != nil:
		s.Reason, s.Hopeless = p.obstacle(time.Now())
		s.Reason = cmp.Or(s.Reason, "its pod is starting")
	default:
		// Only an Event says why a Job has no pod.
		warnings, err := c.warnings(ctx, j.Metadata.UID)
		if err != nil {
			return JobStatus{}, err
		}
		s.Reason = cmp.Or(cmp.Or(warnings...), "it has no pod yet")
		s.Hopeless = refused.MatchString(s.Reason) && !refusedForNow.MatchString(s.Reason)
	}
	return s, nil
}

// uploaderEnd returns how the Job's own container ended, or nil. A service mesh's sidecar keeps the pod running after that.
func uploaderEnd(p *pod) *termination {
	if p == nil {
		return nil
	}
	for _, c := range p.Status.ContainerStatuses {
		if c.Name == jobContainer {
			return c.State.Terminated
		}
	}
	return nil
}

// whyFailed prefers the cause to its effects: an eviction, then the container's end, then the Job's own word.
func whyFailed(failed condition, p *pod) string {
	if p != nil {
		if p.Status.Reason != "" {
			return oneLine(p.Status.Reason, p.Status.Message)
		}
		if disrupted := p.Status.Conditions.get("DisruptionTarget"); disrupted.holds() {
			return oneLine(disrupted.Reason, disrupted.Message)
		}
		if crashed, ok := p.crashed(); ok {
			return oneLine(crashed.death(), crashed.message())
		}
	}
	if p == nil && failed.Reason == "BackoffLimitExceeded" {
		return "its pod was deleted, as when a node is drained"
	}
	return cmp.Or(oneLine(failed.Reason, failed.Message), "its pod failed")
}

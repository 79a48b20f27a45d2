package kserve

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"time"
)

type pod struct {
	Metadata metadata
	Status   struct {
		Phase, Reason, Message                   string
		StartTime                                time.Time // when a node took it
		Conditions                               conditions
		InitContainerStatuses, ContainerStatuses []container
	}
}

type container struct {
	Name             string
	Ready            bool
	State, LastState struct {
		Waiting    struct{ Reason, Message string }
		Running    *struct{}
		Terminated *termination
	}
}

type termination struct {
	ExitCode        int
	Reason, Message string
}

func (p pod) containers() []container {
	return slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses)
}

func (p pod) ready() bool { return p.Status.Conditions.get("Ready").holds() }

// gone reports whether it was deleted or evicted, which is no fault of an engine's.
func (p pod) gone() bool {
	return p.Metadata.DeletionTimestamp != nil || p.Status.Phase == "Failed" || p.Status.Phase == "Succeeded"
}

// crashed returns the first container that has ended before its time, and has not recovered.
func (p pod) crashed() (container, bool) {
	for _, c := range p.containers() {
		if done := c.State.Terminated != nil && c.State.Terminated.ExitCode == 0; !done && !c.Ready && (c.end() != nil || c.looping()) {
			return c, true
		}
	}
	return container{}, false
}

func (c container) looping() bool { return c.State.Waiting.Reason == "CrashLoopBackOff" }

// end returns how it last ended, or nil.
func (c container) end() *termination { return cmp.Or(c.State.Terminated, c.LastState.Terminated) }

// message returns what it left behind when it last ended: why it could not start, or the end of its log.
func (c container) message() string { return cmp.Or(c.end(), &termination{}).Message }

// death is as in "CrashLoopBackOff: kserve-container ended with exit code 137 (OOMKilled)".
func (c container) death() string {
	how := c.Name + " ended"
	if end := c.end(); end != nil {
		how += fmt.Sprintf(" with exit code %d", end.ExitCode)
		if end.Reason != "" && end.Reason != "Error" {
			how += " (" + end.Reason + ")"
		}
	}
	return oneLine(c.State.Waiting.Reason, how)
}

var (
	// refused matches what the API server says of a pod that it will not make.
	refused = regexp.MustCompile(`is forbidden|is invalid|denied the request`)
	// A quota frees up, a webhook comes back, and a new namespace gets its default account a moment later.
	refusedForNow = regexp.MustCompile(`exceeded quota|status unknown for quota|failed calling webhook|"default" not found`)
	// noSuchImage matches what registries say of an image that is not there, or not for this cluster.
	noSuchImage = regexp.MustCompile(`(?i)not found|manifest unknown|access denied|unauthorized`)
	// storeOutage matches what KServe's storage initializer, and boto3 inside it, say of a store that is down.
	storeOutage = regexp.MustCompile(`(?:Could not|Failed to) connect to .*endpoint|timeout on endpoint|Connection (?:was closed|broken)|Max Retries Exceeded|` +
		`[(\[](?:50[0234]|SlowDown|ServiceUnavailable|InternalError)[)\]]`)
)

// awaitsStore reports whether it failed to download the weights for a reason that passes. The kubelet tries again.
func (c container) awaitsStore() bool {
	return c.Name == initializerContainer && storeOutage.MatchString(c.message())
}

// obstacle returns what keeps a pod from running, if anything does, and whether waiting is of no use.
func (p pod) obstacle(now time.Time) (reason string, hopeless bool) {
	if scheduled := p.Status.Conditions.get("PodScheduled"); scheduled.Status == "False" {
		return oneLine(scheduled.Reason, scheduled.Message), false // a node may come free, or be added
	}
	if crashed, ok := p.crashed(); ok && crashed.awaitsStore() && crashed.State.Running == nil {
		return oneLine("its pod cannot reach the store, and keeps trying", storeOutage.FindString(crashed.message())), false
	}
	for _, c := range p.containers() {
		waiting := c.State.Waiting
		switch waiting.Reason {
		case "", "ContainerCreating", "PodInitializing":
			continue
		case "InvalidImageName", "ErrImageNeverPull":
			hopeless = true
		case "ErrImagePull", "ImagePullBackOff":
			hopeless = noSuchImage.MatchString(waiting.Message)
		case "CreateContainerConfigError": // as when a Secret is missing
			hopeless = !p.Status.StartTime.IsZero() && now.Sub(p.Status.StartTime) > gracePeriod
		}
		return oneLine(waiting.Reason, waiting.Message), hopeless
	}
	return "", false
}

// progress says how far the pod of an engine is, when nothing is in its way.
func (p pod) progress() string {
	running := func(c container) bool { return c.State.Running != nil }
	if crashed, ok := p.crashed(); ok {
		return "it is starting again after " + crashed.death()
	}
	switch {
	case slices.ContainsFunc(p.Status.ContainerStatuses, running):
		return "vLLM is loading the model"
	case slices.ContainsFunc(p.Status.InitContainerStatuses, running):
		return "its pod is downloading the weights"
	}
	return "its pod is starting"
}

package kserve

import (
	"cmp"
	"slices"
	"time"

	"gauntlet/internal/serving/fleet"
)

// gracePeriod is how long a failure that is often transient must last to count.
const gracePeriod = 30 * time.Second

type service struct {
	Metadata metadata
	Spec     struct {
		Predictor struct{ MinReplicas, MaxReplicas int }
	}
	Status struct {
		URL         string
		Address     struct{ URL string }
		Conditions  conditions
		ModelStatus struct {
			TransitionStatus string
			// LastFailureInfo stays after the service recovers.
			LastFailureInfo struct{ Reason, Message string }
		}
	}
}

func (s service) id() fleet.DeploymentID {
	return fleet.DeploymentID(s.Metadata.Labels[deploymentLabel])
}

func (s service) replicas() fleet.Replicas {
	return fleet.Replicas{Min: s.Spec.Predictor.MinReplicas, Max: s.Spec.Predictor.MaxReplicas}
}

func (s service) ready() bool { return s.Status.Conditions.get("Ready").holds() }

// A diagnosis is how a service stands, and why.
type diagnosis struct {
	phase  fleet.Phase
	reason string
	pod    *pod // that caused it, if one did
}

// diagnose reads a service's phase from its status and its pods. That it is not ready is no
// failure, nor is ProgressDeadlineExceeded: any start of over ten minutes shows both.
func (s service) diagnose(all []pod, address string, now time.Time) diagnosis {
	live := slices.DeleteFunc(slices.Clone(all), func(p pod) bool {
		return p.gone() || p.Metadata.Labels[startLabel] != s.Metadata.Labels[startLabel]
	})
	// KServe calls a service unready while a replica is added or replaced, though the others serve.
	if address != "" && (s.ready() || slices.ContainsFunc(live, pod.ready)) {
		return diagnosis{phase: fleet.Healthy}
	}

	model, predictor := s.Status.ModelStatus, s.Status.Conditions.get("PredictorReady")
	blocked := model.TransitionStatus == "BlockedByFailedLoad"
	for _, p := range live {
		if crashed, ok := p.crashed(); ok && (blocked || crashed.looping()) && !crashed.awaitsStore() {
			return diagnosis{fleet.Exited, crashed.death(), &p}
		}
		if reason, hopeless := p.obstacle(now); hopeless {
			return diagnosis{fleet.Exited, reason, &p}
		}
	}
	unmade := slices.Contains([]string{"ReconcileFailed", "FailedCreate"}, predictor.Reason) && !refusedForNow.MatchString(predictor.Message)
	switch {
	// Where there are pods, KServe may be blaming one that is on its way out.
	case model.TransitionStatus == "InvalidSpec", blocked && len(all) == 0:
		failure := model.LastFailureInfo
		return diagnosis{phase: fleet.Exited, reason: oneLine("KServe reports "+cmp.Or(failure.Reason, model.TransitionStatus), failure.Message)}
	case unmade && now.Sub(predictor.LastTransitionTime) > gracePeriod:
		return diagnosis{phase: fleet.Exited, reason: oneLine("KServe reports "+predictor.Reason, predictor.Message)}
	}
	return diagnosis{phase: fleet.Loading, reason: s.waitsFor(live, now)}
}

func (s service) waitsFor(live []pod, now time.Time) string {
	for _, p := range live {
		if reason, _ := p.obstacle(now); reason != "" {
			return reason
		}
	}
	predictor, ingress := s.Status.Conditions.get("PredictorReady"), s.Status.Conditions.get("IngressReady")
	switch {
	case predictor.holds(), s.ready(), slices.ContainsFunc(live, pod.ready):
		return oneLine("KServe has not given it an address", ingress.Reason, ingress.Message)
	case len(live) > 0:
		return live[0].progress()
	case predictor.Reason != "":
		return oneLine("it has no pod", predictor.Reason, predictor.Message)
	}
	return "KServe's controller has not taken it up"
}

package kubetest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// KServe's own names.
const (
	engineContainer = "kserve-container"
	modelDir        = "/mnt/models"
)

// syncServices gives each InferenceService one pod, however many replicas it asks for, and its status.
func (n *Node) syncServices(ctx context.Context, podList []unstructured.Unstructured) error {
	services, err := n.ns.in(inferenceServices).List(ctx, meta.ListOptions{})
	if err != nil {
		return err
	}
	var failures []error
	for _, service := range services.Items {
		if service.GetDeletionTimestamp() != nil {
			continue
		}
		var state serviceState
		if i := slices.IndexFunc(podList, func(p unstructured.Unstructured) bool {
			return meta.IsControlledBy(&p, &service) && p.GetDeletionTimestamp() == nil
		}); i >= 0 {
			state = stateOf(n.pod(podList[i].GetName()))
		} else {
			state, err = n.createPod(ctx, &service)
			failures = append(failures, err)
		}
		failures = append(failures, n.writeStatus(ctx, &service, state))
	}
	return errors.Join(failures...)
}

// createPod returns an error only where another try may do better.
func (n *Node) createPod(ctx context.Context, service *unstructured.Unstructured) (serviceState, error) {
	name := service.GetName()
	var decoded struct{ Spec struct{ Predictor podSpec } }
	if err := decode(service, &decoded); err != nil {
		return serviceState{reason: "ReconcileFailed", message: err.Error()}, nil //nolint:nilerr // The status tells it.
	}
	address := storageAddress(decoded.Spec.Predictor)
	switch host := name + "-predictor-" + service.GetNamespace(); {
	case address == "":
		return serviceState{transition: "InvalidSpec", failure: fields{
			"reason":  "NoSupportingRuntime",
			"message": "No runtime is installed, so the first container must be " + engineContainer + " and have a STORAGE_URI",
		}}, nil
	case len(host) > 63 || len("isvc."+name+"-predictor") > 63:
		return serviceState{reason: "ReconcileFailed", message: fmt.Sprintf("invalid domain name %q: must be no more than 63 characters", host)}, nil
	}

	spec, _, _ := unstructured.NestedMap(service.Object, "spec", "predictor")
	spec["initContainers"] = []fields{{
		"name": "storage-initializer", "image": "kserve/storage-initializer", "args": []string{address, modelDir},
		"terminationMessagePolicy": "FallbackToLogsOnError",
	}}
	labels := map[string]string{"serving.kserve.io/inferenceservice": name, "component": "predictor", "app": "isvc." + name + "-predictor"}
	maps.Copy(labels, service.GetLabels())
	object := coreObject("Pod", "", fields{"spec": spec})
	object.SetGenerateName(name + "-predictor-")
	object.SetLabels(labels)
	object.SetOwnerReferences([]meta.OwnerReference{*meta.NewControllerRef(service, service.GroupVersionKind())})
	// A predictor is a pod's spec with more fields, which this drops.
	if _, err := n.ns.in(pods).Create(ctx, object, meta.CreateOptions{FieldValidation: meta.FieldValidationIgnore}); err != nil {
		return serviceState{reason: "FailedCreate", message: err.Error()}, err
	}
	return stateOf(nil), nil
}

func storageAddress(predictor podSpec) string {
	if len(predictor.Containers) > 0 && predictor.Containers[0].Name == engineContainer {
		for _, v := range predictor.Containers[0].Env {
			if v.Name == "STORAGE_URI" {
				return v.Value
			}
		}
	}
	return ""
}

// serviceState is what a service's status is made from.
type serviceState struct {
	url                string // empty unless it is ready
	reason, message    string // of PredictorReady; with no reason, readiness is unknown
	target, transition string // of the model
	failure            fields
}

// stateOf follows what KServe 0.20 shows in Standard mode. The pod is nil until it is admitted.
func stateOf(p *pod) serviceState {
	state := serviceState{reason: "MinimumReplicasUnavailable", message: "Deployment does not have minimum availability."}
	if p == nil {
		return state
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.main.ready {
		return serviceState{url: p.url, reason: "NewReplicaSetAvailable", target: "Loaded", transition: "UpToDate"}
	}
	state.target, state.transition = "Loading", "InProgress"
	for _, c := range p.containers() {
		if ending := c.last.Terminated; ending != nil && (c.state.Terminated == nil || c.state.Terminated.ExitCode != 0) {
			state.target, state.transition = "FailedToLoad", "BlockedByFailedLoad"
			state.failure = fields{"reason": "ModelLoadFailed", "message": ending.Message, "exitCode": ending.ExitCode}
		}
	}
	return state
}

// writeStatus patches, so that a failure and an address stay after they have ceased to be true, as they do in KServe.
func (n *Node) writeStatus(ctx context.Context, service *unstructured.Unstructured, state serviceState) error {
	written := writtenStatus{service.GetGeneration(), state}
	if reflect.DeepEqual(n.statuses[service.GetUID()], written) {
		return nil
	}
	var conditions []fields
	for _, kind := range []string{"IngressReady", "PredictorReady", "Ready"} {
		condition := fields{"type": kind, "status": "Unknown", "lastTransitionTime": time.Now().UTC().Format(time.RFC3339)}
		if state.reason != "" {
			condition["status"], condition["reason"], condition["message"] = truth(state.url != ""), state.reason, state.message
		}
		conditions = append(conditions, condition)
	}
	status := fields{"observedGeneration": written.generation, "deploymentMode": "Standard", "conditions": conditions}
	if state.transition != "" {
		model := fields{"transitionStatus": state.transition}
		if state.target != "" {
			model["states"] = fields{"targetModelState": state.target, "activeModelState": ""}
		}
		if state.failure != nil {
			model["lastFailureInfo"] = state.failure
		}
		status["modelStatus"] = model
	}
	if state.url != "" {
		status["url"], status["address"] = state.url, fields{"url": state.url}
		if service.GetLabels()["networking.kserve.io/visibility"] == "cluster-local" {
			status["url"] = "http://no-ingress.invalid" // KServe names a host even where it makes no route to it
		}
	}
	if err := n.ns.patchStatus(ctx, inferenceServices, service, status); err != nil {
		return err
	}
	n.statuses[service.GetUID()] = written
	return nil
}

type writtenStatus struct {
	generation int64
	state      serviceState
}

package kubetest

import (
	"context"
	"encoding/json"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

var (
	namespaces        = schema.GroupVersionResource{Version: "v1", Resource: "namespaces"}
	nodes             = schema.GroupVersionResource{Version: "v1", Resource: "nodes"}
	serviceAccounts   = schema.GroupVersionResource{Version: "v1", Resource: "serviceaccounts"}
	secrets           = schema.GroupVersionResource{Version: "v1", Resource: "secrets"}
	pods              = schema.GroupVersionResource{Version: "v1", Resource: "pods"}
	jobs              = schema.GroupVersionResource{Group: "batch", Version: "v1", Resource: "jobs"}
	inferenceServices = schema.GroupVersionResource{Group: "serving.kserve.io", Version: "v1beta1", Resource: "inferenceservices"}
)

// fields is part of an object, as JSON has it.
type fields = map[string]any

// coreObject returns an object of the core API with the given top-level fields.
func coreObject(kind, name string, content fields) *unstructured.Unstructured {
	object := &unstructured.Unstructured{Object: content}
	object.SetGroupVersionKind(schema.GroupVersionKind{Version: "v1", Kind: kind})
	object.SetName(name)
	return object
}

// text returns the string at a dotted path, or "".
func text(object *unstructured.Unstructured, path string) string {
	value, _, _ := unstructured.NestedString(object.Object, strings.Split(path, ".")...)
	return value
}

// decode reads an object into a struct that names the fields of interest.
func decode(object *unstructured.Unstructured, into any) error {
	encoded, err := object.MarshalJSON()
	if err != nil {
		return err
	}
	return json.Unmarshal(encoded, into)
}

// patchStatus merges fields into an object's status, unless the object is gone.
func (ns *Namespace) patchStatus(ctx context.Context, resource schema.GroupVersionResource, object *unstructured.Unstructured, status any) error {
	patch, err := json.Marshal(fields{"metadata": fields{"uid": object.GetUID()}, "status": status})
	if err != nil {
		return err
	}
	_, err = ns.in(resource).Patch(ctx, object.GetName(), types.MergePatchType, patch, meta.PatchOptions{}, "status")
	return unlessGone(err)
}

func unlessGone(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

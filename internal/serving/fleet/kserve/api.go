package kserve

import (
	"context"
	"encoding/json"
	"io"
	"net/url"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
)

// A resource is a kind of object, as the API server's paths name it.
type resource = schema.GroupVersionResource

var (
	services        = resource{Group: "serving.kserve.io", Version: "v1beta1", Resource: "inferenceservices"}
	jobs            = resource{Group: "batch", Version: "v1", Resource: "jobs"}
	pods            = resource{Version: "v1", Resource: "pods"}
	coreServices    = resource{Version: "v1", Resource: "services"}
	events          = resource{Version: "v1", Resource: "events"}
	secrets         = resource{Version: "v1", Resource: "secrets"}
	serviceAccounts = resource{Version: "v1", Resource: "serviceaccounts"}
	accessReviews   = resource{Group: "authorization.k8s.io", Version: "v1", Resource: "selfsubjectaccessreviews"}
)

// An object is a manifest, or a part of one. It is untyped because an overlay may set any
// field. Answers are read into structs that have only the fields that Gauntlet looks at.
type object = map[string]any

type metadata = metav1.ObjectMeta

type condition struct {
	Type, Status, Reason, Message string
	LastTransitionTime            time.Time
}

type conditions []condition

// get returns the condition of a type, or a zero one.
func (all conditions) get(kind string) condition {
	for _, c := range all {
		if c.Type == kind {
			return c
		}
	}
	return condition{}
}

func (c condition) holds() bool { return c.Status == "True" }

func (c *Cluster) in(r resource) dynamic.ResourceInterface {
	return c.dynamic.Resource(r).Namespace(c.config.Namespace)
}

func decode[T any](answer json.Marshaler) (value T, err error) {
	encoded, err := answer.MarshalJSON()
	if err == nil {
		err = json.Unmarshal(encoded, &value)
	}
	return value, err
}

// get returns nil if there is no such object.
func get[T any](ctx context.Context, c *Cluster, r resource, name string) (*T, error) {
	answer, err := c.in(r).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, c.explain(err, "get", r)
	}
	return decode[*T](answer)
}

func list[T any](ctx context.Context, c *Cluster, r resource, which metav1.ListOptions) ([]T, error) {
	answer, err := c.in(r).List(ctx, which)
	if err != nil {
		return nil, c.explain(err, "list", r)
	}
	all, err := decode[struct{ Items []T }](answer)
	return all.Items, err
}

func labelled(selector string) metav1.ListOptions { return metav1.ListOptions{LabelSelector: selector} }

// create refuses unknown fields, or a misspelling in an overlay would be dropped in silence.
func (c *Cluster) create(ctx context.Context, r resource, manifest object, dryRun ...string) (*unstructured.Unstructured, error) {
	options := metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict, DryRun: dryRun}
	answer, err := c.in(r).Create(ctx, &unstructured.Unstructured{Object: manifest}, options)
	return answer, c.explain(err, "create", r)
}

// getOrCreate returns the object of that name, whoever made it.
func getOrCreate[T any](ctx context.Context, c *Cluster, r resource, name string, manifest object) (*T, error) {
	for {
		if found, err := get[T](ctx, c, r, name); found != nil || err != nil {
			return found, err
		}
		made, err := c.create(ctx, r, manifest)
		if err == nil {
			return decode[*T](made)
		}
		if !apierrors.IsAlreadyExists(err) {
			return nil, err
		}
	}
}

// remove deletes an object with all that it owns. Given a UID, it spares any other of that name.
func (c *Cluster) remove(ctx context.Context, r resource, name string, only *types.UID) error {
	err := c.in(r).Delete(ctx, name, metav1.DeleteOptions{
		Preconditions:     &metav1.Preconditions{UID: only},
		PropagationPolicy: new(metav1.DeletePropagationBackground), // by default a Job's pods outlive it
	})
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil
	}
	return c.explain(err, "delete", r)
}

// openLog reads a container's log, which the dynamic client cannot.
func (c *Cluster) openLog(ctx context.Context, pod string, query url.Values) (io.ReadCloser, error) {
	request := c.rest.Get().AbsPath("/api/v1").Namespace(c.config.Namespace).Resource(pods.Resource).Name(pod).SubResource("log")
	for key := range query {
		request.Param(key, query.Get(key))
	}
	return request.Stream(ctx)
}

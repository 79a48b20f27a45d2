package kubetest

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gauntlet/internal/testenv"
)

// schemalessCRD takes any InferenceService, where KServe's own refuses unknown fields.
const schemalessCRD = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: inferenceservices.serving.kserve.io}
spec:
  group: serving.kserve.io
  scope: Namespaced
  names: {kind: InferenceService, plural: inferenceservices}
  versions:
    - name: v1beta1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
`

// installCRDs returns once InferenceServices are served.
func (c *Cluster) installCRDs(ctx context.Context, crds ...[]byte) error {
	for _, crd := range crds {
		// The answer repeats the megabytes of the request, so it is left undecoded.
		answer, err := c.rest.Post().AbsPath("/apis/apiextensions.k8s.io/v1/customresourcedefinitions").
			SetHeader("Content-Type", "application/yaml").Body(crd).DoRaw(ctx)
		if err != nil {
			return fmt.Errorf("install KServe's CRD: %w: %s", err, answer)
		}
	}
	return await(ctx, func() error {
		_, err := c.admin.Resource(inferenceServices).List(ctx, meta.ListOptions{})
		return err
	})
}

// readCRD prefers KServe's own, from the optional shared data.
func readCRD() ([]byte, error) {
	file, err := os.Open(filepath.Join(testenv.Root(), "..", "shared", "data", "kserve", "inferenceservices.yaml.gz"))
	if errors.Is(err, fs.ErrNotExist) {
		return []byte(schemalessCRD), nil
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := gzip.NewReader(file)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(text)
}

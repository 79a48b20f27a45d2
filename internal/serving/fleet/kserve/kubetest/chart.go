package kubetest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"gauntlet/internal/platform/child"
	"gauntlet/internal/testenv"
)

// Helm runs helm with the arguments and then the chart's folder, and returns what it printed.
func Helm(t testing.TB, args ...string) (string, error) {
	t.Helper()
	return runHelm(t, append(args, filepath.Join(testenv.Root(), "deploy", "chart"))...)
}

func runHelm(t testing.TB, args ...string) (string, error) {
	t.Helper()
	var output bytes.Buffer
	helm := child.Command(t.Context(), testenv.ClusterProgram(t, "helm"), args...)
	helm.Output = &output
	helm.Env = []string{"HOME=" + t.TempDir(), "KUBECONFIG=" + os.DevNull}
	if err := helm.Run(); err != nil {
		return "", fmt.Errorf("%w: %s", err, &output)
	}
	return output.String(), nil
}

// Render returns the objects of a release called gauntlet. The flags go to `helm template`.
func Render(t testing.TB, namespace string, flags ...string) []*unstructured.Unstructured {
	t.Helper()
	output, err := Helm(t, append([]string{"template", "gauntlet", "--namespace", namespace}, flags...)...)
	must(t, err)
	return parseObjects(t, output)
}

func parseObjects(t testing.TB, text string) []*unstructured.Unstructured {
	t.Helper()
	var objects []*unstructured.Unstructured
	for documents := yaml.NewYAMLToJSONDecoder(bytes.NewBufferString(text)); ; {
		object := new(unstructured.Unstructured)
		err := documents.Decode(object)
		if errors.Is(err, io.EOF) {
			return objects
		}
		must(t, err)
		if object.Object != nil {
			objects = append(objects, object)
		}
	}
}

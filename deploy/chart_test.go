// Package deploy tests the Dockerfile and the Helm chart.
package deploy

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/serving/fleet/kserve"
	"gauntlet/internal/serving/fleet/kserve/kubetest"
)

// The flags of three releases.
var (
	everything   = []string{"--values", "testdata/everything.yaml"}
	plain        = []string{"--set", "image.repository=example/gauntlet,image.tag=v1"}
	accountsOnly = []string{"--set", "server.enabled=false"}
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func asJSON(t *testing.T, object *unstructured.Unstructured) gjson.Result {
	t.Helper()
	encoded, err := object.MarshalJSON()
	check(t, err)
	return gjson.ParseBytes(encoded)
}

// render returns a release's objects by Kind/name.
func render(t *testing.T, flags []string, more ...string) map[string]gjson.Result {
	t.Helper()
	objects := map[string]gjson.Result{}
	for _, object := range kubetest.Render(t, "arena", slices.Concat(flags, more)...) {
		objects[object.GetKind()+"/"+object.GetName()] = asJSON(t, object)
	}
	return objects
}

func TestChartPassesLint(t *testing.T) {
	for _, flags := range [][]string{everything, plain, accountsOnly} {
		if _, err := kubetest.Helm(t, append([]string{"lint", "--strict"}, flags...)...); err != nil {
			t.Error(err)
		}
	}
}

func TestValuesChooseTheObjects(t *testing.T) {
	accounts := []string{"Role/gauntlet", "RoleBinding/gauntlet", "ServiceAccount/gauntlet", "ServiceAccount/gauntlet-models"}
	server := append([]string{"ConfigMap/gauntlet", "Deployment/gauntlet", "PodDisruptionBudget/gauntlet", "Service/gauntlet"}, accounts...)
	for _, c := range []struct{ flags, want []string }{
		{accountsOnly, accounts},
		{plain, server},
		{everything, append([]string{"Ingress/gauntlet", "NetworkPolicy/gauntlet-engines", "Secret/gauntlet-token"}, server...)},
	} {
		got := slices.Sorted(maps.Keys(render(t, c.flags)))
		if diff := cmp.Diff(slices.Sorted(slices.Values(c.want)), got); diff != "" {
			t.Errorf("with %s (-want +got):\n%s", c.flags, diff)
		}
	}
}

func TestBadValuesAreExplained(t *testing.T) {
	for set, want := range map[string]string{
		`image.repository=""`:                  "docker build -f deploy/Dockerfile",
		`image.tag=""`:                         "image.tag is not set",
		`image.tag=1.10`:                       "put it in quotes",
		`ingress.host=""`:                      "ingress.host is not set",
		`server.environmentSecret=""`:          "server.environmentSecret is not set",
		`server.namespace="other"`:             "set server.enabled=false",
		`settings.database.url="postgres://x"`: "give it as GAUNTLET_DATABASE_URL",
	} {
		_, err := kubetest.Helm(t, slices.Concat([]string{"template", "gauntlet", "--set-json", set}, everything)...)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", set, err, want)
		}
	}
}

func TestRoleIsExactlyWhatGauntletNeeds(t *testing.T) {
	var granted []kserve.Right
	for _, rule := range render(t, accountsOnly)["Role/gauntlet"].Get("rules").Array() {
		for _, group := range rule.Get("apiGroups").Array() {
			for _, path := range rule.Get("resources").Array() {
				resource, subresource, _ := strings.Cut(path.Str, "/")
				for _, verb := range rule.Get("verbs").Array() {
					granted = append(granted, kserve.Right{Verb: verb.Str, Group: group.Str, Resource: resource, Subresource: subresource})
				}
			}
		}
	}
	inOrder := cmpopts.SortSlices(func(a, b kserve.Right) bool { return a.String() < b.String() })
	if diff := cmp.Diff(kserve.Rights(), granted, inOrder); diff != "" {
		t.Errorf("(-needed +granted):\n%s", diff)
	}
}

func TestServerLoadsTheRenderedSettings(t *testing.T) {
	t.Setenv("AWS_ACCESS_KEY_ID", "id")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "secret")
	objects := render(t, everything)
	container := objects["Deployment/gauntlet"].Get("spec.template.spec.containers.0")
	folder, name := filepath.Split(container.Get(`env.#(name=="GAUNTLET_CONFIG").value`).Str)
	if mount := container.Get(`volumeMounts.#(name=="settings").mountPath`).Str; mount+"/" != folder {
		t.Errorf("the settings are mounted at %s, and looked for in %s", mount, folder)
	}
	path := filepath.Join(t.TempDir(), name)
	check(t, os.WriteFile(path, []byte(objects["ConfigMap/gauntlet"].Get("data").Map()[name].Str), 0o600))

	s, err := settings.Load(settings.Default(), path, []string{"GAUNTLET_DATABASE_URL=postgres://db/gauntlet"})
	check(t, err)
	main := s.Clusters["main"]
	got := []any{s.Server.Listen, s.Storage.UploaderImage, s.Runtime.Kind, s.Eligibility.MinBattles, s.Trial.Margin, main.GPUs, main.Overlay}
	want := []any{
		":" + container.Get("ports.0.containerPort").Raw, container.Get("image").Str, settings.KServeRuntime, 5_000_000, 0.03, 16,
		"spec:\n  predictor:\n    nodeSelector: {pool: \"gpu\"}\n",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestChangedSettingsRestartTheServer(t *testing.T) {
	template := func(more ...string) string {
		return render(t, everything, more...)["Deployment/gauntlet"].Get("spec.template").Raw
	}
	if before := template(); before != template() || before == template("--set", "settings.clusters.main.gpus=17") {
		t.Error("the pods must change with the settings, and only then")
	}
}

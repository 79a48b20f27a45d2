package kubetest

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"gauntlet/internal/model/checkpoint/modeltest"
	"gauntlet/internal/platform/blob"
	"gauntlet/internal/serving/fleet"
)

// publish returns the spec of an engine for the files in dir.
func (s stage) publish(id fleet.DeploymentID, dir string) fleet.Spec {
	s.Helper()
	root, err := blob.Open(s.bucket)
	must(s.T, err)
	_, err = root.CreateBucket(s.Context())
	must(s.T, err)
	folder := root.Sub(string(id))
	_, err = folder.Publish(s.Context(), dir, nil)
	must(s.T, err)
	return fleet.Spec{ID: id, Weights: folder.URL(), Size: fleet.Size{Slots: 4}, MaxLength: 128}
}

// awaitEngine waits for the phase, and for the words among what is said of it.
func (s stage) awaitEngine(id fleet.DeploymentID, phase fleet.Phase, words string) (found fleet.Instance) {
	s.Helper()
	s.await(func() error {
		all, err := s.gauntlet.List(s.Context())
		for _, found = range all {
			if found.ID == id && found.Phase == phase && strings.Contains(found.Waiting+found.LastError, words) {
				return nil
			}
		}
		return fmt.Errorf("want %q of %s, and the engines are %+v (%w)", words, id, all, err)
	})
	return found
}

func serviceServes(s stage) {
	release := s.HoldStarts()
	must(s.T, s.gauntlet.Ensure(s.Context(), s.publish("tiny", modeltest.Tiny(s.T))))
	s.awaitEngine("tiny", fleet.Loading, "downloading")
	s.awaitText(inferenceServices, "InProgress")
	release()
	s.awaitText(inferenceServices, "UpToDate")

	url := s.awaitEngine("tiny", fleet.Healthy, "").URL + "/v1/models"
	answer, err := http.Get(url)
	must(s.T, err)
	defer answer.Body.Close()
	if models, _ := io.ReadAll(answer.Body); !strings.Contains(string(models), `"id":"tiny","max_model_len":128`) {
		s.Errorf("it serves %s", models)
	}

	must(s.T, s.gauntlet.Delete(s.Context(), "tiny"))
	s.awaitNothingLeft()
	if answer, err := http.Get(url); err == nil {
		s.Errorf("once deleted it answers %s (%v)", answer.Status, answer.Body.Close())
	}
}

func serviceCrashes(s stage) {
	s.CrashLoop("RuntimeError: no GPU")
	must(s.T, s.gauntlet.Ensure(s.Context(), s.publish("tiny", modeltest.Tiny(s.T))))
	s.awaitEngine("tiny", fleet.Exited, "RuntimeError: no GPU")
	s.awaitText(inferenceServices, "BlockedByFailedLoad")
	s.CrashLoop("")
	s.awaitText(inferenceServices, "UpToDate")
	if failure := text(&s.Services(s.T)[0], "status.modelStatus.lastFailureInfo.reason"); failure != "ModelLoadFailed" {
		s.Errorf("after recovery the last failure is %q, where KServe keeps it", failure)
	}

	log, err := s.cluster.rest.Get().AbsPath("/api/v1").Namespace(s.Namespace.Name).Resource("pods").Name(s.list(s.T, pods)[0].GetName()).
		SubResource("log").Param("previous", "true").Param("tailLines", "1").DoRaw(s.Context())
	if string(log) != "RuntimeError: no GPU\n" {
		s.Errorf("the previous log is %q (%v)", log, err)
	}
}

func serviceIsChecked(s stage) {
	tiny, untokenized := modeltest.Tiny(s.T), modeltest.Tiny(s.T)
	must(s.T, os.Remove(filepath.Join(untokenized, "tokenizer.json")))
	changed, crowded, long := s.publish("changed", tiny), s.publish("crowded", tiny), s.publish("long", tiny)
	s.store.Put(s.T, s.bucket, "changed/config.json", "{}")
	s.store.Put(s.T, s.bucket, "crowded/stray", "{}")
	long.MaxLength = 1 << 30

	for words, spec := range map[string]fleet.Spec{
		"where the manifest says":        changed,
		"its manifest does not list":     crowded,
		"greater than the derived":       long,
		"has no tokenizer":               s.publish("untokenized", untokenized),
		blob.ErrAbsent.Error():           {ID: "absent", Weights: s.bucket.URL + "/absent"},
		"none of the node's stores has ": {ID: "elsewhere", Weights: "s3://elsewhere/tiny"},
	} {
		must(s.T, s.gauntlet.Ensure(s.Context(), spec))
		s.awaitEngine(spec.ID, fleet.Exited, words)
		must(s.T, s.gauntlet.Delete(s.Context(), spec.ID))
	}
	for flag, words := range map[string]string{
		"--tensor-parallel-size=2": "limit of GPUs",
		"--port=8000":              "not the container's first port",
		"--trust-remote-code":      "a submitter's code",
	} {
		spec := s.publish(fleet.DeploymentID(flag[2:6]), tiny)
		overlay := fmt.Sprintf("spec: {predictor: {containers: [{name: %s, args: [%q]}]}}", engineContainer, flag)
		must(s.T, s.connect(overlay).Ensure(s.Context(), spec))
		s.awaitEngine(spec.ID, fleet.Exited, words)
		must(s.T, s.gauntlet.Delete(s.Context(), spec.ID))
	}
}

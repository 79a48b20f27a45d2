package kubetest

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"gauntlet/internal/platform/blob"
	"gauntlet/internal/platform/blob/blobtest"
	"gauntlet/internal/platform/hardware"
	"gauntlet/internal/serving/fleet/kserve"
	"gauntlet/internal/serving/fleet/process/processtest"
)

// A stage is a namespace with a node, and Gauntlet's least-privileged view of it.
type stage struct {
	*Namespace
	*Node
	*testing.T
	gauntlet *kserve.Cluster
	store    *blobtest.Server
	bucket   blob.Config
}

func TestNode(t *testing.T) {
	cluster, store := Start(t), blobtest.Start(t)
	for name, test := range map[string]func(stage){
		"runs a Job in only its own environment":          jobHasItsOwnEnvironment,
		"keeps a pod waiting for its Secret":              podWaitsForItsSecret,
		"reports a Job's exit code":                       jobFails,
		"streams a log, and kills a deleted Job":          deletedJobIsKilled,
		"evicts a Job":                                    jobIsEvicted,
		"serves from its release until its deletion":      serviceServes,
		"crashes an engine until told to stop":            serviceCrashes,
		"crashes on weights or flags that would not work": serviceIsChecked,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := stage{Namespace: cluster.Namespace(t), T: t, store: store, bucket: store.Config(t)}
			binary := filepath.Join(t.TempDir(), "gauntlet")
			processtest.Script(t, binary, `eval "$1"`)
			s.Node = s.RunNode(t, NodeConfig{Gauntlet: binary, Stores: []blob.Config{store.Config(t), s.bucket}})
			s.gauntlet = s.connect("")
			test(s)
		})
	}
}

func (s stage) connect(overlay string) *kserve.Cluster {
	s.Helper()
	gauntlet, err := kserve.Connect(kserve.Config{
		Kubeconfig: s.Kubeconfig(s.T, ""), Arena: "test", Vendor: hardware.NVIDIA,
		ServiceAccount: "gauntlet-models", StartTimeout: time.Minute, Overlay: []byte(overlay),
	})
	must(s.T, err)
	return gauntlet
}

func (s stage) await(try func() error) {
	s.Helper()
	must(s.T, await(s.Context(), try))
}

func (s stage) awaitNothingLeft() {
	s.Helper()
	s.await(func() error {
		if left := s.Leftovers(s.T); len(left) > 0 {
			return fmt.Errorf("left behind: %v", left)
		}
		return nil
	})
}

// awaitText waits until an object of the kind has the text anywhere in it.
func (s stage) awaitText(resource schema.GroupVersionResource, want string) {
	s.Helper()
	s.await(func() error {
		if all := fmt.Sprint(s.list(s.T, resource)); !strings.Contains(all, want) {
			return fmt.Errorf("no %q in %s", want, all)
		}
		return nil
	})
}

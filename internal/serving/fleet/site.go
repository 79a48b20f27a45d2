package fleet

import (
	"context"
	"slices"
	"strings"

	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/platform/blob"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/hardware"
	"gauntlet/internal/serving/engine"
)

// A Site is where engines run: this machine, or one cluster.
type Site struct {
	Name    string // empty for this machine
	Runtime Runtime
	Engine  engine.Dialect // that it starts
	// Target describes its engines and its hardware. It may run a program to find out.
	Target func(context.Context) (checkpoint.Target, error)
	// Cluster is nil for this machine.
	Cluster *Cluster
}

// Cluster is what a site has if it is one.
type Cluster struct {
	AMD bool
	// Store is where its engines read artifacts from, and OwnStore whether they must be copied there.
	Store    blob.Config
	OwnStore bool
	// Replicas are those of an engine, and ChampionReplicas those of the champion's.
	Replicas, ChampionReplicas Replicas
	// ServiceName says what an engine is called there.
	ServiceName func(DeploymentID) string
}

// Describe names an engine as the site's operator would look for it.
func (s Site) Describe(id DeploymentID) string {
	if s.Cluster == nil {
		return "engine " + string(id)
	}
	return "inference service " + s.Cluster.ServiceName(id)
}

// stillHas refuses devices that the machine or its settings have lost since an engine was placed on them.
func (s Site) stillHas(ctx context.Context, devices []hardware.Device) error {
	target, err := s.Target(ctx)
	for _, d := range devices {
		if err == nil && d.Kind != hardware.CPU && !slices.ContainsFunc(target.Hardware, func(now hardware.Device) bool { return now.ID == d.ID }) {
			return fault.New(fault.Blocked, "no_gpu", "it was placed on GPU %s, which the server no longer uses", d.ID).WithHint("a redeploy places it afresh")
		}
	}
	return err
}

func (s Site) replicas(champion bool) Replicas {
	switch {
	case s.Cluster == nil:
		return Replicas{}
	case champion:
		return s.Cluster.ChampionReplicas
	default:
		return s.Cluster.Replicas
	}
}

var errNoRuntime = fault.New(fault.Invalid, "no_runtime", "this server starts no engines, because runtime.kind is none").
	WithHint("submit an endpoint, or set runtime.kind to process")

// Sites returns every site, the default one first.
func (f *Fleet) Sites() []Site { return f.config.Sites }

// Site returns the site that a recipe's cluster names, or the default one for "".
func (f *Fleet) Site(cluster string) (Site, error) {
	if site, ok := f.find(cluster); ok {
		return site, nil
	}
	if len(f.config.Sites) == 0 {
		return Site{}, errNoRuntime
	}
	if cluster == "" {
		return f.config.Sites[0], nil
	}
	unknown := fault.New(fault.Invalid, "unknown_cluster", "this server has no cluster named %q", cluster).WithHint("leave cluster out")
	if f.config.Sites[0].Cluster == nil {
		return Site{}, unknown
	}
	var names []string
	for _, site := range f.config.Sites {
		names = append(names, site.Name)
	}
	return Site{}, unknown.WithHint("use one of %s", strings.Join(names, ", "))
}

// ScorersCPU names the site, if there is one, at which scorers keep off this machine's GPUs.
const ScorersCPU = "(cpu)"

// ScorerSite returns where the scorers run that serve engines in the cluster.
func (f *Fleet) ScorerSite(cluster string) (Site, error) {
	if site, ok := f.find(ScorersCPU); ok {
		return site, nil
	}
	return f.Site(cluster)
}

func (f *Fleet) find(name string) (Site, bool) {
	if i := slices.IndexFunc(f.config.Sites, func(s Site) bool { return s.Name == name }); i >= 0 {
		return f.config.Sites[i], true
	}
	return Site{}, false
}

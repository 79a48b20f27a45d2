package app

import (
	"context"
	"math/rand/v2"
	"strconv"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/model/artifact"
	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/platform/blob"
	"gauntlet/internal/platform/hardware"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/fleet"
	"gauntlet/internal/serving/fleet/kserve"
	"gauntlet/internal/serving/pipeline"
)

// openClusters keeps artifacts in S3, has Jobs build them, and starts engines through KServe.
// It makes no request of either, so a server starts, and serves what runs, while they are down.
func openClusters(ctx context.Context, db *store.DB, s settings.Settings) (storage pipeline.Storage, sites []fleet.Site, err error) {
	arena, err := arenaID(ctx, db)
	if err != nil {
		return storage, nil, err
	}
	ours := func(place settings.Store) blob.Config {
		config := place.Config()
		config.URL += "/" + arena
		return config
	}
	main := ours(s.Storage.Store)
	var others []blob.Config
	for _, name := range s.ClusterNames() {
		c, target := s.Clusters[name].WithDefaults(), clusterTarget(s.Runtime, s.Clusters[name].WithDefaults())
		runtime, err := Connect(s, name, arena)
		if err != nil {
			return storage, nil, err
		}
		cluster := &fleet.Cluster{
			AMD: hardware.Kind(c.Vendor) == hardware.AMD, Store: main, OwnStore: c.Storage.URL != "", ServiceName: runtime.ServiceName,
			Replicas:         fleet.Replicas{Min: c.MinReplicas, Max: c.MaxReplicas},
			ChampionReplicas: fleet.Replicas{Min: c.ChampionMinReplicas, Max: c.ChampionMaxReplicas},
		}
		if cluster.OwnStore {
			cluster.Store = ours(c.Storage)
			others = append(others, cluster.Store)
		}
		if sites == nil {
			storage.Jobs = &pipeline.Jobs{Cluster: runtime, Image: s.Storage.UploaderImage, Store: main, StartTimeout: s.Runtime.StartTimeout.Duration}
		}
		sites = append(sites, fleet.Site{
			Name: name, Runtime: runtime, Engine: s.Runtime.Engine, Cluster: cluster, Target: func(context.Context) (checkpoint.Target, error) { return target, nil },
		})
	}
	storage.Artifacts, err = artifact.OpenBuckets(db, int64(s.Models.DiskBudget), main, others...)
	return storage, sites, err
}

// arenaID names the database on all that is made for it, so that two arenas may share a namespace and a bucket.
func arenaID(ctx context.Context, db *store.DB) (id string, err error) {
	err = db.Write(ctx, func(tx store.Tx) error {
		number, err := tx.SettleNumber(ctx, query.SettleNumberParams{Name: "arena", Value: rand.Int64N(1 << 50)})
		id = "arena-" + strconv.FormatInt(number, 36)
		return err
	})
	return id, err
}

// Connect returns the client of one of the settings' clusters.
func Connect(s settings.Settings, name, arena string) (*kserve.Cluster, error) {
	c := s.Clusters[name].WithDefaults()
	return kserve.Connect(kserve.Config{
		Name: name, Arena: arena, Kubeconfig: c.Kubeconfig, Context: c.Context, Namespace: c.Namespace, External: c.External,
		Vendor: hardware.Kind(c.Vendor), Image: c.Image, ServiceAccount: c.ServiceAccount, StartTimeout: s.Runtime.StartTimeout.Duration,
		Overlay: []byte(c.Overlay), JobOverlay: []byte(s.Storage.JobOverlay),
	})
}

func clusterTarget(r settings.Runtime, c settings.Cluster) checkpoint.Target {
	t, gpu := engineTarget(r), hardware.Model(c.GPU)
	gpu.Kind, gpu.Memory = hardware.Kind(c.Vendor), int64(c.GPUMemory)
	for i := range c.GPUsPerNode {
		gpu.ID = strconv.Itoa(i)
		t.Hardware = append(t.Hardware, gpu)
	}
	t.Quota = checkpoint.Quota{GPUs: c.GPUs, Replicas: c.MaxReplicas}
	return t
}

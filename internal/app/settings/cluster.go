package settings

import (
	"cmp"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"gauntlet/internal/platform/blob"
	"gauntlet/internal/platform/hardware"
)

// Storage is the S3 store that clusters read their weights from.
type Storage struct {
	Store
	Sources       []string `toml:"sources" comment:"The s3:// folders, in that store, that any developer may submit models from. Any runtime can."`
	UploaderImage string   `toml:"uploader_image" comment:"Gauntlet's own image, at the server's version, for the Jobs that fill the store."`
	JobOverlay    string   `toml:"job_overlay" comment:"YAML that is merged over each of those Jobs, as for a node selector or a proxy."`
}

// Store is one place in S3.
type Store struct {
	URL            string `toml:"url" comment:"As in s3://models/gauntlet. The bucket is created if it is missing."`
	Endpoint       string `toml:"endpoint" comment:"As in https://s3.example.com. Empty means AWS."`
	Region         string `toml:"region" comment:"Empty means, for AWS, that of AWS_REGION or AWS_DEFAULT_REGION, and else us-east-1."`
	CredentialsEnv string `toml:"credentials_env" comment:"The start of the variables that hold its key: AWS means AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."`
	CloudRole      bool   `toml:"cloud_role" comment:"Takes the role of the pod or the machine, in place of a key. Only then is a metadata service asked."`
}

// Config returns the store with its key from the environment.
func (s Store) Config() blob.Config {
	c := blob.Config{URL: strings.TrimSuffix(s.URL, "/"), Endpoint: s.Endpoint, Region: s.Region, CloudRole: s.CloudRole}
	if s.Endpoint == "" {
		c.Region = cmp.Or(s.Region, os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"))
	}
	if prefix := cmp.Or(s.CredentialsEnv, "AWS"); !s.CloudRole {
		c.Credentials = blob.Credentials{
			AccessKey: os.Getenv(prefix + "_ACCESS_KEY_ID"), SecretKey: os.Getenv(prefix + "_SECRET_ACCESS_KEY"), SessionToken: os.Getenv(prefix + "_SESSION_TOKEN"),
		}
	}
	return c
}

// Cluster is one kind of GPU in one namespace. docs/production.md describes each field.
type Cluster struct {
	Vendor      string `toml:"vendor"`
	GPU         string `toml:"gpu"`
	GPUMemory   Bytes  `toml:"gpu_memory"`
	GPUs        int    `toml:"gpus" min:"1"`
	GPUsPerNode int    `toml:"gpus_per_node" min:"0"`

	GPUHourPrice float64 `toml:"gpu_hour_price"`

	Kubeconfig     string `toml:"kubeconfig"`
	Context        string `toml:"context"`
	Namespace      string `toml:"namespace"`
	External       bool   `toml:"external"`
	ServiceAccount string `toml:"service_account"`
	Image          string `toml:"image"`
	Overlay        string `toml:"overlay"`

	MinReplicas         int `toml:"min_replicas" min:"0"`
	MaxReplicas         int `toml:"max_replicas" min:"0"`
	ChampionMinReplicas int `toml:"champion_min_replicas" min:"0"`
	ChampionMaxReplicas int `toml:"champion_max_replicas" min:"0"`

	Storage Store `toml:"storage"`
}

// WithDefaults fills in what the operator left out.
func (c Cluster) WithDefaults() Cluster {
	c.GPU = cmp.Or(c.GPU, "GPU")
	known := hardware.Model(c.GPU)
	c.Vendor, c.GPUMemory = cmp.Or(c.Vendor, string(known.Kind), string(hardware.NVIDIA)), cmp.Or(c.GPUMemory, Bytes(known.Memory))
	c.GPUsPerNode, c.ServiceAccount = min(cmp.Or(c.GPUsPerNode, 8), c.GPUs), cmp.Or(c.ServiceAccount, "gauntlet-models")
	c.MinReplicas = cmp.Or(c.MinReplicas, 1)
	c.MaxReplicas, c.ChampionMinReplicas = cmp.Or(c.MaxReplicas, c.MinReplicas), cmp.Or(c.ChampionMinReplicas, c.MinReplicas)
	c.ChampionMaxReplicas = cmp.Or(c.ChampionMaxReplicas, max(c.MaxReplicas, c.ChampionMinReplicas))
	return c
}

// ClusterNames returns the names of the clusters, the default one first.
func (s Settings) ClusterNames() []string {
	names := slices.Sorted(maps.Keys(s.Clusters))
	if i := slices.Index(names, s.Runtime.Cluster); i > 0 {
		names = slices.Insert(slices.Delete(names, i, i+1), 0, s.Runtime.Cluster)
	}
	return names
}

var clusterName = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,39}$`)

func (s *Settings) checkClusters(need needFunc) {
	for _, source := range s.Storage.Sources {
		need(strings.HasPrefix(source, "s3://") && len(source) > len("s3://a"), "storage.sources", "must each be s3://BUCKET or s3://BUCKET/FOLDER")
		overlaps := func(store Store) bool {
			a, b := strings.TrimSuffix(source, "/")+"/", strings.TrimSuffix(store.URL, "/")+"/"
			return store.URL != "" && (strings.HasPrefix(a, b) || strings.HasPrefix(b, a))
		}
		stores := []Store{s.Storage.Store}
		for _, c := range s.Clusters {
			stores = append(stores, c.Storage)
		}
		need(!slices.ContainsFunc(stores, overlaps), "storage.sources", "must not overlap the url of a store, which holds every developer's weights")
	}
	if s.Runtime.Kind != KServeRuntime {
		return
	}
	_, named := s.Clusters[s.Runtime.Cluster]
	need(len(s.Clusters) > 0, "clusters", "runtime.kind is kserve, so add a section such as [clusters.main] with gpu and gpus")
	need(named || s.Runtime.Cluster == "" && len(s.Clusters) < 2, "runtime.cluster", "must name the default one of the [clusters]")
	need(len(s.Runtime.ExtraArgs) == 0, "runtime.extra_args", "is for one machine; give a cluster's flags as args in its overlay")
	need(s.Storage.URL != "", "storage.url", "is needed for clusters, as in s3://models/gauntlet")
	need(s.Storage.UploaderImage != "", "storage.uploader_image", "is needed for clusters: name the image that this server runs from")
	for _, name := range s.ClusterNames() {
		c, field := s.Clusters[name].WithDefaults(), "clusters."+name
		need(clusterName.MatchString(name), field, "must be named in up to 40 lower-case letters, digits, - and _")
		need(c.Vendor == string(hardware.NVIDIA) || c.Vendor == string(hardware.AMD), field+".vendor", "must be nvidia or amd")
		need(c.GPUMemory != 0, field+".gpu_memory", `is needed, as in "80GiB", unless gpu names a well-known one such as H100`)
		need(c.MinReplicas <= c.MaxReplicas, field+".max_replicas", "must be at least min_replicas")
		need(c.ChampionMinReplicas <= c.ChampionMaxReplicas, field+".champion_max_replicas", "must be at least champion_min_replicas")
	}
}

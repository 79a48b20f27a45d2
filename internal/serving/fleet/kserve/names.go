package kserve

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"

	"gauntlet/internal/serving/fleet"
)

const (
	arenaLabel       = "gauntlet/arena"
	deploymentLabel  = "gauntlet/deployment"
	jobLabel         = "gauntlet/job"
	holderAnnotation = "gauntlet/holder"
	secretAnnotation = "gauntlet/secret"
	// startLabel is random. KServe copies it to pods, which tells them from those of an earlier service of the name.
	startLabel = "gauntlet/start"
	// serviceLabel is KServe's, and gives each pod the name of its InferenceService.
	serviceLabel = "serving.kserve.io/inferenceservice"
	// visibilityLabel is KServe's too. Without it, KServe puts an engine, which asks for no key, on the cluster's ingress.
	visibilityLabel = "networking.kserve.io/visibility"
)

// Kubernetes allows 63 characters in a label, a part of a host name, and a Job's name.
const (
	maxName          = 63
	maxServiceName   = maxName - len("isvc.-predictor") // the label isvc.NAME-predictor
	maxWithNamespace = maxName - len("-predictor-")     // the host NAME-predictor-NAMESPACE
	maxNamespace     = maxWithNamespace - len("m-") - digestLength
	digestLength     = 10
	jobSuffix        = "-uploader"
)

var (
	validName  = regexp.MustCompile(`^[a-z]([-a-z0-9]*[a-z0-9])?$`)
	notInNames = regexp.MustCompile(`[^a-z0-9]+`)
)

// ServiceName returns the name of a deployment's InferenceService: its id, if KServe allows that.
func (c *Cluster) ServiceName(id fleet.DeploymentID) string {
	limit := min(maxServiceName, maxWithNamespace-len(c.config.Namespace))
	if len(id) <= limit && validName.MatchString(string(id)) {
		return string(id)
	}
	return nameFor(string(id), limit)
}

// JobName turns any text into the name of a Job, and different texts into different names.
func JobName(text string) string {
	return nameFor(text, maxName-len(jobSuffix)) + jobSuffix
}

func (j Job) name() string {
	if len(j.Name) <= maxName && validName.MatchString(j.Name) && strings.HasSuffix(j.Name, jobSuffix) {
		return j.Name
	}
	return JobName(j.Name)
}

// nameFor keeps what it can of text, and ends in a digest that tells apart texts that begin alike.
func nameFor(text string, limit int) string {
	slug := strings.Trim(notInNames.ReplaceAllString(strings.ToLower(text), "-"), "-")
	if !validName.MatchString(slug) {
		slug = "m-" + slug
	}
	slug = strings.TrimRight(slug[:min(len(slug), limit-len("-")-digestLength)], "-")
	digest := sha256.Sum256([]byte(text))
	return slug + "-" + hex.EncodeToString(digest[:])[:digestLength]
}

// labels marks an object as this arena's, and says with one more label what it is for.
func (c *Cluster) labels(key, value string) object {
	return object{"app.kubernetes.io/managed-by": "gauntlet", arenaLabel: c.config.Arena, key: value}
}

// selector matches the objects that [Cluster.labels] marked with the key.
func (c *Cluster) selector(key string) string {
	return arenaLabel + "=" + c.config.Arena + "," + key
}

func (c *Cluster) owns(m metadata, key, value string) bool {
	return m.Labels[arenaLabel] == c.config.Arena && m.Labels[key] == value
}

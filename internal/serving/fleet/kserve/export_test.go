package kserve

import (
	"time"

	"sigs.k8s.io/yaml"

	"gauntlet/internal/serving/fleet"
)

// SetTimeout spares a test the wait for a silent server.
func (c *Cluster) SetTimeout(timeout time.Duration) { c.timeout = timeout }

var Telling = relevantLines

// Manifest returns, as YAML, the InferenceService that Ensure would create, less one random label.
func (c *Cluster) Manifest(spec fleet.Spec) ([]byte, error) {
	manifest, err := c.serviceManifest(spec)
	if err != nil {
		return nil, err
	}
	return yaml.Marshal(manifest)
}

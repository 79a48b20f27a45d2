package kserve

import (
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"gauntlet/internal/serving/fleet"
)

// The fields that no overlay may change, with spaces between their steps. A step into a list is an item's name.
var (
	fixedInBoth    = []string{"apiVersion", "kind", "metadata name", "metadata namespace", "metadata labels " + arenaLabel}
	fixedInService = slices.Concat(fixedInBoth, []string{
		"metadata labels " + deploymentLabel,
		"spec predictor labels " + startLabel,
		"spec predictor minReplicas",
		"spec predictor maxReplicas",
		"spec predictor model",
		"spec predictor storageUris",
		"spec predictor containers " + engineContainer + " env " + storageVariable,
	})
	fixedInJob = slices.Concat(fixedInBoth, []string{
		"metadata labels " + jobLabel,
		"metadata annotations " + holderAnnotation,
		"metadata annotations " + secretAnnotation,
		"spec backoffLimit",
		"spec completions",
		"spec parallelism",
		"spec template metadata labels " + arenaLabel,
		"spec template metadata labels " + jobLabel,
		"spec template spec restartPolicy",
		"spec template spec containers " + jobContainer + " name",
	})
)

// The samples have values that no overlay would give, so that setting a field is changing it.
const sampleName = "gauntlet-dry-run"

func (c *Cluster) sampleService() object {
	return c.plainService(fleet.Spec{
		ID: sampleName, Weights: "s3://" + sampleName + "/weights", Size: fleet.Size{Slots: 1}, Replicas: fleet.Replicas{Min: 997, Max: 999},
	})
}

func (c *Cluster) sampleJob() object {
	return c.plainJob(Job{Name: sampleName, Holder: sampleName, Image: sampleName}, sampleName)
}

func (c *Cluster) readOverlays() (err error) {
	if c.overlay, err = c.readOverlay("overlay", c.config.Overlay, c.sampleService(), fixedInService); err != nil {
		return err
	}
	c.jobOverlay, err = c.readOverlay("overlay for Jobs", c.config.JobOverlay, c.sampleJob(), fixedInJob)
	return err
}

// secondDocument matches YAML that goes on after a separator, where the parser would stop reading.
var secondDocument = regexp.MustCompile(`(?ms)^ *[^#\s-].*^---.*^ *[^#\s-]`)

func (c *Cluster) readOverlay(what string, text []byte, sample object, fixed []string) (object, error) {
	var overlay object
	if err := yaml.UnmarshalStrict(text, &overlay); err != nil {
		return nil, c.misconfigured("its %s cannot be read: %s", what, oneLine(err.Error())).
			WithHint("write it in YAML, as a part of the %s's manifest", sample["kind"])
	}
	if secondDocument.Match(text) {
		return nil, c.misconfigured("its %s has several YAML documents", what).WithHint("merge them into one")
	}
	result := merged(sample, overlay)
	for _, field := range fixed {
		if path := strings.Fields(field); !reflect.DeepEqual(at(sample, path), at(result, path)) {
			return nil, c.misconfigured("its %s changes %s, which is Gauntlet's to set", what, strings.Join(path, ".")).
				WithHint("take that out of the overlay, and give each item of a list its name")
		}
	}
	return overlay, nil
}

// merged lays overlay over base, and changes neither. Maps merge by key, where null removes one.
// Lists of named items merge by name, args and envFrom are added to, and all else is replaced.
func merged(base, overlay object) object {
	result := object{}
	maps.Copy(result, base)
	for key, value := range overlay {
		switch value := value.(type) {
		case nil:
			delete(result, key)
		case object:
			under, _ := base[key].(object)
			result[key] = merged(under, value)
		case []any:
			under, _ := base[key].([]any)
			result[key] = mergedList(key, under, value)
		default:
			result[key] = value
		}
	}
	return result
}

func mergedList(key string, base, overlay []any) []any {
	if key == "args" || key == "envFrom" {
		return slices.Concat(base, overlay)
	}
	unnamed := func(item any) bool { return nameOf(item) == "" }
	if slices.ContainsFunc(base, unnamed) || slices.ContainsFunc(overlay, unnamed) {
		return overlay
	}
	result := slices.Clone(base)
	for _, item := range overlay {
		// Only Gauntlet's items are merged into: the operator may mount one volume twice.
		if i := indexOf(base, nameOf(item)); i >= 0 {
			result[i] = merged(result[i].(object), item.(object))
		} else {
			result = append(result, item)
		}
	}
	return result
}

func nameOf(item any) string {
	fields, _ := item.(object)
	name, _ := fields["name"].(string)
	return name
}

func indexOf(items []any, name string) int {
	return slices.IndexFunc(items, func(item any) bool { return nameOf(item) == name })
}

// at returns what lies at the end of a path, or nil.
func at(value any, path []string) any {
	if len(path) == 0 {
		return value
	}
	switch value := value.(type) {
	case object:
		return at(value[path[0]], path[1:])
	case []any:
		if i := indexOf(value, path[0]); i >= 0 {
			return at(value[i], path[1:])
		}
	}
	return nil
}

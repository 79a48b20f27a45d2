package kserve

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Job is one run of Gauntlet's own binary in the cluster. It is never retried there.
type Job struct {
	// Name is one that JobName returned, or any text, which goes through JobName.
	Name string
	// Holder says who wants it, in the caller's own terms.
	Holder string
	// Image has the gauntlet binary as its entrypoint.
	Image string
	Args  []string
	// Env and Secrets both reach the container as variables, the second through a Secret.
	Env, Secrets map[string]string
	// Disk is how many bytes it needs in ScratchDir.
	Disk int64
}

// ScratchDir is the one place where a Job can write, and its TMPDIR.
const ScratchDir = "/scratch"

const (
	jobContainer = "uploader"
	jobUser      = 65532
	// jobTTL removes a Job that has ended, and so its Secret, if no Gauntlet is left to do so.
	jobTTL = 24 * time.Hour
)

// EnsureJob creates the Job unless one has its name, and returns how that one stands,
// whoever holds it. Any replica may repeat it, after a crash at any point.
func (c *Cluster) EnsureJob(ctx context.Context, j Job) (JobStatus, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	name, secret := j.name(), ""
	if len(j.Secrets) > 0 {
		// No two Jobs read a Secret of one name, so none can find one that was left for another.
		secret = name + "-" + strings.ToLower(rand.Text())
	}
	found, err := getOrCreate[job](ctx, c, jobs, name, merged(c.plainJob(j, secret), c.jobOverlay))
	if err != nil {
		return JobStatus{}, err
	}
	if !c.owns(found.Metadata, jobLabel, name) {
		return JobStatus{}, c.taken("a Job", name)
	}
	all, err := c.podsOfJob(ctx, name)
	if err != nil {
		return JobStatus{}, err
	}
	status, err := c.jobStatus(ctx, *found, all)
	if err != nil {
		return JobStatus{}, err
	}
	// The pod waits for its Secret, which only the holder can give.
	if status.Phase == JobWaiting && status.Holder == j.Holder && found.secret() != "" && found.Metadata.DeletionTimestamp == nil {
		err = c.giveSecret(ctx, *found, j.Secrets)
	}
	return status, err
}

// giveSecret comes after the Job, so that the Secret is never without an owner to take it along.
func (c *Cluster) giveSecret(ctx context.Context, to job, values map[string]string) error {
	data := object{}
	for name, value := range values {
		data[name] = []byte(value)
	}
	_, err := c.create(ctx, secrets, object{
		"apiVersion": "v1",
		"kind":       "Secret",
		"metadata": object{
			"name":            to.secret(),
			"labels":          c.labels(jobLabel, to.Metadata.Name),
			"ownerReferences": []any{object{"apiVersion": "batch/v1", "kind": "Job", "name": to.Metadata.Name, "uid": to.Metadata.UID}},
		},
		"immutable": true,
		"data":      data,
	})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// plainJob is the Job before the overlay.
func (c *Cluster) plainJob(j Job, secret string) object {
	name := j.name()
	container, annotations := uploader(j), object{holderAnnotation: j.Holder}
	if secret != "" {
		container["envFrom"], annotations[secretAnnotation] = []any{object{"secretRef": object{"name": secret}}}, secret
	}
	spec := c.podSpec(container, object{"name": "scratch", "emptyDir": object{}})
	spec["restartPolicy"] = "Never"
	spec["securityContext"] = object{"seccompProfile": object{"type": "RuntimeDefault"}}
	return object{
		"apiVersion": jobs.GroupVersion().String(),
		"kind":       "Job",
		"metadata":   object{"name": name, "namespace": c.config.Namespace, "labels": c.labels(jobLabel, name), "annotations": annotations},
		"spec": object{
			"backoffLimit":            0,
			"ttlSecondsAfterFinished": int(jobTTL.Seconds()),
			"template":                object{"metadata": object{"labels": c.labels(jobLabel, name)}, "spec": spec},
		},
	}
}

func uploader(j Job) object {
	env := []string{"TMPDIR=" + ScratchDir}
	for _, name := range slices.Sorted(maps.Keys(j.Env)) {
		env = append(env, name+"="+j.Env[name])
	}
	requests := object{"cpu": "2", "memory": "2Gi"}
	if j.Disk > 0 {
		requests["ephemeral-storage"] = diskQuantity(j.Disk)
	}
	security := confined(jobUser, jobUser)
	security["readOnlyRootFilesystem"] = true
	return object{
		"name":            jobContainer,
		"image":           j.Image,
		"args":            literals(j.Args...),
		"env":             variables(env),
		"resources":       object{"requests": requests, "limits": object{"memory": "8Gi"}},
		"securityContext": security,
		"volumeMounts":    []any{object{"name": "scratch", "mountPath": ScratchDir}},
	}
}

// DeleteJob deletes the Job with that UID, its pod and its Secret. One that is gone is no error.
func (c *Cluster) DeleteJob(ctx context.Context, s JobStatus) error {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	found, err := get[job](ctx, c, jobs, s.Name)
	if found == nil || string(found.Metadata.UID) != s.UID || !c.owns(found.Metadata, jobLabel, s.Name) {
		return err
	}
	// The cluster would collect the Secret too, but in its own time.
	if secret := found.secret(); secret != "" {
		if err := c.remove(ctx, secrets, secret, nil); err != nil {
			return err
		}
	}
	return c.remove(ctx, jobs, s.Name, &found.Metadata.UID)
}

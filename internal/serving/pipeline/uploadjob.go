package pipeline

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"gauntlet/internal/model/artifact"
	"gauntlet/internal/platform/blob"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/job"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/fleet/kserve"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/serving/uploader"
)

// Jobs is how artifacts are built and copied for clusters.
type Jobs struct {
	Cluster *kserve.Cluster // that runs them
	Image   string
	Store   blob.Config // the main one
	// StartTimeout is how long a Job may wait for a node.
	StartTimeout time.Duration
}

// CollectJobs deletes the Jobs whose stage has ended without them, or is no longer wanted.
func (b *Builder) CollectJobs(ctx context.Context) error {
	jobs, err := b.Jobs.Cluster.Jobs(ctx)
	for _, status := range jobs {
		var holder lease.StageJob
		_ = json.Unmarshal([]byte(status.Holder), &holder) // no submission holds a Job that names none
		l, getErr := lease.Get(ctx, b.DB.Queries, holder.Lease)
		if getErr != nil && fault.From(getErr).Kind != fault.NotFound {
			return getErr
		}
		if !holder.Current(l) {
			err = errors.Join(err, b.deleteJob(ctx, status))
		}
	}
	return err
}

func (b *Builder) deleteJob(ctx context.Context, status kserve.JobStatus) error {
	if err := b.DB.Confirm(ctx); err != nil {
		return err
	}
	return b.Jobs.Cluster.DeleteJob(ctx, status)
}

// A Job is named for its artifact and its store, so a replica that takes the stage over finds it, and a second submission waits for it.
func jobName(key artifact.Key, to blob.Config) string {
	return kserve.JobName(fmt.Sprint(key, " ", to.Endpoint, to.URL))
}

func (r *run) holder() string {
	encoded, _ := json.Marshal(r.args) // it holds only text and a number
	return string(encoded)
}

// startJob returns a wait, after which the stage finds the Job with [run.awaitJob].
func (r *run) startJob(ctx context.Context, order uploader.Order, disk int64) error {
	order.Store = r.Jobs.Store
	plain, secret, err := order.Environment()
	if err := cmp.Or(err, r.DB.Confirm(ctx)); err != nil {
		return err
	}
	status, err := r.Jobs.Cluster.EnsureJob(ctx, kserve.Job{
		Name: jobName(artifact.Key(order.Key), order.To), Holder: r.holder(),
		Image: r.Jobs.Image, Args: []string{uploader.Command}, Env: plain, Secrets: secret, Disk: disk,
	})
	if err == nil && status.Holder == r.holder() {
		err = r.relayed(ctx, status.UID, 0, "Starting job with name "+status.Name)
	}
	return cmp.Or[error](err, errUnderWay)
}

// awaitJob returns the artifact once it is whole in the store. Until then it returns a wait
// if a Job is at work on it, and [artifact.ErrAbsent] if one must be started. It asks the Hub nothing.
func (r *run) awaitJob(ctx context.Context, key artifact.Key, to blob.Config) (artifact.Artifact, error) {
	jobs, err := r.Jobs.Cluster.Jobs(ctx)
	seen, seenErr := r.DB.GetRelayed(ctx, string(r.lease.ID))
	i := slices.IndexFunc(jobs, func(j kserve.JobStatus) bool { return j.Name == jobName(key, to) })
	switch err = cmp.Or(err, seenErr); {
	case err != nil || i < 0:
	case jobs[i].Holder != r.holder():
		err = errSharedBuild
	case jobs[i].UID != seen.RelayedJob: // a replica died in starting it, so it may lack its Secret
		err = artifact.ErrAbsent
	default:
		err = r.followJob(ctx, jobs[i], seen.RelayedLines)
	}
	if err != nil {
		return artifact.Artifact{}, err
	}
	return artifact.In(ctx, to, key)
}

// followJob relays the Job's output for a while, and removes the Job if it has ended. It returns nil if it succeeded.
func (r *run) followJob(ctx context.Context, status kserve.JobStatus, relayed int64) error {
	age := time.Since(status.Created)
	if waits := status.Phase == kserve.JobWaiting; waits && age > r.Jobs.StartTimeout {
		status.Hopeless = true
	} else if waits && !status.Hopeless {
		return job.Wait(strings.TrimSuffix("job "+status.Name+" to start: "+status.Reason, ": "))
	}
	failure, err := r.relay(ctx, status, relayed)
	if err != nil || status.Phase == kserve.JobRunning {
		return cmp.Or[error](err, errUnderWay)
	}
	outcome := "succeeded"
	if status.Phase != kserve.JobSucceeded {
		outcome, err = "failed", jobFault(status, failure)
	}
	r.infof(ctx, "Job %s completed after %.2fs with status: %s", status.Name, age.Seconds(), outcome)
	r.infof(ctx, "Stopping job with name %s", status.Name)
	return cmp.Or(r.deleteJob(ctx, status), err)
}

func jobFault(status kserve.JobStatus, failure *uploader.Failure) error {
	switch {
	case failure != nil:
		return failure.Fault()
	case status.Hopeless:
		return fault.New(fault.Blocked, "uploader_stuck", "job %s cannot start: %s", status.Name, status.Reason).
			WithHint("check storage.uploader_image, the cluster's service_account and its nodes' free disk, then redeploy")
	default:
		return fault.New(fault.Unavailable, "uploader_died", "job %s ended early: %s", status.Name, status.Reason).
			WithHint("check that the cluster's nodes have the disk and the memory for it, then redeploy")
	}
}

// followLimit is how long a stage keeps its worker to follow a Job, before other uploads get a turn.
const followLimit = 10 * time.Second

// relay copies a Job's output into the submission's log. The count of lines is stored with
// each line, so none is lost or doubled when another replica takes over.
func (r *run) relay(ctx context.Context, status kserve.JobStatus, relayed int64) (failure *uploader.Failure, err error) {
	following, cancel := context.WithTimeout(ctx, followLimit)
	defer cancel()
	output, err := r.Jobs.Cluster.JobLog(following, status)
	if err != nil {
		return nil, nil // a pod that was evicted has no log, and the Job's status says so
	}
	defer output.Close()
	lines := bufio.NewReader(output)
	for number := int64(1); ; number++ {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return failure, nil // the Job's status tells an end from a break
		}
		switch event := uploader.ParseEvent(line[:len(line)-1]); {
		case event.Failure != nil:
			failure = event.Failure
		case event.Progress != nil:
			r.report(lease.Progress{Step: event.Progress.Step, Done: event.Progress.Done, Total: event.Progress.Total, Bytes: true})
		case number > relayed && failure == nil: // what follows a failure only repeats it
			if err := r.relayed(ctx, status.UID, number, status.Name+": "+event.Log); err != nil {
				return nil, err
			}
		}
	}
}

// relayed notes how far a Job's output has been read, and logs the entry.
func (r *run) relayed(ctx context.Context, uid string, lines int64, entry string) error {
	return r.write(ctx, func(tx store.Tx, l lease.Lease) error {
		return errors.Join(
			tx.SetRelayed(ctx, query.SetRelayedParams{ID: string(l.ID), RelayedJob: uid, RelayedLines: lines}),
			lease.Log(ctx, tx, l.ID, lease.Info, "%s", entry),
		)
	})
}

package kserve

import (
	"context"
	"errors"
	"io"
	"net/url"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"gauntlet/internal/platform/fault"
)

// JobLog follows a Job's log from its first line until its container ends, or ctx does. Before the container
// starts, and once its pod is gone, the fault is NotFound. A node may end the stream early, so the
// Job's status says whether it is over, and the log's end does not.
func (c *Cluster) JobLog(ctx context.Context, s JobStatus) (io.ReadCloser, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	opening := time.AfterFunc(c.timeout, func() { cancel(context.DeadlineExceeded) })
	defer opening.Stop()
	body, err := c.openJobLog(ctx, s)
	if err != nil {
		defer cancel(nil)
		if ctx.Err() != nil {
			err = c.explain(context.Cause(ctx), "get", pods)
		}
		return nil, err
	}
	return &jobLog{cluster: c, body: body, cancel: cancel}, nil
}

func (c *Cluster) openJobLog(ctx context.Context, s JobStatus) (io.ReadCloser, error) {
	absent := c.fault(fault.NotFound, "job_log_absent", "the Job %s has no log: its pod has not started, or is gone", s.Name)
	all, err := c.podsOfJob(ctx, s.Name)
	if err != nil {
		return nil, err
	}
	p := ownedBy(s.UID, all)
	if p == nil || p.Status.Phase == "Pending" {
		return nil, absent
	}
	body, err := c.openLog(ctx, p.Metadata.Name, url.Values{"container": {jobContainer}, "follow": {"true"}})
	if apierrors.IsNotFound(err) || apierrors.IsBadRequest(err) {
		return nil, absent.WithCause(err)
	}
	return body, c.explain(err, "get", resource{Resource: "pods/log"})
}

// jobLog reports a broken stream as the outage that it is.
type jobLog struct {
	cluster *Cluster
	body    io.ReadCloser
	cancel  context.CancelCauseFunc
}

func (l *jobLog) Read(p []byte) (int, error) {
	n, err := l.body.Read(p)
	if errors.Is(err, io.EOF) {
		return n, io.EOF
	}
	return n, l.cluster.explain(err, "get", pods)
}

func (l *jobLog) Close() error {
	defer l.cancel(nil)
	return l.body.Close()
}

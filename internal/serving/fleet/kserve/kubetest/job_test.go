package kubetest

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
	"syscall"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gauntlet/internal/serving/fleet/kserve"
)

func shellJob(commands string) kserve.Job {
	return kserve.Job{
		Name: "job", Holder: "test", Image: "gauntlet", Args: []string{commands},
		Env: map[string]string{"PLAIN": "$(TOKEN)"}, Secrets: map[string]string{"TOKEN": "hush"},
	}
}

func (s stage) awaitJob(job kserve.Job, phase kserve.JobPhase) (status kserve.JobStatus) {
	s.Helper()
	s.await(func() (err error) {
		if status, err = s.gauntlet.EnsureJob(s.Context(), job); err == nil && status.Phase != phase {
			err = fmt.Errorf("the Job stands at %+v", status)
		}
		return err
	})
	return status
}

func (s stage) follow(status kserve.JobStatus) io.Reader {
	s.Helper()
	log, err := s.gauntlet.JobLog(s.Context(), status)
	must(s.T, err)
	s.Cleanup(func() { _ = log.Close() })
	return log
}

func jobHasItsOwnEnvironment(s stage) {
	status := s.awaitJob(shellJob(`: >"$TMPDIR/file" && echo "$TOKEN $PLAIN home=$HOME"`), kserve.JobSucceeded)
	log, err := io.ReadAll(s.follow(status))
	if want := "hush $(TOKEN) home=\n"; string(log) != want || err != nil || s.JobRuns() != 1 {
		s.Errorf("%d runs logged %q, %v; want one that logs %q", s.JobRuns(), log, err, want)
	}
}

func podWaitsForItsSecret(s stage) {
	waiter := coreObject("Job", "waiter", fields{"spec": fields{"template": fields{"spec": fields{
		"restartPolicy": "Never",
		"containers": []fields{{"name": "main", "image": "gauntlet", "args": []string{`test "$A" = b`}, "env": []fields{
			{"name": "A", "valueFrom": fields{"secretKeyRef": fields{"name": "late", "key": "a"}}},
		}}},
	}}}})
	waiter.SetAPIVersion("batch/v1")
	must(s.T, s.Apply(s.T, waiter))
	s.awaitText(pods, "CreateContainerConfigError")
	must(s.T, s.Apply(s.T, coreObject("Secret", "late", fields{"stringData": fields{"a": "b"}})))
	s.awaitText(jobs, "CompletionsReached")
}

func jobFails(s stage) {
	if status := s.awaitJob(shellJob("exit 3"), kserve.JobFailed); !strings.Contains(status.Reason, "exit code 3") {
		s.Errorf("the reason is %q", status.Reason)
	}
}

// startSleeper returns once a Job that never ends has logged its process's id.
func (s stage) startSleeper() (job kserve.Job, pid int, log *bufio.Reader) {
	s.Helper()
	job = shellJob("echo $$; exec /bin/sleep 3600")
	log = bufio.NewReader(s.follow(s.awaitJob(job, kserve.JobRunning)))
	_, err := fmt.Fscanln(log, &pid)
	must(s.T, err)
	return job, pid, log
}

func deletedJobIsKilled(s stage) {
	job, pid, log := s.startSleeper()
	if left := s.Leftovers(s.T); len(left) != 3 {
		s.Errorf("there are %v, want a Job, a Pod and a Secret", left)
	}
	background := meta.DeletePropagationBackground
	must(s.T, s.in(jobs).Delete(s.Context(), kserve.JobName(job.Name), meta.DeleteOptions{PropagationPolicy: &background}))
	s.awaitNothingLeft()
	if _, err := log.ReadByte(); !errors.Is(err, io.EOF) || syscall.Kill(pid, 0) == nil {
		s.Errorf("the process or its log goes on: %v", err)
	}
}

func jobIsEvicted(s stage) {
	job, pid, _ := s.startSleeper()
	s.EvictJobs()
	status, err := s.gauntlet.EnsureJob(s.Context(), job)
	must(s.T, err)
	if status.Phase != kserve.JobFailed || !strings.HasPrefix(status.Reason, "Evicted") || syscall.Kill(pid, 0) == nil {
		s.Errorf("the Job stands at %+v, or its process lives", status)
	}
	must(s.T, s.gauntlet.DeleteJob(s.Context(), status))
	s.awaitNothingLeft()
}

package comparison

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/job"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/lease"
)

// startEndpoints starts the leases that need no room, so that one whose engine cannot be described costs no other model's calls.
func (r *run) startEndpoints(ctx context.Context) error {
	var endpoints []Model
	for _, m := range r.leased() {
		l, err := lease.Get(ctx, r.DB.Queries, m.Lease)
		if err != nil {
			return err
		}
		if l.Recipe.Endpoint != nil && !m.answered {
			endpoints = append(endpoints, m)
		}
	}
	if err := r.startLeases(ctx, endpoints...); err != nil {
		return err
	}
	for _, m := range endpoints {
		if _, err := r.await(ctx, m, isDeployed); err != nil {
			return fault.Prefix(m.Name, err)
		}
	}
	return nil
}

// byWeights groups the models that have yet to answer, so that recipes for the same weights load their engine once.
func (r *run) byWeights(ctx context.Context) (groups [][]Model, err error) {
	index := map[[3]string]int{}
	for _, m := range r.Models {
		if m.answered {
			continue
		}
		l, err := lease.Get(ctx, r.DB.Queries, m.Lease)
		if err != nil {
			return nil, err
		}
		weights := [3]string{l.Recipe.ModelRepo, l.Recipe.Revision, l.Recipe.Quantization}
		if _, seen := index[weights]; !seen {
			index[weights], groups = len(groups), append(groups, nil)
		}
		groups[index[weights]] = append(groups[index[weights]], m)
	}
	return groups, nil
}

// startLeases sends the models' leases through the pipeline, unless they are on their way.
func (r *run) startLeases(ctx context.Context, models ...Model) error {
	return r.write(ctx, func(tx store.Tx) error {
		for _, m := range models {
			l, err := lease.Get(ctx, tx.Queries, m.Lease)
			if err == nil && l.Status == lease.Torndown {
				err = r.Leases.Change(ctx, tx, l, lease.Pending, lease.System.Because("%s needs it", r.ID))
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// isPinned reports whether a lease's fingerprint is known, which is before its engine has loaded.
func isPinned(l lease.Lease) bool {
	return isDeployed(l) || l.HasEngine() && (l.Stage == lease.Template || l.Stage == lease.Deploy)
}

func isDeployed(l lease.Lease) bool { return l.Status == lease.Deployed }

// await returns a model's lease once it has come far enough, and meanwhile shows what it is doing.
func (r *run) await(ctx context.Context, m Model, farEnough func(lease.Lease) bool) (lease.Lease, error) {
	return retrying(ctx, r, m, func() (lease.Lease, error) {
		switch l, err := lease.Get(ctx, r.DB.Queries, m.Lease); {
		case err != nil:
			return l, err
		case l.Status != lease.Pending && l.Status != lease.Deployed:
			_, why, _ := strings.Cut(l.Reason, ": ")
			return l, fault.New(fault.Blocked, "model_failed", "%s", why)
		case farEnough(l):
			return l, nil
		default:
			return l, job.Wait(l.Doing())
		}
	})
}

// retrying repeats a step through waits and outages, and shows why.
func retrying[T any](ctx context.Context, r *run, m Model, step func() (T, error)) (T, error) {
	return job.InPlace(ctx, r.Config.Retries, func(_ context.Context, p job.Pause) error {
		r.meter.begin(m.Name + " waits for " + p.Reason)
		return nil
	}, step)
}

// The calls that are made at once where an engine does not say what it holds. A hosted API has limits, and Ollama queues.
const (
	callsToVLLM   = 32
	callsToHosted = 8
)

// callsAtOnce keeps every slot of an engine busy, unless it also answers live traffic: then half stay free for that.
func (r *run) callsAtOnce(ctx context.Context, l lease.Lease) (int, error) {
	ours := l.Instances()[0]
	_, info, err := ours.Connect(ctx, r.Generator.Fleet)
	if err != nil {
		return 0, err
	}
	slots := cmp.Or(info.Slots, callsToVLLM)
	if ours.Dialect == engine.OpenAI {
		slots = callsToHosted
	}
	live, err := submission.InAllArenas(ctx, r.DB.Queries, lease.Deployed)
	if slices.ContainsFunc(live, func(s submission.Submission) bool { return s.SharesEngineWith(l) }) {
		return max(1, slots/2/max(1, l.Params().BestOf)), err
	}
	return min(slots+2, 128), err // the spare calls take a slot the moment that it is free
}

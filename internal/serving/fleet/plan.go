package fleet

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	// An engine that has worked is restarted after a death, unless it keeps dying.
	maxRestarts = 3
	// Having been ready this long, an engine's earlier deaths are forgotten.
	stableAfter = 10 * time.Minute
)

// observed is one deployment, or one instance that has none, at one moment.
type observed struct {
	Deployment
	stored   bool // false when only the instance exists
	held     bool
	unneeded bool     // it is held, but nothing would use it
	replicas Replicas // that it should have
	instance *Instance
}

// A move is what the fleet does to an instance.
type move int

const (
	leave   move = iota
	start        // start it
	rescale      // give it the replicas that it should have
	drain        // let its requests end, then stop it
	kill         // stop it now
	forget       // it is gone, so delete the deployment's row
)

// plan returns the next move for one deployment, and what its row must say first.
func plan(o observed, now time.Time, startTimeout time.Duration) (move, Deployment) {
	d, running := o.Deployment, o.instance != nil
	switch {
	case !o.stored:
		return kill, d
	case !o.held && !running:
		return forget, d
	case d.State == Failed && running:
		return kill, d
	case d.State == Failed:
		return leave, d
	case !o.held:
		return drain, d.becomes(Starting, now)
	case !running && o.unneeded && d.State == Ready:
		return leave, d.becomes(Starting, now)
	case !running && o.unneeded:
		return leave, d
	case !running:
		return start, d.becomes(Starting, now)
	}

	switch o.instance.Phase {
	case Healthy:
		if d.State != Ready || d.URL != o.instance.URL {
			d = d.becomes(Ready, now)
			d.URL, d.Proven = o.instance.URL, true
		}
	case Loading:
		if d.State == Ready { // a cluster is replacing its pod
			d = d.becomes(Starting, now)
		}
		if d.Waiting = o.instance.Waiting; now.Sub(d.Since) > startTimeout {
			return kill, d.died(fmt.Sprintf("it was still loading after %s, the limit set by runtime.start_timeout", startTimeout)+because(d.Waiting), now)
		}
	case Unhealthy, Exited:
		return kill, d.died(o.instance.LastError, now)
	}
	if o.instance.Replicas != o.replicas {
		return rescale, d
	}
	return leave, d
}

func because(reason string) string {
	if reason == "" {
		return ""
	}
	return " (" + reason + ")"
}

func (d Deployment) becomes(state State, now time.Time) Deployment {
	d.State, d.Since, d.URL, d.Waiting = state, now, "", ""
	return d
}

func (d Deployment) died(lastError string, now time.Time) Deployment {
	if d.State == Ready && now.Sub(d.Since) > stableAfter {
		d.Deaths = 0
	}
	d.Deaths++
	if d.LastError = lastError; d.Proven {
		d.LastError = withoutPrompts(lastError)
	}
	if !d.Proven || d.Deaths > maxRestarts {
		return d.becomes(Failed, now)
	}
	return d.becomes(Starting, now)
}

// knownCause matches what says why an engine died and cannot be a part of a prompt worth hiding:
// a lack of memory, an exit code, a CUDA error's or an exception's name, and a place in C++ source.
var knownCause = regexp.MustCompile(`(?i:out of memory)|OOMKilled|exit code \d+|CUDA error|illegal memory access|GGML_ASSERT|` +
	`\b(?:Runtime|Value|Key|Index|Type|Assertion|Timeout|Memory|OutOfMemory|OS|EngineDead)Error\b|\b(?:ggml|llama|server)[\w-]*\.(?:c|cpp|cu):\d+`)

// withoutPrompts is for an engine that has served, whose output may repeat what people wrote. It keeps
// the runtime's own account, which ends at the first colon or line break, and the known causes in the rest.
func withoutPrompts(lastError string) string {
	end := strings.IndexAny(lastError, ":\n")
	if end < 0 {
		return lastError
	}
	var causes []string
	for _, cause := range knownCause.FindAllString(lastError[end:], -1) {
		if !slices.Contains(causes, cause) {
			causes = append(causes, cause)
		}
	}
	return lastError[:end] + because(strings.Join(causes, ", "))
}

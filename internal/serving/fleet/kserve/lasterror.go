package kserve

import (
	"context"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const (
	maxQuoted   = 3 // of lines, and of Events
	logLines    = 400
	maxLogBytes = 1 << 20
)

// lastError adds to a diagnosis's reason what the log and the Events say, as far as they can be had.
func (c *Cluster) lastError(ctx context.Context, s service, d diagnosis) string {
	ctx, cancel := context.WithTimeout(ctx, c.timeout/2) // logs come from the node, which may be what failed
	defer cancel()
	about, quoted := s.Metadata.UID, []string(nil)
	if d.pod != nil {
		about = d.pod.Metadata.UID
	}
	warnings, _ := c.warnings(ctx, about)
	if d.pod != nil {
		quoted = relevantLines(c.lastLog(ctx, *d.pod))
	}
	return strings.Join(slices.Concat([]string{d.reason}, quoted, warnings), "\n")
}

// lastLog returns the end of what the pod's crashed container wrote before it died.
func (c *Cluster) lastLog(ctx context.Context, p pod) string {
	crashed, ok := p.crashed()
	if !ok {
		return ""
	}
	log, err := c.openLog(ctx, p.Metadata.Name, url.Values{
		"container": {crashed.Name},
		"previous":  {strconv.FormatBool(crashed.State.Terminated == nil)},
		"tailLines": {strconv.Itoa(logLines)},
	})
	if err == nil {
		defer log.Close()
		if text, _ := io.ReadAll(io.LimitReader(log, maxLogBytes)); len(text) > 0 {
			return string(text)
		}
	}
	return crashed.message()
}

var (
	// exception matches the last line of a Python traceback, after any prefix; pydantic's reason; and argparse's refusal.
	exception = regexp.MustCompile(`\b\w*(?:Error|Exception): .*|\bValue error, .*|\berror: .*`)
	// noise matches warnings, which vLLM gives for optional imports, and exceptions that only pass another up.
	noise = regexp.MustCompile(`\bWARNING\b|initialization failed|EngineDeadError|validation errors? for`)
)

// relevantLines picks a log's first exceptions, since the later ones only follow from those; or else its last lines.
func relevantLines(log string) []string {
	var exceptions, lines []string
	for line := range strings.Lines(log) {
		if found := oneLine(exception.FindString(line)); found != "" && !noise.MatchString(line) && !slices.Contains(exceptions, found) {
			exceptions = append(exceptions, found)
		}
		if line = oneLine(line); line != "" {
			lines = append(lines, line)
		}
	}
	if exceptions != nil {
		return exceptions[:min(len(exceptions), maxQuoted)]
	}
	return lines[max(0, len(lines)-maxQuoted):]
}

type event struct {
	Reason, Message string
	LastTimestamp   time.Time
}

// warnings returns an object's latest Warning Events, one for each reason, the newest first.
func (c *Cluster) warnings(ctx context.Context, about types.UID) ([]string, error) {
	// On a cluster without Istio, KServe warns of that for every service, though none of ours needs it.
	which := "type=Warning,reason!=VirtualServiceCRDNotFound,involvedObject.uid=" + string(about)
	all, err := list[event](ctx, c, events, metav1.ListOptions{FieldSelector: which})
	slices.SortStableFunc(all, func(a, b event) int { return b.LastTimestamp.Compare(a.LastTimestamp) })
	var reasons, lines []string
	for _, e := range all {
		if len(lines) < maxQuoted && !slices.Contains(reasons, e.Reason) {
			reasons, lines = append(reasons, e.Reason), append(lines, oneLine(e.Reason, e.Message))
		}
	}
	return lines, err
}

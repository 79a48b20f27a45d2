package kserve

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"gauntlet/internal/platform/fault"
)

func (c *Cluster) fault(kind fault.Kind, code fault.Code, format string, args ...any) *fault.Error {
	return fault.New(kind, code, "%s: %s", strings.TrimSpace("cluster "+c.config.Name), fmt.Sprintf(format, args...))
}

// explain sorts a request's error into an outage, which passes, and a refusal, which the operator must fix.
func (c *Cluster) explain(err error, verb string, r resource) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	if answer, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return c.refusal(answer, verb, r).WithCause(err)
	}
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return c.fault(fault.Blocked, "cluster_untrusted", "its API server's certificate is not trusted: %v", untrusted.Err).
			WithHint("correct the server or the certificate authority in its kubeconfig").WithCause(err)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return c.unavailable("its API server does not answer").WithCause(err)
	}
	if strings.Contains(err.Error(), "getting credentials") { // client-go keeps only the text of a plugin's error
		return c.unavailable("the program that its kubeconfig names gave no credentials").WithCause(err)
	}
	return c.unavailable("its API server cannot be reached").WithCause(err)
}

func (c *Cluster) refusal(answer *apierrors.StatusError, verb string, r resource) *fault.Error {
	status, said := answer.Status(), oneLine(answer.Error())
	switch {
	case status.Code >= http.StatusInternalServerError, status.Code == http.StatusTooManyRequests,
		status.Code == http.StatusRequestTimeout, status.Code == http.StatusConflict:
		return c.unavailable("its API server cannot %s %s now: %s", verb, r.Resource, said)
	case status.Code == http.StatusUnauthorized:
		return c.fault(fault.Blocked, "cluster_unauthenticated", "its API server does not accept Gauntlet's credentials").
			WithHint("renew those in its kubeconfig")
	case status.Code == http.StatusForbidden && strings.Contains(said, " cannot "+verb+" resource "):
		return c.lacksRights(verb + " " + r.Resource)
	case status.Code == http.StatusNotFound && status.Details != nil && status.Details.Kind == "namespaces":
		return c.fault(fault.Blocked, "namespace_missing", "it has no namespace %s", c.config.Namespace).
			WithHint("create it, or name another in the cluster's settings")
	case status.Code == http.StatusNotFound && r == services:
		return c.fault(fault.Blocked, "kserve_missing", "it does not know InferenceServices").WithHint("install KServe there")
	}
	return c.fault(fault.Blocked, "cluster_refused", "it refused to %s %s: %s", verb, r.Resource, said).
		WithHint("check the cluster's overlays, and the quotas and policies of the namespace %s", c.config.Namespace)
}

func (c *Cluster) unavailable(format string, args ...any) *fault.Error {
	return c.fault(fault.Unavailable, "cluster_unavailable", format, args...).
		WithHint("if this lasts, check the cluster and the network between it and Gauntlet")
}

func (c *Cluster) lacksRights(actions ...string) *fault.Error {
	return c.fault(fault.Blocked, "cluster_forbidden", "Gauntlet may not %s in the namespace %s", strings.Join(actions, ", "), c.config.Namespace).
		WithHint("bind its account to the Role in Gauntlet's Helm chart")
}

func (c *Cluster) taken(kind, name string) error {
	return c.fault(fault.Blocked, "name_taken", "the namespace %s has %s named %s that this arena did not make", c.config.Namespace, kind, name).
		WithHint("delete that one, or give this arena a namespace of its own")
}

// maxLine bounds each piece of the cluster's text that goes into a message.
const maxLine = 400

// oneLine joins the parts that are not empty with colons, as one short line of valid text.
func oneLine(parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part = strings.Join(strings.Fields(strings.ReplaceAll(part, "\x00", " ")), " "); part != "" {
			kept = append(kept, part)
		}
	}
	line := strings.Join(kept, ": ")
	if len(line) > maxLine {
		line = line[:maxLine] + "…"
	}
	return strings.ToValidUTF8(line, "")
}

package kserve

import (
	"log/slog"
	"net/http"
	"os"
	"strings"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
)

// client-go writes to stderr through klog, and only what it also returns as an error.
func init() { klog.SetSlogLogger(slog.New(slog.DiscardHandler)) }

// podNamespaceFile lies beside the token of a pod's service account.
const podNamespaceFile = "/var/run/secrets/kubernetes.io/serviceaccount/namespace"

func credentials(kubeconfig, context string) (access *rest.Config, namespace string, err error) {
	if kubeconfig == "" && context == "" {
		if access, err := rest.InClusterConfig(); err == nil {
			namespace, err := os.ReadFile(podNamespaceFile)
			return access, strings.TrimSpace(string(namespace)), err
		}
	}
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = kubeconfig, nil // a migration would write to the home folder
	file, err := rules.Load()
	if err != nil {
		return nil, "", err
	}
	chosen := clientcmd.NewNonInteractiveClientConfig(*file, context, &clientcmd.ConfigOverrides{}, nil)
	if access, err = chosen.ClientConfig(); err != nil {
		return nil, "", err
	}
	namespace, _, err = chosen.Namespace()
	return access, namespace, err
}

func newClient(access *rest.Config) (rest.Interface, error) {
	access = dynamic.ConfigFor(access)
	access.UserAgent = "gauntlet"
	access.QPS = -1 // a queue here would look like a silent server, which has its own limits
	access.WarningHandlerWithContext = rest.NoWarnings{}
	transport, err := rest.TransportFor(access)
	if err != nil {
		return nil, err
	}
	if access.ExecProvider != nil {
		transport = cancelableTransport{transport, make(chan struct{}, 64)}
	}
	return rest.UnversionedRESTClientForConfigAndClient(access, &http.Client{Transport: transport})
}

// cancelableTransport ends a request when its context does. client-go waits without limit
// for the program that makes a cloud's token, which hangs when that cloud is out of reach.
type cancelableTransport struct {
	next  http.RoundTripper
	slots chan struct{} // so that abandoned requests do not pile up behind that program
}

func (t cancelableTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	type result struct {
		response *http.Response
		err      error
	}
	ctx, results := request.Context(), make(chan result)
	select {
	case t.slots <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	go func() {
		defer func() { <-t.slots }()
		response, err := t.next.RoundTrip(request.Clone(ctx))
		select {
		case results <- result{response, err}:
		case <-ctx.Done():
			if err == nil {
				_ = response.Body.Close()
			}
		}
	}()
	select {
	case r := <-results:
		return r.response, r.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

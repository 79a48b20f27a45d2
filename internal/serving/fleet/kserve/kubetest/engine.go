package kubetest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"gauntlet/internal/platform/retry"
	"gauntlet/internal/serving/fleet/process/processtest"
)

// runEngine runs the pod of an InferenceService: the storage initializer, and then vLLM.
func (n *Node) runEngine(ctx context.Context, p *pod) {
	n.mu.Lock()
	holds := slices.Clone(n.holds)
	n.mu.Unlock()
	weights := filepath.Join(p.dir, "weights")
	loaded := p.inits[0].run(ctx, func(ctx context.Context, output io.Writer) error {
		for _, released := range holds {
			select {
			case <-released:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return n.initialize(ctx, output, p.inits[0].Args[0], weights)
	})
	if !loaded {
		return
	}
	env, ok := p.main.awaitEnvironment(ctx)
	if !ok {
		return
	}
	p.main.run(ctx, func(ctx context.Context, output io.Writer) error {
		n.mu.Lock()
		crashLine := n.crashLine
		n.mu.Unlock()
		if crashLine != "" {
			return errors.New(crashLine)
		}
		flags, err := p.main.vllmFlags(env)
		if err != nil {
			return fmt.Errorf("vllm serve: error: %w", err)
		}
		return n.serve(ctx, p, output, env, slices.Concat([]string{"serve", weights}, flags))
	})
}

// vllmFlags returns what follows the model's folder, once that fits the rest of the container.
func (c *container) vllmFlags(env environment) ([]string, error) {
	var words []string
	for _, word := range slices.Concat(c.Command, c.Args) {
		word = env.expand(word)
		if flag, value, joined := strings.Cut(word, "="); joined && strings.HasPrefix(flag, "--") {
			words = append(words, flag, value)
		} else {
			words = append(words, word)
		}
	}
	head := []string{"vllm", "serve", modelDir}
	if !slices.Equal(words[:min(len(head), len(words))], head) {
		return nil, fmt.Errorf("the command is %q, and must begin %q", words, head)
	}
	start := processtest.VLLMStart{Args: words}
	if slots, _ := strconv.Atoi(start.Flag("--max-num-seqs")); slots < 1 {
		return nil, fmt.Errorf("--max-num-seqs is %q", start.Flag("--max-num-seqs"))
	}
	if slices.Contains(words, "--trust-remote-code") {
		return nil, errors.New("--trust-remote-code would run a submitter's code")
	}
	gpus := c.Resources.Limits["nvidia.com/gpu"] + c.Resources.Limits["amd.com/gpu"]
	if parallel := start.Flag("--tensor-parallel-size"); gpus == "" || parallel != gpus {
		return nil, fmt.Errorf("--tensor-parallel-size is %q, and the container's limit of GPUs is %q", parallel, gpus)
	}
	return words[len(head):], c.checkPort(start.Flag("--port"))
}

// checkPort makes sure that the Service and the probes would find vLLM.
func (c *container) checkPort(flag string) error {
	port, _ := strconv.Atoi(flag)
	if len(c.Ports) == 0 || c.Ports[0].ContainerPort != port {
		return fmt.Errorf("--port is %q, which is not the container's first port", flag)
	}
	for _, p := range []*probe{c.StartupProbe, c.ReadinessProbe, c.LivenessProbe} {
		if p != nil && (p.HTTPGet.Port != port || p.HTTPGet.Path != "/health") {
			return fmt.Errorf("a probe asks for %s on port %d, not for /health on %d", p.HTTPGet.Path, p.HTTPGet.Port, port)
		}
	}
	return nil
}

// serve runs processtest's vLLM, which checks the checkpoint, and gives its socket a port on loopback.
func (n *Node) serve(ctx context.Context, p *pod, output io.Writer, env environment, args []string) error {
	sockets, err := os.MkdirTemp(p.dir, "")
	if err != nil {
		return err
	}
	socket := filepath.Join(sockets, "http")
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}
	vllm := command(ctx, output, append(env.pairs(), "VLLM_RPC_BASE_PATH="+sockets),
		filepath.Join(n.vllmDir, "vllm"), append(args, "--uds", socket)...)
	if err := vllm.Start(); err != nil {
		return err
	}
	running, exited := context.WithCancel(ctx)
	go func() { _ = vllm.Wait(); exited() }()
	for retry.Sleep(running, 20*time.Millisecond) == nil {
		conn, err := dial(running, "", "")
		if err != nil {
			continue
		}
		_ = conn.Close()
		proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "vllm"})
		proxy.Transport, proxy.ErrorLog = &http.Transport{DialContext: dial, MaxIdleConnsPerHost: 64}, log.New(io.Discard, "", 0)
		service := httptest.NewServer(proxy)
		p.change(func() { p.url, p.main.ready = service.URL, true })
		<-running.Done()
		service.Close()
	}
	return vllm.Wait()
}

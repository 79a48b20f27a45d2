package kubetest

import (
	"context"
	"io"
	"slices"
)

// runJob runs the container's arguments with the Gauntlet binary, whatever its image.
func (n *Node) runJob(ctx context.Context, p *pod) {
	env, ok := p.main.awaitEnvironment(ctx)
	if !ok {
		return
	}
	var args []string
	for _, arg := range slices.Concat(p.main.Command[min(1, len(p.main.Command)):], p.main.Args) {
		args = append(args, p.main.localPath(env.expand(arg)))
	}
	p.main.run(ctx, func(ctx context.Context, output io.Writer) error {
		cmd := command(ctx, output, env.pairs(), n.config.Gauntlet, args...)
		if err := cmd.Start(); err != nil {
			return err
		}
		n.mu.Lock()
		n.jobRuns++
		n.mu.Unlock()
		p.main.becomeReady()
		return cmd.Wait()
	})
}

package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"gauntlet/internal/app"
	"gauntlet/internal/app/settings"
	"gauntlet/internal/client"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/retry"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/web"
)

// startTime is how long a server that holds the data folder may take to answer.
const startTime = time.Minute

// anyServer is the running server, or one that lasts only as long as the command.
type anyServer struct {
	client.Client
	own bool
}

// withServer calls run with the running server, or else with one of its own on the data folder.
func (c *cli) withServer(ctx context.Context, scope app.Scope, needsEngine bool, run func(anyServer) error) error {
	if os.Getenv("GAUNTLET_URL") != "" {
		server, err := c.connect()
		if err != nil {
			return err
		}
		return run(anyServer{Client: server})
	}
	s, err := c.settings()
	if err != nil {
		return err
	}
	dir, err := s.Server.DataDir()
	if err != nil {
		return err
	}
	visit, err := app.Folder(dir).Visit(ctx)
	if err != nil {
		return err
	}
	defer visit.End()
	for began := time.Now(); ; {
		server, err := c.connect()
		if err != nil {
			return err
		}
		if answers(ctx, server) {
			return run(anyServer{Client: server})
		}
		own, err := c.openOwn(ctx, scope, needsEngine)
		if err == nil {
			return c.host(ctx, own, scope, visit, run)
		}
		if !fault.Is(err, "data_folder_in_use") || time.Since(began) > startTime {
			return err
		}
		if err := retry.Sleep(ctx, pollInterval); err != nil {
			return err
		}
	}
}

// answers reports whether a server is there. With no key, nothing says that one was ever started, and none could be used.
func answers(ctx context.Context, server client.Client) bool {
	if server.Key == "" {
		return false
	}
	_, err := server.Comparison(ctx, "none")
	_, refused := errors.AsType[*web.ProblemDetails](err)
	return refused
}

func (c *cli) openOwn(ctx context.Context, scope app.Scope, needsEngine bool) (*app.App, error) {
	quiet := settings.Default()
	quiet.Server.LogLevel = slog.LevelError
	s, err := c.serverSettings(quiet)
	if err != nil {
		return nil, err
	}
	s.Server.Listen = "127.0.0.1:0"
	if needsEngine && s.Runtime.Kind == settings.ProcessRuntime && s.Runtime.Engine == engine.LlamaCpp {
		if _, err := c.installEngine(ctx, s.Runtime); err != nil {
			return nil, err
		}
	}
	return c.open(ctx, s, scope)
}

// host runs the server until run has returned, Ctrl-C or not, and until the other commands that have found it have ended.
func (c *cli) host(ctx context.Context, server *app.App, scope app.Scope, visit app.Visit, run func(anyServer) error) error {
	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	stopped := make(chan error, 1)
	go func() { stopped <- server.Run(serving) }()
	key := cmp.Or(strings.TrimSpace(os.Getenv("GAUNTLET_KEY")), server.AdminKey)
	err := run(anyServer{client.Client{URL: server.URL, Key: key, Arena: c.chosenArena()}, true})
	if scope != app.RequestsOnly {
		visit.AwaitOthers(ctx, func() { fmt.Fprintln(c.stderr, "Waiting for another command that uses this one's server.") })
	}
	stop()
	return errors.Join(err, <-stopped)
}

// Package rig is what the load benchmarks share: an engine that answers at once, made-up chats, and servers as processes.
package rig

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"gauntlet/internal/platform/child"
)

// Server is a process that listens on loopback.
type Server struct {
	Address string
	Process *child.Cmd
}

// NewServer picks a free address. If it has been taken since, the process says so.
func NewServer(ctx context.Context) *Server {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	defer listener.Close()
	return &Server{Address: listener.Addr().String()}
}

const startTimeout = time.Hour // it may have a large database to upgrade

// Start runs the process, and waits until it answers at path.
func (s *Server) Start(ctx context.Context, cmd *child.Cmd, path string) error {
	cmd.Grace = 10 * time.Second // to write a profile
	if err := cmd.Start(); err != nil {
		return err
	}
	s.Process = cmd
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	ctx, ended := context.WithCancelCause(ctx)
	go func() { ended(cmd.Wait()) }()
	for {
		select {
		case <-ctx.Done():
			return fmt.Errorf("a server did not start (%w):\n%s", context.Cause(ctx), strings.Join(cmd.Tail(), "\n"))
		case <-time.After(10 * time.Millisecond):
			if _, err := s.Get(ctx, path); err == nil {
				return nil
			}
		}
	}
}

// URL returns the address of a path.
func (s *Server) URL(path string) string { return "http://" + s.Address + path }

// Get returns the body at a path, and fails unless the status is 200.
func (s *Server) Get(ctx context.Context, path string) (string, error) {
	body, err := Fetch(ctx, http.DefaultClient, http.MethodGet, s.URL(path), nil, nil)
	return string(body), err
}

// Fetch returns the body of an answer, and fails unless the status is 200.
func Fetch(ctx context.Context, via *http.Client, method, url string, header http.Header, body io.Reader) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, method, url, body)
	if err != nil {
		return nil, err
	}
	if header != nil {
		req.Header = header
	}
	resp, err := via.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	if resp.StatusCode != http.StatusOK {
		err = errors.Join(err, fmt.Errorf("%s %s: %s: %.300s", method, url, resp.Status, answer))
	}
	return answer, err
}

// CPU returns the time that the process and its workers have run. Without /proc, it is zero.
func (s *Server) CPU() (total time.Duration) {
	group, _ := syscall.Getpgid(s.Process.PID())
	processes, _ := procfs.AllProcs()
	for _, p := range processes {
		if stat, err := p.Stat(); err == nil && stat.PGRP == group {
			total += time.Duration(stat.CPUTime() * float64(time.Second))
		}
	}
	return total
}

// Memory returns the process's resident megabytes, now and at their peak. Without /proc, they are zero.
func (s *Server) Memory() (now, peak uint64) {
	p, err := procfs.NewProc(s.Process.PID())
	if err != nil {
		return 0, 0
	}
	status, _ := p.NewStatus()
	return status.VmRSS / 1e6, status.VmHWM / 1e6
}

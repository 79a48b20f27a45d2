package process

import (
	"regexp"
	"time"

	"gauntlet/internal/platform/child"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/fleet"
)

// program is all that differs between the engines.
type program struct {
	name    string
	broken  fault.Code // of the fault that it cannot be started
	find    func(Config) func() (path string, err error)
	command func(start) (args, env []string)
	grace   time.Duration // between SIGTERM and SIGKILL

	// serving matches the lines that show the engine at work, so that nothing before them was fatal.
	serving *regexp.Regexp
	// errorIn returns what a line of its output says has gone wrong, if anything.
	errorIn func(line string) string
	// retry reports whether a run that ended while loading may do better when started again.
	retry func(error, run) bool
}

var programs = map[engine.Dialect]program{engine.LlamaCpp: llamaServer, engine.VLLM: vllmServer}

// start is what a command line is made from.
type start struct {
	fleet.Spec
	path    string // of the program
	socket  string
	scratch string // a private folder, whose path leaves room for sockets
	threads int
	again   bool // an earlier start has failed, and was worth a retry
	// before has the last lines of those starts.
	before []string
}

// run is one process of an engine.
type run struct {
	*child.Cmd
	errorLines *errorLines
}

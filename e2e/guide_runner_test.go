package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"gauntlet/internal/app"
	"gauntlet/internal/client"
	"gauntlet/internal/testenv"
)

// A guide is a page whose console blocks are run in bash, and must show what their commands print.
// An output that starts with the line "..." shows only the last lines, as many as the page has.
type guide struct {
	desk
	path, page string
	exports    string // the page's export commands so far
	printed    string // by all commands so far, in full
}

var (
	// guideStep is a command, with any continued lines, and its output.
	guideStep    = regexp.MustCompile("(?m)^\\$ ((?:.*\\\\\n)*.*)\n((?:(?:[^$`\n].*|`[^`].*)?\n)*)")
	comparisonID = regexp.MustCompile(`cmp-\w{12}`)
	appKey       = regexp.MustCompile(`gk_\w+`)
	// progressLine is printed only if a step is slow.
	progressLine = regexp.MustCompile(`(?m)^(\d\d:\d\d:\d\d \d+ of \d+|\w+_v\d+ +\d\d:\d\d:\d\d ).*\n`)
	// secretsEnd is kept out of the page.
	secretsEnd = regexp.MustCompile(`((?:gk_|token=)\w{4})\w+`)
	// varying is what differs between runs: ids, secrets and times.
	varying = regexp.MustCompile(`(cmp-|key-|gk_|token=)\w+|(\d{4}-\d\d-\d\d )?\d\d:\d\d:\d\d|\d+ (min|hours) left`)
)

// openGuide saves the page's settings, with every endpoint's address replaced by that of the stand-ins.
func openGuide(t *testing.T, name string) *guide {
	g := &guide{desk: newDesk(t), path: "../docs/" + name}
	g.page = string(must(os.ReadFile(g.path)))
	g.env = append(g.env, "GAUNTLET_SERVER_DATA="+g.data, "GAUNTLET_SERVER_LISTEN=127.0.0.1:0", "GAUNTLET_ARENA_SECOND_REPLY_WAIT="+patience.String(), "GORACE=atexit_sleep_ms=0")
	g.write("gauntlet.toml", regexp.MustCompile(`https?://[^/"]+`).ReplaceAllString(g.block("toml"), guideModels(t)))
	return g
}

func (g *guide) block(language string) string {
	return regexp.MustCompile("(?s)```" + language + "\n(.*?)```").FindStringSubmatch(g.page)[1]
}

func (g *guide) server() remote {
	folder := app.Folder(g.data)
	return remote{Client: client.Client{URL: folder.URL(), Key: folder.AdminKey()}, t: g.t, data: g.data}
}

// follow runs the commands in order. What people do in between is in before, under the start of the command that comes next.
func (g *guide) follow(before map[string]func()) {
	now := guideStep.ReplaceAllStringFunc(g.page, func(step string) string {
		parts := guideStep.FindStringSubmatch(step)
		command, shown := comparisonID.ReplaceAllString(parts[1], comparisonID.FindString(g.printed)), parts[2]
		for start, act := range before {
			if strings.HasPrefix(command, start) {
				act()
			}
		}
		output := g.shell(command)
		g.printed += output
		if lines := strings.SplitAfter(output, "\n"); strings.HasPrefix(shown, "...\n") {
			output = "...\n" + strings.Join(lines[max(0, len(lines)-strings.Count(shown, "\n")):], "")
		}
		return "$ " + command + "\n" + secretsEnd.ReplaceAllString(output, "$1…")
	})
	if varying.ReplaceAllString(now, "") != varying.ReplaceAllString(g.page, "") {
		testenv.Golden(g.t, g.path, now)
	}
}

// shell returns both of a command's outputs, as a terminal would mix them. One that ends in & is the server.
func (g *guide) shell(command string) string {
	if strings.HasPrefix(command, "export ") {
		g.exports += command + "\n"
		return ""
	}
	foreground, isServer := strings.CutSuffix(command, " &")
	cmd := exec.CommandContext(g.t.Context(), "bash", "-c", g.exports+"exec "+foreground)
	cmd.Dir, cmd.Env = g.dir, append(os.Environ(), g.env...)
	if isServer {
		must(0, cmd.Start())
		g.t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it by then
		eventually(g.t, "the server listens", func() bool {
			log, _ := os.ReadFile(filepath.Join(g.dir, "serve.log"))
			if strings.HasPrefix(string(log), "gauntlet: ") {
				g.t.Fatalf("%s: %s", command, log)
			}
			return strings.Contains(string(log), "Gauntlet is listening")
		})
		return ""
	}
	output, err := cmd.CombinedOutput()
	if err != nil {
		g.t.Fatalf("%s: %v\n%s", command, err, output)
	}
	return progressLine.ReplaceAllString(string(output), "")
}

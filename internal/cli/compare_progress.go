package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"gauntlet/internal/evaluation/comparison"
)

// Off a terminal, a line is printed this long after the last: sooner if the step is another.
const (
	lineInterval = 15 * time.Second
	stepInterval = 3 * time.Second
)

// progressLine keeps one line up to date on a terminal, and prints one now and then for a file or a CI log.
type progressLine struct {
	out      io.Writer
	terminal bool
	step     string
	printed  time.Time
}

func (l *progressLine) show(p comparison.Progress, now time.Time) {
	text := fmt.Sprintf("%d of %d", p.Done, p.Total)
	if p.SecondsLeft != nil {
		text += fmt.Sprintf(", about %s left", time.Duration(*p.SecondsLeft)*time.Second)
	}
	text += ": " + strings.Join(strings.Fields(inert(p.Step)), " ")
	// What a model waits for changes with every byte of a download.
	step, _, _ := strings.Cut(p.Step, " waits for ")
	switch since := now.Sub(l.printed); {
	case l.terminal:
		fmt.Fprintf(l.out, "\r%.*s\x1b[K", l.width()-1, text)
	case since >= lineInterval || since >= stepInterval && step != l.step:
		fmt.Fprintln(l.out, now.Format(time.TimeOnly), text)
		l.step, l.printed = step, now
	}
}

func (l *progressLine) width() int {
	if file, ok := l.out.(*os.File); ok {
		if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 1 {
			return width
		}
	}
	return 80
}

func (l *progressLine) clear() {
	if l.terminal {
		fmt.Fprint(l.out, "\r\x1b[K")
	}
}

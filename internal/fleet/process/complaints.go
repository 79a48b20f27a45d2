package process

import (
	"regexp"
	"slices"
	"strings"
)

const (
	maxComplaints      = 4
	maxComplaintLength = 300
)

var (
	// logLine matches "0.00.008.831 E text", capturing the level and the text.
	logLine = regexp.MustCompile(`^\d+(?:\.\d+){3} ([A-Z])\b ?(.*)$`)
	// trouble matches the lines that bypass the log: assertions, exceptions, the loader's errors.
	trouble = regexp.MustCompile(`(?i)error|fail|assert|terminate|what\(\)|not found|not loaded|out of memory`)
	// serving matches the lines that show the engine at work, so that nothing before them was fatal.
	serving = regexp.MustCompile(`server is listening|all slots are idle|done request|processing task`)
)

// complaints picks from llama-server's output the lines that say why it failed.
// The first errors name the cause; the later ones only pass it up.
func complaints(output []string) []string {
	var picked []string
	for _, line := range output {
		if serving.MatchString(line) {
			picked = nil
			continue
		}
		text, ok := complaint(line)
		if ok && len(picked) < maxComplaints && !slices.Contains(picked, text) {
			picked = append(picked, text)
		}
	}
	return picked
}

func complaint(line string) (text string, ok bool) {
	text, ok = line, trouble.MatchString(line)
	if m := logLine.FindStringSubmatch(line); m != nil {
		text, ok = m[2], m[1] == "E" && m[2] != ""
	}
	text = strings.Join(strings.Fields(text), " ")
	if len(text) > maxComplaintLength {
		text = strings.ToValidUTF8(text[:maxComplaintLength], "") + "…"
	}
	return text, ok
}

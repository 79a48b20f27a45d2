package process

import "regexp"

const makeRoom = "stop other programs that use the GPU, or choose a smaller quantization"

// A rewording puts a well-known error into words that name the next step.
type rewording struct {
	pattern  *regexp.Regexp
	template string // in which $1 is the pattern's first group
}

// reword applies the first rewording that matches, if any does.
func reword(line string, rewordings []rewording) string {
	for _, r := range rewordings {
		if match := r.pattern.FindStringSubmatchIndex(line); match != nil {
			return string(r.pattern.ExpandString(nil, r.template, line, match))
		}
	}
	return line
}

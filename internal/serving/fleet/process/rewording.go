package process

import "regexp"

const makeRoom = "stop other programs that use the GPU, or choose a smaller quantization"

// A rewording puts a well-known complaint into words that name the next step.
type rewording struct {
	complaint *regexp.Regexp
	template  string // in which $1 is the complaint's first group
}

// reword applies the first rewording that matches, if any does.
func reword(complaint string, rewordings []rewording) string {
	for _, r := range rewordings {
		if match := r.complaint.FindStringSubmatchIndex(complaint); match != nil {
			return string(r.complaint.ExpandString(nil, r.template, complaint, match))
		}
	}
	return complaint
}

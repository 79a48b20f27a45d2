package votefile

import "strings"

// filter says why LMArena's own leaderboard would leave the row out, or returns "".
func (r *rowReader) filter() (Reason, error) {
	if r.columns[fieldAnonymous] == "" && r.columns[fieldSampled] == "" && r.columns[fieldDedupTag] == "" {
		return "", nil
	}
	for _, test := range [...]struct {
		field  field
		mark   string
		reason Reason
	}{
		{fieldAnonymous, r.cells[fieldAnonymous], NotAnonymous},
		{fieldSampled, r.cells[fieldSampled], RepeatedPrompt},
		{fieldDedupTag, member(r.cells[fieldDedupTag], "sampled"), RepeatedPrompt},
	} {
		if passes, err := parseMark(test.mark, true); err != nil {
			return "", r.bad(test.field, err)
		} else if !passes {
			return test.reason, nil
		}
	}
	return "", nil
}

// member returns a number or a mark from an object that is in JSON, or as pandas puts it in a cell: {'sampled': True}.
func member(object, key string) string {
	_, rest, _ := strings.Cut(object, key)
	_, rest, _ = strings.Cut(rest, ":")
	if end := strings.IndexAny(rest, ",}"); end >= 0 {
		rest = rest[:end]
	}
	return strings.Trim(rest, " \t\r\n\"'")
}

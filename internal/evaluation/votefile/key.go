package votefile

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/google/uuid"

	"gauntlet/internal/platform/rowfile"
)

// key returns what tells the row's vote from those of any other file, or "" if the row has too little.
// An id that is not random may be a row's number or a prompt's, so it takes a time to make it unique.
// The winner has no part in it, since a voter may change theirs.
func (r *rowReader) key() string {
	v, id, prompt := &r.row, clean(r.cells[fieldRowID]), clean(r.cells[fieldID])
	when := ""
	if hasSeconds(r.cells[fieldTime]) {
		when = fmt.Sprint(v.Time.Unix())
	}
	switch {
	case v.ID != "":
		return ""
	case uuid.Validate(id) == nil:
		prompt, when = "", ""
	case when == "":
		return ""
	case isMissing(id) && isMissing(prompt) && (v.Voter == "" || rowfile.Fold(r.columns[fieldTime]) != "tstamp"): // LMArena's log has no ids
		return ""
	}
	digest := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q %q %s", id, prompt, v.Voter, v.A, v.B, when))
	// Rows of one file that are alike in all this are still several votes.
	short := binary.BigEndian.Uint64(digest[:])
	r.keys[short]++
	return fmt.Sprintf("%x-%d", digest[:16], r.keys[short])
}

// hasSeconds is true of a Unix time, and of a clock time that goes past the minutes.
func hasSeconds(cell string) bool {
	return !isMissing(cell) && (strings.Count(cell, ":") >= 2 || !strings.ContainsAny(cell, "-/"))
}

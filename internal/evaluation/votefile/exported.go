package votefile

import (
	"regexp"

	"gauntlet/internal/platform/rowfile"
)

// exportedID is a battle's id, or an imported vote's source and place. Other tools' question_id names a prompt, which many votes share.
var exportedID = regexp.MustCompile(`^([0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[\w.-]{1,64}/\d{9,})(#\d+|@-?\d+)*$`)

// readExported fills in what only Gauntlet's own exports have.
func (r *rowReader) readExported() (err error) {
	v := &r.row
	if rowfile.Fold(r.columns[fieldALength]) == "lena" && r.columns[fieldID] != "" {
		v.ID = exportedID.FindString(clean(r.cells[fieldID]))
	}
	if v.AFingerprint, err = parseName(r.cells[fieldAFingerprint]); err != nil {
		return r.bad(fieldAFingerprint, err)
	}
	if v.BFingerprint, err = parseName(r.cells[fieldBFingerprint]); err != nil {
		return r.bad(fieldBFingerprint, err)
	}
	return nil
}

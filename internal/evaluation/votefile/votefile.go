// Package votefile reads votes from CSV, JSON and JSON Lines, as LMArena, Open WebUI, evalica,
// pandas and spreadsheets write them. It tells formats apart by content, streams in
// flat memory, and refuses what it would have to guess at.
package votefile

import (
	"crypto/sha256"
	"io"
	"strings"
	"time"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/rowfile"
)

// The limits on a file. docs/votes.md lists them.
const (
	maxFileSize = 64 << 30 // once unpacked
	maxRows     = 50_000_000
	maxModels   = 20_000
	maxNameSize = 256
	maxNumber   = 1_000_000_000
)

// Winner is the outcome of a vote.
type Winner string

// The outcomes.
const (
	A       Winner = "a"
	B       Winner = "b"
	Tie     Winner = "tie"
	BothBad Winner = "both_bad"
)

// Vote is one row of a file.
type Vote struct {
	A, B             string // the models shown on the left and on the right; they may be the same
	Winner           Winner
	Voter            string    // "" if not given
	Count            int64     // how many such votes the row stands for, at least 1
	ALength, BLength int       // of the replies; 0 if not given
	Time             time.Time // zero if not given
	Line             int       // where the row starts
	Key              string    // the same for this vote in any file that has it; "" if the row does not tell

	// Only Gauntlet's own exports have these.
	ID, AFingerprint, BFingerprint string
}

// Options says how to read a file.
type Options struct {
	// AllRows counts the rows that LMArena's own leaderboard leaves out.
	AllRows bool
}

// Read calls each with every vote, in order, and returns each's first error as it is.
// Bad rows give one fault that lists the first few. Votes before the first bad row have
// been delivered by then, so a caller that stores votes reads twice or rolls back.
func Read(r io.Reader, opts Options, each func(Vote) error) (LeftOut, error) {
	return read(r, opts, &rowReader{keys: map[uint64]int32{}, each: func(r *row) error {
		r.Voter = strings.Clone(r.Voter) // or it would keep a block of the file alive
		return each(r.Vote)
	}})
}

func read(r io.Reader, opts Options, rows *rowReader) (LeftOut, error) {
	rows.feedbacks = map[[sha256.Size]byte]bool{}
	for _, f := range []field{fieldAnonymous, fieldSampled, fieldDedupTag} {
		rows.unused[f] = opts.AllRows
	}
	text, err := rowfile.Decode(r, maxFileSize, tooLarge("%d GiB", maxFileSize>>30))
	if err == nil && rowfile.LooksLikeJSON(text) {
		err = readJSON(text, rows)
	} else if err == nil {
		err = readCSV(text, rows)
	}
	return rows.leftOut, rows.finish(rowfile.Explain(err))
}

func tooLarge(format string, limit int) error {
	return fault.New(fault.TooLarge, "vote_file_too_large", "the file has more than "+format, limit).
		WithHint("leave out what need not be rated, or merge equal rows under a count column")
}

package export

import (
	"context"
	"encoding/csv"
	"io"
	"strconv"
	"strings"
)

func (e Export) writeCSV(ctx context.Context, w io.Writer) error {
	header := []string{"question_id", "model_a", "model_b", "winner", "judge", "time", "app", "len_a", "len_b"}
	if e.request.Counts {
		header = append(header, "count")
	}
	table := csv.NewWriter(w)
	if err := table.Write(append(header, "fingerprint_a", "fingerprint_b", "source")); err != nil {
		return err
	}
	err := e.eachBallot(ctx, false, func(b ballot) error {
		cells := []string{
			AsText(b.QuestionID), AsText(b.ModelA), AsText(b.ModelB), b.Winner, AsText(b.Judge),
			b.votedAt.UTC().Format("2006-01-02T15:04:05.000Z"), AsText(b.App),
			strconv.FormatInt(b.LenA, 10), strconv.FormatInt(b.LenB, 10), strconv.FormatInt(b.Count, 10),
		}
		return table.Write(append(cells[:len(header)], AsText(b.FingerprintA), AsText(b.FingerprintB), b.Source))
	})
	if err != nil {
		return err
	}
	table.Flush()
	return table.Error()
}

// AsText keeps a spreadsheet from running a name as a formula. A cell may also
// start after a semicolon, where that is the spreadsheet's own separator.
func AsText(name string) string {
	if !strings.ContainsAny(name, "=+-@") {
		return name
	}
	cells := strings.Split(name, ";")
	for i, cell := range cells {
		if strings.IndexAny(strings.TrimLeft(cell, ` "`), "=+-@") == 0 {
			cells[i] = "'" + cell
		}
	}
	return strings.Join(cells, ";")
}

package votefile

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"gauntlet/internal/platform/rowfile"
)

// feedback is a thumb in Open WebUI. As on its own leaderboard, it is a win or a loss against each other reply to the same message.
type feedback struct {
	id, user, time string
	model, rating  string
	rivals         []string
	lengths        []int // of the model's reply and then of each rival's, or nil
}

// feedbackOf reads an object of the JSON export, or returns false if it is something else.
func feedbackOf(object gjson.Result, withLengths bool) (feedback, bool) {
	keys := object.Map()
	data := keys["data"]
	if !data.Get("model_id").Exists() && (!data.Exists() || keys["type"].Str == "" || !keys["user_id"].Exists()) {
		return feedback{}, false
	}
	f := feedback{
		id: rowfile.CellOf(keys["id"]), user: rowfile.CellOf(keys["user_id"]), time: rowfile.CellOf(keys["created_at"]),
		model: rowfile.CellOf(data.Get("model_id")), rating: rowfile.CellOf(data.Get("rating")),
	}
	for _, rival := range data.Get("sibling_model_ids").Array() {
		f.rivals = append(f.rivals, rowfile.CellOf(rival))
	}
	if withLengths && f.rivals != nil {
		f.lengths = snapshotLengths(keys["snapshot"], keys["meta"].Get("message_id").Str, len(f.rivals))
	}
	return f, true
}

// folded matches the thinking and tool calls that Open WebUI keeps in a reply's text, and shows folded.
var folded = regexp.MustCompile(`(?s)<details type=.*?</details>\s*`)

// snapshotLengths finds the replies in the chat, whose order is that of sibling_model_ids. It returns nil unless all are there.
func snapshotLengths(snapshot gjson.Result, rated string, rivals int) (lengths []int) {
	messages := snapshot.Get("chat.chat.history.messages").Map()
	ids := []string{rated}
	for _, id := range messages[messages[rated].Get("parentId").Str].Get("childrenIds").Array() {
		if id.Str != rated {
			ids = append(ids, id.Str)
		}
	}
	for _, id := range ids {
		lengths = append(lengths, utf8.RuneCountInString(folded.ReplaceAllString(messages[id].Get("content").Str, "")))
	}
	if len(lengths) != rivals+1 || slices.Contains(lengths, 0) {
		return nil
	}
	return lengths
}

// deliverFeedback delivers a vote for each rival.
func (r *rowReader) deliverFeedback(f feedback, line int) error {
	rating, err := strconv.ParseFloat(clean(f.rating), 64)
	digest := sha256.Sum256([]byte(clean(f.id) + "\n" + clean(f.user)))
	switch {
	case err != nil && !isMissing(f.rating): // to leave out "(1)" would lose every thumb down
		return r.reject(line, fmt.Errorf("rating %s is not a plain number: write 1 or -1", rowfile.Quote(f.rating)))
	case rating != 1 && rating != -1:
		r.leaveOut(NoThumb)
		return nil
	case !slices.ContainsFunc(f.rivals, func(rival string) bool { return !isMissing(rival) }):
		r.leaveOut(NoRival)
		return nil
	case r.feedbacks[digest] && !isMissing(f.id):
		r.leaveOut(RepeatedID)
		return nil
	}
	r.feedbacks[digest] = true
	// The export has no sides. With the rated reply always on the left, a liking for thumbs up would pass for a bias of side.
	own, other := sides[digest[0]%2], sides[1-digest[0]%2]
	winner := own.wins
	if rating < 0 {
		winner = other.wins
	}
	for i, rival := range f.rivals {
		if isMissing(rival) {
			continue
		}
		r.columns, r.cells = columns{}, [numFields]string{}
		r.set(own.model, "model_id", f.model)
		r.set(other.model, "sibling_model_ids", rival)
		r.set(fieldWinner, "rating", winner)
		r.set(fieldVoter, "user_id", f.user)
		r.set(fieldRowID, "id", f.id)
		r.set(fieldTime, "created_at", f.time)
		if f.lengths != nil {
			r.set(own.length, "snapshot", strconv.Itoa(f.lengths[0]))
			r.set(other.length, "snapshot", strconv.Itoa(f.lengths[i+1]))
		}
		if err := r.deliver(line); err != nil {
			return err
		}
	}
	return nil
}

var sides = [2]struct {
	model, length field
	wins          string
}{{fieldA, fieldALength, "model_a"}, {fieldB, fieldBLength, "model_b"}}

func (r *rowReader) set(f field, name, cell string) {
	if !r.unused[f] {
		r.columns[f], r.cells[f] = name, cell
	}
}

// feedbackColumns finds those of the CSV export in a header, or returns nil if it is another file's.
func feedbackColumns(header []string) map[string]int {
	at := map[string]int{}
	for i, name := range header {
		at[strings.TrimPrefix(rowfile.Fold(name), "data")] = i
	}
	for _, name := range []string{"modelid", "siblingmodelids", "rating"} {
		if _, ok := at[name]; !ok {
			return nil
		}
	}
	return at
}

// feedbackIn reads a row of the CSV export, which joins rivals with semicolons. Through pandas they are a list in brackets.
func feedbackIn(cells []string, at map[string]int) feedback {
	cell := func(name string) string {
		if i, ok := at[name]; ok {
			return cells[i]
		}
		return ""
	}
	f := feedback{id: cell("id"), user: cell("userid"), time: cell("createdat"), model: cell("modelid"), rating: cell("rating")}
	rivals := clean(cell("siblingmodelids"))
	if !strings.HasPrefix(rivals, "[") || !strings.HasSuffix(rivals, "]") {
		f.rivals = strings.Split(rivals, ";")
		return f
	}
	for rival := range strings.SplitSeq(rivals[1:len(rivals)-1], ",") {
		f.rivals = append(f.rivals, strings.Trim(rival, ` "'`))
	}
	return f
}

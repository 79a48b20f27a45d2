package votefile_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"

	"gauntlet/internal/evaluation/votefile"
	"gauntlet/internal/platform/fault"
)

const (
	header = "model_a,model_b,winner\n"
	plain  = header + "café,y,model_a\ny,z,model_b\nz,café,tie\n"
	object = `{"model_a":"x","model_b":"y","winner":"tie"}`
)

// spellings all hold the votes in plain.
var spellings = map[string]string{
	"no last line end":    strings.TrimSpace(plain),
	"BOM and CRLF":        "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"),
	"CR":                  strings.ReplaceAll(plain, "\n", "\r"),
	"UTF-16 with tabs":    utf16(strings.ReplaceAll(plain, ",", "\t"), unicode.LittleEndian, unicode.UseBOM),
	"decomposed accent":   strings.Replace(plain, "é", "e\u0301", 1),
	"gzip":                gzipped(plain),
	"sep line":            "sep=:\n" + strings.ReplaceAll(plain, ",", ":"),
	"titles and gaps":     "[Draft] Votes, May;;\n\n Model A ;MODEL-B;Winner;\ncafé\u00a0; y;Model A;\n;;;\n# later\n# x;y;tie\ny;z;B\nz;café;Draw;\n",
	"joined files":        header + "café,y,a\n\ufeff" + header + "y,z,b\nz,café,tie\n",
	"winners by name":     header + "café,y,Café\ny,z,z\nz,café,tie\n",
	"evalica from pandas": ",model_x,winner,left,right\n0,7,left,café,y\n1,8,right,y,z\n2,9,tie,z,café\n",
	"quotes":              "\"left\", \"right\",note,winner\n\"café\", \"y\" ,\"a,\"\"b\"\"\n\nc\",a\ny,z,5\" disk,b\nz,café,\"\",tie\n",
	"one-hot":             "model_a,model_b,winner_model_a,winner_model_b,winner_tie\ncafé,y,1,0,0\ny,z,FALSE,TRUE,FALSE\nz,café,0,0,1\n",
	"count of none":       "left,right,winner,count\ncafé,y,a,1\ny,z,a,0\ny,z,b,1.0\nz,café,tie,1\n",
	"JSON": `[ {"model_a": "caf\u00e9", "model_b": "y", "winner": "model_a", "log": [{"winner": "}\\\"{"}]},
		{"winner": "model_b", "model_b": "z", "model_a": "y", "score": NaN, "low": -Infinity, "judge": null},
		{"left": "z", "right": "café", "winner": "tie"} ]`,
	"JSON Lines": `{"model_a":"café","model_b":"y","winner":"model_a"}` + "\r\n\r\n" +
		`{"model_a":"y","model_b":"z","winner_model_a":0,"winner_model_b":1}` + "\n" + `{"model_a":"z","model_b":"café","winner":"tie"}`,
}

// refusals has bad files, and part of what each must be told.
var refusals = map[string]struct{ text, want string }{
	"empty":               {"\n", "has no votes"},
	"only a header":       {header, "has no votes"},
	"no header":           {"x,y,model_a\n", `line 1: "x,y,model_a" is not a header`},
	"half a header":       {"Votes\nmodel_a,other,winner\n", `line 2: "model_a,other,winner" is not a header`},
	"no winner column":    {"left,right,score\nx,y,1\n", "line 1: winner is missing"},
	"rival columns":       {"left,right,winner,judge,user\n", `"judge" and "user" could hold the same thing`},
	"numbered winner":     {header + "x,y,1\n", `line 2: winner "1" is not an outcome`},
	"a third model wins":  {header + "x,y,z\n", `both_bad, "x" or "y"`},
	"side or name":        {header + "B,A,A\n", "is both an outcome and a model's name"},
	"word or name":        {header + "x,Left,left\n", "is both an outcome and a model's name"},
	"comment or vote":     {header + "#x,y,a\n", "may be a comment or a vote"},
	"no model":            {header + "x,#N/A,tie\n", `model_b "#N/A" names no model`},
	"control character":   {header + "x\x1b[2J,y,tie\n", `"x\x1b[2J" holds a line break or a control character`},
	"long name":           {header + strings.Repeat("x", 257) + ",y,tie\n", "longer than 256 bytes"},
	"short row":           {header + "x,y\n", "has 2 of the header's 3 cells"},
	"long row":            {"left,right,winner,count,\nx,y,a,1,234\n", "more cells than the header's 4"},
	"open quote":          {header + "x,y,a\n\"x,y,a\nx,y,b\n", "line 3: a quote is never closed"},
	"text after a quote":  {header + "\"x\"1,y,a\n", "text follows a closing quote"},
	"line after a break":  {"left,right,winner,note\nx,y,a,\"1\n2\"\nx,y,c,\n", "line 4: winner"},
	"two marks":           {"left,right,winner_model_a,winner_model_b\nx,y,1,1\n", "mark exactly one"},
	"a share as a mark":   {"left,right,winner_model_a,winner_model_b\nx,y,1,0.3\n", `"0.3" is not a mark`},
	"fractional weight":   {"left,right,winner,weight\nx,y,a,0.5\n", `weight "0.5" is not a whole number`},
	"negative count":      {"left,right,winner,count\nx,y,a,-1\n", "is not a whole number"},
	"blank count":         {"left,right,winner,count\nx,y,a,\n", "is not a whole number"},
	"point in a count":    {"left,right,winner,count\nx,y,a,1.000\n", "thousands or a fraction"},
	"comma in a count":    {"left;right;winner;count\nx;y;a;1,000\n", "thousands or a fraction"},
	"day or month first":  {"left,right,winner,date\nx,y,a,01/02/2024\n", `date "01/02/2024" is not a clear time`},
	"spreadsheet's day":   {"left,right,winner,date\nx,y,a,45518.5\n", "is not a clear time"},
	"unclear anony":       {"left,right,winner,anony\nx,y,a,maybe\n", `anony "maybe" is not a mark`},
	"dressed thumb down":  {"model_id,sibling_model_ids,rating\nx,y,1\nx,y,(1)\n", `line 3: rating "(1)" is not a plain number`},
	"only lone thumbs":    {thumb("1", `{"rating":1,"model_id":"x"}`), "the reply had no rival"},
	"a thumb on nothing":  {thumb("1", `{"rating":1,"sibling_model_ids":["x"]}`), `model_id "" names no model`},
	"pandas's columns":    {`{"model_a":{"0":"x"},"model_b":{"0":"y"},"winner":{"0":"tie"}}`, `orient="records"`},
	"pandas's values":     {`[["x","y","tie"]]`, `orient="records"`},
	"a wrapped list":      {`{"votes":[` + object + `]}`, "give a list of objects"},
	"fenced JSON":         {"```json\n" + object + "\n```", "is not an object: remove it"},
	"key twice":           {`{"left":"x","right":"y","winner":"a","winner":"b"}`, "could hold the same thing"},
	"missing key":         {object + "\n\n" + `{"left":"x","winner":"a"}`, "line 3: model_b is missing"},
	"bad JSON":            {"[\n" + object + ",\n{'left': 1}]", `line 3: "{'left': 1}" is not JSON`},
	"list cut short":      {"[" + object + ",", "ends inside a list"},
	"object cut short":    {object + "\n" + object[:20], "line 2: the file ends inside"},
	"string left open":    {object[:13] + "\n" + object, "line 1: the object has a string that is not closed"},
	"deep nesting":        {`{"a":` + strings.Repeat("[", 200), "nests over 100 deep"},
	"UTF-16 with no BOM":  {utf16(plain, unicode.BigEndian, unicode.IgnoreBOM), "not text in UTF-8 at line 1"},
	"a code page, late":   {header + strings.Repeat("x,y,a\n", 20_000) + "caf\xe9,y,a\n", "not text in UTF-8 at line 20002"},
	"a code page in JSON": {strings.Repeat(object+"\n", 2000) + "{\"left\":\"\xe9\"}", "not text in UTF-8 at line 2001"},
	"xlsx":                {"PK\x03\x04\x14\x00", "save the sheet as CSV"},
	"parquet":             {"PAR1\x15\x04", "read_parquet"},
	"binary":              {"\x89PNG\r\n\x1a\n\x00\x00", "is not text"},
	"gzip that ends soon": {gzipped(plain)[:30], "damaged or cut short"},
}

func utf16(text string, order unicode.Endianness, bom unicode.BOMPolicy) string {
	encoded, _ := unicode.UTF16(order, bom).NewEncoder().String(text)
	return encoded
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return packed.String()
}

func read(r io.Reader) (votes []votefile.Vote, err error) {
	_, err = votefile.Read(r, votefile.Options{}, func(v votefile.Vote) error {
		votes = append(votes, v)
		return nil
	})
	return votes, err
}

func TestEverySpellingGivesTheSameVotes(t *testing.T) {
	want := []votefile.Vote{
		{A: "café", B: "y", Winner: votefile.A, Count: 1},
		{A: "y", B: "z", Winner: votefile.B, Count: 1},
		{A: "z", B: "café", Winner: votefile.Tie, Count: 1},
	}
	for name, text := range spellings {
		got, err := read(iotest.OneByteReader(strings.NewReader(text)))
		if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(votefile.Vote{}, "Line")); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestOptionalFieldsAreRead(t *testing.T) {
	want := []votefile.Vote{{
		A: "x", B: "y", Winner: votefile.BothBad, Voter: "9007199254740993", Count: 1200, ALength: 2, BLength: 3,
		Time: time.Date(2024, 8, 14, 9, 30, 0, 5e8, time.UTC), Line: 2,
	}}
	for _, text := range []string{
		"left,right,winner,worker,count,len_a,len_b,time\nx,y,both_bad,9007199254740993,\"1,200\",2.0,3,2024-08-14T11:30:00.5+02:00",
		"left;right;winner;voter;Votes;response_a;response_b;Date\nx;y;Both bad;9007199254740993;1 200,00;éé;abc;2024/08/14 09:30:00.5",
		"left,right,winner,user_id,count,conv_metadata.sum_assistant_a_tokens,conv_metadata.sum_assistant_b_tokens,timestamp\nx,y,both_bad,9007199254740993,1.2E+03,2,3,1723627800500",
		"\n" + `{"model_a":"x","model_b":"y","winner":"tie (bothbad)","judge":9007199254740993,"count":1200,"tstamp":1723627800.5,
			"conv_metadata":{"sum_assistant_a_tokens":2,"sum_assistant_b_tokens":3}}`,
	} {
		got, err := read(strings.NewReader(text))
		if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(votefile.Vote{}, "Key")); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", text, err, diff)
		}
	}
}

func TestWhatWouldBeAGuessIsRefused(t *testing.T) {
	for name, c := range refusals {
		_, err := read(strings.NewReader(c.text))
		if err == nil || fault.From(err).Kind != fault.Invalid || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want an Invalid fault with %q", name, err, c.want)
		}
	}
}

func TestTheFirstBadRowsAreReportedTogether(t *testing.T) {
	votes, err := read(strings.NewReader(header + strings.Repeat("x,y,a\nx,y,c\n", 50)))
	if problems := fault.From(err).Problems; len(votes) != 1 || len(problems) != 10 || problems[9].Field != "line 21" {
		t.Errorf("got %d votes and %v, want the one before the first bad row, and ten problems", len(votes), err)
	}
}

func TestRowsSurviveTheEndsOfBuffers(t *testing.T) {
	long := strings.Repeat(`\"`, 20_000)
	for name, text := range map[string]string{
		"CSV":  "left,right,winner,note\n" + strings.Repeat("x,y,a,\""+strings.Repeat("1,\"\"\r\n", 9000)+"\"\n", 30),
		"JSON": strings.Repeat(`{"note":"`+long+`","left":"x","right":"y","winner":"a"}`+strings.Repeat("\n", 9001), 30),
	} {
		votes, err := read(strings.NewReader(text))
		if err != nil || len(votes) != 30 || votes[29].Line-votes[0].Line != 29*9001 {
			t.Errorf("%s: got %v and %v", name, votes, err)
		}
	}
}

func TestLimitsAreTold(t *testing.T) {
	var crowd strings.Builder
	for i := range 20_000 {
		fmt.Fprintf(&crowd, "x,m%d,a\n", i)
	}
	huge := strings.Repeat("x", 17<<20)
	for _, c := range []struct{ text, want string }{
		{header + crowd.String(), "more than 20000 models"},
		{header + huge, "line 2: the row is over 16 MiB"},
		{header + `"` + strings.Repeat(huge[:1<<20]+"\n", 17), "line 2: the row is over 16 MiB"},
		{`{"a":"` + huge, "line 1: the object is over 16 MiB"},
	} {
		if _, err := read(strings.NewReader(c.text)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestFailuresOfTheSourceAndTheCallerComeBackUnchanged(t *testing.T) {
	failure := errors.New("failure")
	for _, text := range []string{plain + "x,", header + strings.Repeat("x,y,a\n", 20_000) + "x,", strings.Repeat(object, 2000) + "{"} {
		if _, err := read(io.MultiReader(strings.NewReader(text), iotest.ErrReader(failure))); !errors.Is(err, failure) {
			t.Errorf("got %v from a failing source", err)
		}
		if _, err := votefile.Read(strings.NewReader(text), votefile.Options{}, func(votefile.Vote) error { return failure }); !errors.Is(err, failure) {
			t.Errorf("got %v from a failing caller", err)
		}
	}
}

func FuzzAnyFileGivesSoundVotesOrAFault(f *testing.F) {
	for _, text := range spellings {
		f.Add(text)
	}
	for _, c := range refusals {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		votes, err := read(strings.NewReader(text))
		if err != nil && fault.From(err).Kind == fault.Internal || err == nil && len(votes) == 0 {
			t.Fatalf("got %d votes and %v", len(votes), err)
		}
		for _, v := range votes {
			if v.A == "" || v.B == "" || v.Winner == "" || v.Count < 1 || v.Line < 1 || min(v.ALength, v.BLength) < 0 {
				t.Fatalf("got %+v", v)
			}
		}
	})
}

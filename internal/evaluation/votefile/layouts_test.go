package votefile_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"gauntlet/internal/evaluation/votefile"
)

// results reads a file as lines such as "x 3 > y 5 by u", with the lengths, whichever side each model is on.
func results(t *testing.T, text string, opts votefile.Options) (lines []string, leftOut votefile.LeftOut) {
	t.Helper()
	leftOut, err := votefile.Read(strings.NewReader(text), opts, func(v votefile.Vote) error {
		first, second := fmt.Sprint(v.A, " ", v.ALength), fmt.Sprint(v.B, " ", v.BLength)
		if v.Winner == votefile.B {
			first, second = second, first
		}
		lines = append(lines, first+" > "+second+" by "+v.Voter)
		return nil
	})
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return lines, leftOut
}

func thumb(id, data string) string {
	return `{"id":"` + id + `","user_id":"u","user":{"name":"Ann"},"type":"rating","data":` + data + `,"created_at":1760000000}` + "\n"
}

func TestAThumbIsAVoteAgainstEachOtherReply(t *testing.T) {
	up := thumb("1", `{"rating":1,"model_id":"x","sibling_model_ids":["y","z"],"details":{"rating":3}}`)
	for _, text := range []string{
		up + thumb("2", `{"rating":"-1","model_id":"x","sibling_model_ids":["y"]}`) + thumb("3", `{"rating":1,"model_id":"x"}`) +
			thumb("4", `{"rating":0,"model_id":"x","sibling_model_ids":["y"]}`) + thumb("5", "null") + up,
		"id,user_id,model_id,sibling_model_ids,rating\n1,u,x,y;z,1\n2,u,x,y,-1\n3,u,x,,1\n4,u,x,y,0\n5,u,,,\n1,u,x,y;z,1\n",
		"id,user_id,data.model_id,data.sibling_model_ids,data.rating,meta.model_id\n1,u,x,\"['y', 'z']\",1.0,arena\n2,u,x,['y'],-1.0,\n3,u,x,[],1.0,\n4,u,x,['y'],0.0,\n5,u,,,,\n1,u,x,['y'],1,\n",
	} {
		got, leftOut := results(t, text, votefile.Options{})
		if diff := cmp.Diff([]string{"x 0 > y 0 by u", "x 0 > z 0 by u", "y 0 > x 0 by u"}, got) +
			cmp.Diff(votefile.LeftOut{votefile.NoRival: 1, votefile.NoThumb: 2, votefile.RepeatedID: 1}, leftOut); diff != "" {
			t.Errorf("%s%s", text, diff)
		}
	}
}

func TestThumbsUpDoNotPassForABiasOfSide(t *testing.T) {
	var text strings.Builder
	for i := range 400 {
		text.WriteString(thumb(fmt.Sprint(i), `{"rating":1,"model_id":"x","sibling_model_ids":["y"]}`))
	}
	got, err := votefile.Tally(strings.NewReader(text.String()), votefile.Options{}, true)
	if err != nil || len(got.All) != 2 || got.All[0].AWins+got.All[0].BWins < 160 || got.All[1].AWins+got.All[1].BWins < 160 {
		t.Errorf("got %+v and %v, want about 200 wins on each side", got.All, err)
	}
}

func TestLengthsAreFoundInEveryLayout(t *testing.T) {
	const vote = `{"model_a":"x","model_b":"y","winner":"model_a","judge":"u",`
	for _, text := range []string{
		vote + `"conversation_a":[{"role":"user","content":"Hello"},{"role":"assistant","content":"é"},{"role":"assistant","content":"é"}],
			"conversation_b":[{"role":"assistant","content":[{"type":"text","text":"abc"},{"type":"image","image":"a.png"}]}]}`,
		vote + `"conversation_a":[],"conversation_b":[],"conv_metadata":{"bold_count_a":{"**":9},"sum_assistant_a_tokens":2,"sum_assistant_b_tokens":3}}`,
		`model_a,model_b,winner,evaluation_session_id,conv_metadata` + "\n" + `x,y,model_a,u,"{'sum_assistant_a_tokens': 2, 'sum_assistant_b_tokens': 3}"`,
		`model_a,model_b,winner_model_a,winner_model_b,judge,response_a,response_b` + "\n" + `x,y,1,0,u,"[""\u00e9"",""a""]","[null,""abc""]"`,
		`{"id":"1","user_id":"u","data":{"rating":-1,"model_id":"y","sibling_model_ids":["x"]},"meta":{"message_id":"m2"},
			"snapshot":{"chat":{"chat":{"history":{"messages":{"m0":{"childrenIds":["m1","m2"]},"m1":{"content":"éé"},
			"m2":{"parentId":"m0","content":"<details type=\"reasoning\">Hm.</details>\nabc"}}}}}}}`,
	} {
		if got, _ := results(t, text, votefile.Options{}); !cmp.Equal(got, []string{"x 2 > y 3 by u"}) {
			t.Errorf("%s: got %q", text, got)
		}
	}
}

func TestRowsThatLMArenaLeavesOutAreCountedOnlyOnRequest(t *testing.T) {
	const vote = `{"model_a":"x","model_b":"y","winner":"model_a",`
	for _, text := range []string{
		vote + `"anony":true,"dedup_tag":{"high_freq":true,"sampled":true}}` + vote + `"anony":null,"dedup_tag":null}` +
			vote + `"anony":false,"dedup_tag":{"sampled":false}}` + vote + `"anony":true,"dedup_tag":{"sampled": false, "high_freq": true}}`,
		"left,right,winner,anony,dedup_tag\nx,y,a,True,{'sampled': True}\nx,y,a,,\nx,y,a,False,\nx,y,a,True,\"{'high_freq': True, 'sampled': False}\"\n",
		"left,right,winner,anony,dedup_tag.sampled\nx,y,a,1,TRUE\nx,y,a,NaN,\nx,y,a,0,TRUE\nx,y,a,1,FALSE\n",
	} {
		got, leftOut := results(t, text, votefile.Options{})
		if len(got) != 2 || !cmp.Equal(leftOut, votefile.LeftOut{votefile.NotAnonymous: 1, votefile.RepeatedPrompt: 1}) {
			t.Errorf("%s: got %q, without %v", text, got, leftOut)
		}
		if got, leftOut = results(t, text, votefile.Options{AllRows: true}); len(got) != 4 || leftOut != nil {
			t.Errorf("%s: got %q of all rows, without %v", text, got, leftOut)
		}
	}
}

func TestAKeyIsSharedOnlyByWhatIsSurelyOneVote(t *testing.T) {
	const random = "3f2b8c1e-5d4a-4b6f-9c7e-1a2b3c4d5e6f"
	for _, c := range []struct {
		columns, first, second string
		same                   bool
	}{
		{"id,time", random + ",2025-01-02 10:00:30", random + ",2025-01-02 10:00", true},
		{"id,voter", random + ",ann", random + ",bob", false},
		{"id,time", "7,2025-01-02 10:00:30", "7,1735812030", true},
		{"id,time", "7,2025-01-02", "7,2025-01-02", false},
		{"id", "7", "7", false},
		{"question_id", random, random, false},
		{"question_id,tstamp", "q,1735812030.25", "q,1735812030.2500001", true},
		{"question_id,tstamp", "q,1735812030", "q,1735812090", false},
		{"judge,tstamp", "ann,1735812030", "ann,1735812030", true},
		{"judge,time", "gpt,1735812030", "gpt,1735812030", false},
	} {
		top := "left,right,winner," + c.columns
		first, err := read(strings.NewReader(top + strings.Repeat("\nx,y,a,"+c.first, 2)))
		second, err2 := read(strings.NewReader(top + "\nx,y,b," + c.second))
		if err != nil || err2 != nil {
			t.Fatal(err, err2)
		}
		if key := first[0].Key; (key != "" && key == second[0].Key) != c.same || key != "" && key == first[1].Key {
			t.Errorf("%+v: got %+v and %+v", c, first, second)
		}
	}
}

package promptset

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func asJSON(v any) string {
	text, _ := json.Marshal(v)
	return string(text)
}

func TestPromptsAreReadAsPeopleHaveThem(t *testing.T) {
	const (
		plain  = `[{"id":"1","prompt":"Hi, you"},{"id":"2","prompt":"Bye"}]`
		tagged = `[{"id":"7","prompt":"Hi,\nyou","tags":["a","b"]}]`
		chat   = `[{"id":"1","messages":[{"role":"system","content":"S"},{"role":"user","content":"U"}]}]`
	)
	for _, c := range []struct{ name, file, want string }{
		{"p.txt", "\ufeffHi, you\r\n\r\nBye", plain},
		{"p.txt", "Question, then answer\n{{char}} waves", `[{"id":"1","prompt":"Question, then answer"},{"id":"2","prompt":"{{char}} waves"}]`},
		{"p.txt", "{{char}} waves", `[{"id":"1","prompt":"{{char}} waves"}]`},
		{"p.txt", "```text\nHi, you\nBye\n```", plain},
		{"p.csv", "```csv\nid;prompt\n1.0;Hi, you\n2.0;Bye\n```", plain},
		{"p.json", `["Hi, you", "Bye"]`, plain},
		{"-", "[\n {\"prompt\": \"Hi, you\", \"id\": null},\n {\"question\": \"Bye\"}\n]", plain},
		{"p.csv", "prompt\nHi, you\n\"Bye\"\n", plain},
		{"p.csv", "Our prompts;;\n\nID;Prompt;Tags\n7;\"Hi,\nyou\";a, b\n;;\n", tagged},
		{"-", "id,prompt,tags\n7,\"Hi,\nyou\",\"['a', 'b']\"\n", tagged},
		{"p.jsonl", `{"id": 7, "prompt": "Hi,\nyou", "tags": ["a", "b"]}`, tagged},
		{"p.jsonl", `{"id": 12345678901234567890, "instruction": "Do", "input": "this"}`, `[{"id":"12345678901234567890","prompt":"Do\n\nthis"}]`},
		{"p.csv", "system,prompt\nS,U", chat},
		{"p.jsonl", `{"messages": [{"role": "system", "content": "S"}, {"role": "user", "content": [{"type": "text", "text": "U"}]}, {"role": "assistant", "content": "A"}]}`, chat},
		{"p.json", `[{"system": "S", "conversations": [{"from": "human", "value": "U"}, {"from": "gpt", "value": "A"}]}]`, chat},
		{
			"p.jsonl", `{"custom_id": "x", "body": {"messages": [{"role": "user", "content": "U"}], "tools": [{"type": "custom", "custom": {"name": "f"}}]}}`,
			`[{"id":"x","messages":[{"role":"user","content":"U"}],"tools":[{"type":"custom","custom":{"name":"f"}}]}]`,
		},
		{
			"p.jsonl", `{"conversations": [{"from": "function_call", "value": "{\"name\": \"f\"}"}, {"from": "observation", "value": "4"}], "tools": "[{\"name\": \"f\"}]"}`,
			`[{"id":"1","messages":[{"role":"assistant","content":"","tool_calls":[{"id":"call00000","type":"function","function":{"name":"f","arguments":"{}"}}]},` +
				`{"role":"tool","content":"4","tool_call_id":"call00000"}],"tools":[{"function":{"name":"f"},"type":"function"}]}]`,
		},
	} {
		if got, err := Read(strings.NewReader(c.file), c.name, 0); err != nil || asJSON(got) != c.want {
			t.Errorf("%q: got %s and %v, want %s", c.file, asJSON(got), err, c.want)
		}
	}
}

func TestARowsChoiceOfToolsReachesTheModels(t *testing.T) {
	const named = `{"type":"function","function":{"name":"f"}}`
	for _, c := range []struct{ name, file, want string }{
		{"p.jsonl", `{"prompt": "Hi", "tools": [{"name": "f"}], "tool_choice": ` + named + `, "parallel_tool_calls": false}`, named},
		{"p.csv", "prompt,tools,tool_choice,parallel_tool_calls\n" + `Hi,"[{""name"": ""f""}]",Required,FALSE`, `"required"`},
	} {
		prompts, err := Read(strings.NewReader(c.file), c.name, 0)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := prompts[0].Conversation(); err != nil || string(got.ToolChoice) != c.want || string(got.ParallelToolCalls) != "false" {
			t.Errorf("%s: got %s and %v", c.name, asJSON(got), err)
		}
	}
}

func TestABadRowIsReportedWithItsLine(t *testing.T) {
	const good = "{\"prompt\": \"Hi\"}\n\n"
	for _, c := range []struct{ name, file, want string }{
		{"p.jsonl", good + `{"promt": "Hi"}`, "line 3: its text is missing"},
		{"p.jsonl", good + `{"prompt": "Hi",}`, "line 3: "},
		{"p.jsonl", good + `{"prompt": "Hi`, "line 3: the file ends"},
		{"p.jsonl", good + `{"id": 1, "prompt": "Ho"}`, "line 3: line 1 also has the id"},
		{"p.jsonl", good + `{"messages": [{"role": "robot", "content": "Hi"}]}`, `line 3: messages[0] has the role "robot"`},
		{"p.jsonl", good + `{"messages": [{"role": "assistant", "content": "Hi"}]}`, "line 3: its messages hold nothing"},
		{"p.jsonl", good + `{"prompt": "Ho", "messages": [{"role": "user", "content": "Hi"}]}`, "line 3: it has both"},
		{"p.jsonl", good + `{"prompt": "Hi", "tool_choice": "required"}`, "line 3: tool_choice picks none of the tools"},
		{"p.jsonl", good + `{"prompt": "Hi", "tools": "search"}`, "line 3: tools must be a list"},
		{"p.jsonl", good + `{"prompt": "Hi", "tools": [{"type": "function", "name": "f"}]}`, "line 3: tools must be a list of tools that each"},
		{"p.jsonl", good + `{"prompt": "Hi", "response_format": {"type": "json"}}`, "line 3: response_format has no known type"},
		{"p.jsonl", good + `{"question": "Hi", "text": "Ho"}`, "line 3: question and text"},
		{"p.jsonl", good + `{"prompt": "Hi", "tags": ["a\u001bb"]}`, "line 3: its id and each of its tags"},
		{"p.csv", "id,prompt\n1,\"a\nb\"\n2,Hi, you", "line 4: "},
		{"p.csv", "id,prompt\n1,\"a\n2,b", "line 2: a quote is never closed"},
		{"p.csv", "id,body\n1,Hi", `line 1: "id,body" is not a header`},
		{"p.txt", "Hi\ncaf\xe9", "line 2"},
		{"p.xlsx", "PK\x03\x04", "workbook"},
		{"p.txt", "\n", "has no prompts"},
	} {
		if _, err := Read(strings.NewReader(c.file), c.name, 0); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%q: got %v, want %q", c.file, err, c.want)
		}
	}
}

func TestRepliesNeedAnIdAndMayBeEmpty(t *testing.T) {
	got, err := ReadReplies(strings.NewReader(`{"id": 1, "reply": "Hi"} {"id": "b", "response": null}`), "r.jsonl")
	if want := `[{"id":"1","reply":"Hi"},{"id":"b","reply":""}]`; err != nil || asJSON(got) != want {
		t.Errorf("got %s and %v", asJSON(got), err)
	}
	_, err = ReadReplies(strings.NewReader("{\"reply\": \"Hi\"}\n{\"id\": 2}"), "r.jsonl")
	if text := fmt.Sprint(err); !strings.Contains(text, "line 1: it has no id") || !strings.Contains(text, "line 2: its text is missing") {
		t.Errorf("got %v", err)
	}
}

func TestAReferenceAnswerIsNotTakenForTheReply(t *testing.T) {
	_, err := ReadReplies(strings.NewReader(`{"id": 1, "answer": "42", "output": "41"}`), "r.jsonl")
	if !strings.Contains(fmt.Sprint(err), "line 1: answer and output could both be the reply") {
		t.Errorf("got %v", err)
	}
	if got, err := ReadReplies(strings.NewReader(`{"id": 1, "answer": "42", "reply": "41"}`), "r.jsonl"); err != nil || got[0].Text != "41" {
		t.Errorf("got %v and %v", got, err)
	}
}

func TestTheFirstPromptsOfABuiltInSetAreVaried(t *testing.T) {
	for _, name := range []string{"assistant", "roleplay"} {
		for first, want := range map[int]int{0: 40, 8: 8} {
			file, _ := BuiltIn(name)
			prompts, err := Read(file, name, first)
			tags := map[string]bool{}
			for _, p := range prompts {
				tags[p.Tags[0]] = true
			}
			if err != nil || len(prompts) != want || len(tags) < 8 {
				t.Errorf("%s: got %d prompts with the tags %v, and %v", name, len(prompts), tags, err)
			}
		}
	}
}

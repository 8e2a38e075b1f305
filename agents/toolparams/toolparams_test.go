package toolparams

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

type args struct {
	Path, Mode string
	Limit      int
	Tags       []string
}

func params() List {
	return List{Required("path", "The file"), Optional("mode", "string", "", "fast", "slow"), Optional("limit", "integer", ""), Optional("tags", "array", "")}
}

func TestTheSchemaKeepsTheOrder(t *testing.T) {
	want := `{"type":"object","properties":{"path":{"type":"string","description":"The file"},"mode":{"type":"string","enum":["fast","slow"]},` +
		`"limit":{"type":"integer"},"tags":{"type":"array","items":{"type":"string"}}},"required":["path"]}`
	if got := string(params().Schema()); got != want {
		t.Errorf("got %s", got)
	}
}

func TestHowArgumentsAreRead(t *testing.T) {
	const same = ""
	for _, test := range []struct{ text, exactly, loosely string }{
		{`{"path":"a","mode":"fast","limit":2,"tags":["x"]}`, "{a fast 2 [x]}", same},
		{`{"path":"a","path":"b"}`, "{b  0 []}", same},
		{`{"path":"a","mode":null}`, "{a  0 []}", same},
		{`{"path":null}`, `"path" is missing: The file`, same},
		{`{"path":"a","mode":"fsat"}`, `it is one of fast, slow; did you mean "fast"`, same},
		{`{"path":"a","tags":[1]}`, `"tags" cannot be of type number; it must be of type array of string`, same},
		{`{"path":"a`, "not a valid JSON object", same},
		{`[1]`, "not a JSON object", same},
		{``, "not a valid JSON object", `"path" is missing`},
		{`{"path":""}`, "{  0 []}", `"path" is missing`},
		{`{"path":3}`, `it must be of type string`, "{3  0 []}"},
		{`{"path":"a","limit":"2"}`, `it must be of type integer`, "{a  2 []}"},
		{`{"path":"a","tags":"x"}`, `it must be of type array`, "{a  0 [x]}"},
		{`{"path":"a","Path":"b"}`, `write the argument "Path" as "path"`, `there is no argument "Path"`},
		{`{"path":"a","why":"b"}`, "{a  0 []}", `there is no argument "why"; this tool takes {path, mode, limit, tags}`},
	} {
		check := func(how string, read func(string, List) (args, error), want string) {
			value, err := read(test.text, params())
			got := fmt.Sprint(value)
			if err != nil {
				got = err.Error()
			}
			if !strings.Contains(got, want) {
				t.Errorf("%s read %s gives %s, want %s", test.text, how, got, want)
			}
		}
		check("exactly", Read[args], test.exactly)
		if test.loosely == same {
			test.loosely = test.exactly
		}
		check("loosely", ReadLoosely[args], test.loosely)
	}
}

// The permissions look the command up by its exact name, so the tool must get no other.
func FuzzAToolGetsTheArgumentThatWasJudged(f *testing.F) {
	f.Add(`{"command": "ls", "mode": "fast", "names": "a", "count": "3"}`)
	f.Add(`{"command": "ls", "COMMAND": "rm", "command": "cat"}`)
	params := List{Required("command", ""), Optional("mode", "string", "", "fast"), Optional("names", "array", ""), Optional("count", "integer", "")}
	type args struct {
		Command, Mode string
		Names         []string
		Count         int
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got, err := ReadLoosely[args](text, params); err == nil && got.Mode != "" && got.Mode != "fast" {
			t.Errorf("the mode %q is none of the choices", got.Mode)
		}
		got, err := Read[args](text, params)
		if err != nil {
			return
		}
		var given arguments
		if err := json.Unmarshal([]byte(text), &given); err != nil {
			t.Fatal(err)
		}
		if judged, _ := asText(given["command"]); got.Command != judged {
			t.Errorf("the tool gets %q, and the permissions see %q", got.Command, judged)
		}
	})
}

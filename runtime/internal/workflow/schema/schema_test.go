package schema

import (
	"strings"
	"testing"
)

func TestSchemasThatCannotBeUsedAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		`{`:             "not JSON",
		`[]`:            "not a JSON object",
		`{"$ref": "#"}`: "leads back to itself",
		`{"properties": {"a": {"$ref": "#/$defs/a"}}, "$defs": {"a": {"anyOf": [{"$ref": "#/$defs/a"}]}}}`: "leads back to itself",
		`{"$ref": "other.json"}`:                                 "names no part of it",
		`{"items": {"type": "strnig"}}`:                          `"strnig" is no type`,
		`{"pattern": "("}`:                                       "not valid",
		`{"$schema": "http://json-schema.org/draft-04/schema#"}`: "use draft-07 or 2020-12",
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", text, err, want)
		}
	}
}

func TestAnswerIsFoundAndJudged(t *testing.T) {
	tree, err := Parse([]byte(`{"$schema": "https://json-schema.org/draft-07/schema", "type": "object", "required": ["n"], "properties": {"next": {"$ref": "#"}}}`))
	if err != nil {
		t.Fatal(err)
	}
	for answer, want := range map[string]string{
		` {"n": 1} `:                            `{"n": 1}`,
		"Sure {x}.\n```json\n{\"n\": 2}\n```\n": `{"n": 2}`,
		`The result is {"n": 3}, I think.`:      `{"n": 3}`,
		`{"n": 1, "next": {}}`:                  "",
		`[{"n": 1}`:                             "",
		"prose":                                 "",
	} {
		if got, err := tree.Extract(answer); (err != nil) != (want == "") || err == nil && got != want {
			t.Errorf("%q gave %q and %v, want %q", answer, got, err, want)
		}
	}
}

package schema

import (
	"encoding/json"
	"fmt"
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
		`{"properties": {"n": {"maximum": "1000"}}}`:             `properties.n.maximum must be a number with no quotes, not "1000"`,
		`{"anyOf": [{}, {"items": {"minLength": "1"}}]}`:         "anyOf.1.items.minLength must be a whole number",
		`{"required": "n"}`:                                      "required must be a list of names",
		`{"properties": {"n": "string"}}`:                        "properties.n must be a schema",
		`{"uniqueItems": "true"}`:                                "uniqueItems must be true or false",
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
		if got, err := tree.extract(answer); (err != nil) != (want == "") || err == nil && got != want {
			t.Errorf("%q gave %q and %v, want %q", answer, got, err, want)
		}
	}
}

func TestSchemasAndAnswersAreBounded(t *testing.T) {
	doubling := `{"$ref": "#/$defs/0", "$defs": {`
	for i := range 40 {
		doubling += fmt.Sprintf(`"%d": {"allOf": [{"$ref": "#/$defs/%d"}, {"$ref": "#/$defs/%[2]d"}]},`, i, i+1)
	}
	nested := func(keyword string, depth int) string {
		return strings.Repeat(`{"`+keyword+`":`, depth) + "{}" + strings.Repeat("}", depth)
	}
	for text, want := range map[string]string{
		doubling + `"40": {}}}`:          "more than 10000 of its parts",
		nested("items", 101):             "more than 100 deep",
		nested("contentSchema", 9000):    "more than 500 deep",
		`{"AnYOf": [{"$ref": "#"}]}`:     `write "anyOf"`,
		`{"items": {"$REF": "#/items"}}`: `write "$ref"`,
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s gave %v, want %q", text, err, want)
		}
	}
	anything, err := Parse([]byte("{}"))
	if err != nil {
		t.Fatal(err)
	}
	for answer, fits := range map[string]bool{nested("a", 499): true, nested("a", 500): false, `["\"` + strings.Repeat("[", 600) + `"]`: true} {
		if _, err := anything.extract(answer); (err == nil) != fits {
			t.Errorf("%.60s gave %v", answer, err)
		}
	}
}

// FuzzSchema holds that a schema which is accepted judges any answer, and that what passes is JSON.
func FuzzSchema(f *testing.F) {
	f.Add(`{"type": "object", "properties": {"next": {"$ref": "#"}}}`, "```json\n{\"next\": {}}\n```")
	f.Add(`{"anyOf": [{"$ref": "#/$defs/a"}, true], "$defs": {"a": {"items": {"enum": [1]}}}}`, "It is [1].")
	f.Fuzz(func(t *testing.T, text, answer string) {
		if judge, err := Parse([]byte(text)); err == nil {
			if got, err := judge.extract(answer); err == nil && !json.Valid([]byte(got)) {
				t.Errorf("%q passed", got)
			}
		}
	})
}

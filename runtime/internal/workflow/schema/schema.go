// Package schema holds an agent's answer to a JSON Schema.
package schema

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// maxSize is the largest schema, in bytes.
const maxSize = 256 << 10

// Schema judges answers.
type Schema struct {
	resolved *jsonschema.Resolved
}

// Parse reads a schema of draft-07 or 2020-12.
func Parse(text []byte) (Schema, error) {
	if len(text) > maxSize {
		return Schema{}, fmt.Errorf("the schema is over the limit of %d KiB; give a smaller one", maxSize>>10)
	}
	if err := CheckNesting(text); err != nil {
		return Schema{}, fmt.Errorf("the schema cannot be used: %w", err)
	}
	var document any
	if err := json.Unmarshal(text, &document); err != nil {
		return Schema{}, fmt.Errorf("the schema is not JSON: %w", err)
	}
	if _, ok := document.(map[string]any); !ok {
		return Schema{}, errors.New(`the schema is not a JSON object; give one such as {"type": "object"}`)
	}
	var schema jsonschema.Schema
	if err := json.Unmarshal(text, &schema); err != nil {
		return Schema{}, fmt.Errorf("the schema is not valid: %w", cmp.Or(findMistyped(document, "", 0), err))
	}
	switch version := schema.Schema; {
	case strings.Contains(version, "draft-07"):
		schema.Schema = "http://json-schema.org/draft-07/schema#"
	case version == "" || strings.Contains(version, "2020-12"):
		schema.Schema = ""
	default:
		return Schema{}, fmt.Errorf("the schema's $schema is %q; use draft-07 or 2020-12, or leave it out", version)
	}
	if err := checkShape(document); err != nil {
		return Schema{}, fmt.Errorf("the schema cannot be used: %w", err)
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return Schema{}, fmt.Errorf("the schema is not valid: %w", err)
	}
	return Schema{resolved}, nil
}

// Instruction tells an agent to answer by the schema.
func Instruction(text []byte) string {
	return "Your last message is read by a program. It must be one JSON value and nothing else, whatever else you are told " +
		"about its form, and match this JSON Schema:\n\n" + strings.TrimSpace(string(text))
}

// extract returns the JSON in an answer if it matches the schema, and otherwise says what is wrong.
// Nothing bounds its time or its memory, which is what Judge is for.
func (s Schema) extract(answer string) (string, error) {
	text := findJSON(strings.TrimSpace(answer))
	var value any
	if err := CheckNesting([]byte(text)); err != nil {
		return "", err
	} else if err := json.Unmarshal([]byte(text), &value); err != nil {
		return "", fmt.Errorf("it is not JSON: %w", err)
	}
	return text, s.resolved.Validate(value)
}

// findJSON takes off what models put around JSON: a fence, and prose before and after.
func findJSON(answer string) string {
	if json.Valid([]byte(answer)) {
		return answer
	}
	blocks := strings.Split("\n"+answer, "\n```")
	for i := len(blocks) - len(blocks)%2 - 1; i > 0; i -= 2 {
		if _, body, _ := strings.Cut(blocks[i], "\n"); json.Valid([]byte(body)) {
			return strings.TrimSpace(body)
		}
	}
	for _, pair := range []string{"{}", "[]"} {
		start, end := strings.IndexByte(answer, pair[0]), strings.LastIndexByte(answer, pair[1])
		// A value within a broken one is not the answer.
		if start >= 0 && start == strings.IndexAny(answer, "{[") && end > start && json.Valid([]byte(answer[start:end+1])) {
			return answer[start : end+1]
		}
	}
	return answer
}

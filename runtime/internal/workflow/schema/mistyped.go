package schema

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// findMistyped names the keyword whose value is of the wrong type, with its place, which the validator's
// own error lacks. It returns nil if it finds none.
func findMistyped(node any, place string, depth int) error {
	schema, isObject := node.(map[string]any)
	if _, isFlag := node.(bool); !isObject && !isFlag {
		return fmt.Errorf(`%s must be a schema such as {"type": "string"}, not %s`, place, shown(node))
	}
	if depth > maxDepth {
		return nil
	}
	for _, keyword := range slices.Sorted(maps.Keys(schema)) {
		value, at := schema[keyword], strings.TrimPrefix(place+"."+keyword, ".")
		inner := subschemas(keyword, value, at)
		for _, place := range slices.Sorted(maps.Keys(inner)) {
			if err := findMistyped(inner[place], place, depth+1); err != nil {
				return err
			}
		}
		if len(inner) == 0 && !accepts(keyword, value) {
			return fmt.Errorf("%s must be %s, not %s", at, wanted(keyword), shown(value))
		}
	}
	return nil
}

// subschemas returns the schemas that a keyword's value holds, by their places.
func subschemas(keyword string, value any, at string) map[string]any {
	found := map[string]any{}
	object, isObject := value.(map[string]any)
	list, _ := value.([]any)
	switch {
	case slices.Contains(strings.Fields(namedWithin+" dependentSchemas"), keyword):
		for name, part := range object {
			found[at+"."+name] = part
		}
	case !slices.Contains(strings.Fields(directWithin+" "+directSamePlace), keyword):
	case isObject && accepts(keyword, true):
		found[at] = value
	case accepts(keyword, []bool{true}):
		for i, part := range list {
			found[at+"."+strconv.Itoa(i)] = part
		}
	}
	return found
}

// accepts asks the validator whether a keyword can have a value.
func accepts(keyword string, value any) bool {
	text, _ := json.Marshal(map[string]any{keyword: value}) // It came from JSON.
	return json.Unmarshal(text, new(jsonschema.Schema)) == nil
}

// wanted words what a keyword takes, by trying a value of each kind.
func wanted(keyword string) string {
	for _, kind := range []struct {
		name   string
		sample any
	}{
		{"a number with no quotes", 1.5},
		{"a whole number with no quotes", 1},
		{"text", "a"},
		{"a list of names", []string{"a"}},
		{"an object", struct{}{}},
		{"a list", []bool{true}},
	} {
		if accepts(keyword, kind.sample) {
			return kind.name
		}
	}
	return "true or false"
}

func shown(value any) string {
	text, _ := json.Marshal(value) // It came from JSON.
	return fmt.Sprintf("%.60s", text)
}

package schema

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// maxDepth is how deeply a schema may be nested.
const maxDepth = 100

// shape finds what the validator lets through: a type that does not exist, which no answer could match,
// and references that go round without going into the answer, which would overflow a runner's stack.
type shape struct {
	root any
	// cleared holds the references that were followed: false while that is under way.
	cleared map[string]bool
}

func checkShape(document any) error {
	return shape{root: document, cleared: map[string]bool{}}.walk(document, 0)
}

func (s shape) walk(node any, depth int) error {
	schema, _ := node.(map[string]any)
	switch {
	case depth > maxDepth:
		return fmt.Errorf("it is nested more than %d deep", maxDepth)
	case schema["$dynamicRef"] != nil || depth > 0 && schema["$id"] != nil:
		return errors.New(`it has a $dynamicRef or an inner $id; refer to its parts as "#/$defs/NAME"`)
	}
	for _, name := range listed(schema["type"]) {
		if !slices.Contains([]any{"object", "array", "string", "number", "integer", "boolean", "null"}, name) {
			return fmt.Errorf("%q is no type; use object, array, string, number, integer, boolean or null", name)
		}
	}
	if err := s.follow(schema); err != nil {
		return err
	}
	for _, part := range slices.Concat(samePlace(schema), within(schema)) {
		if err := s.walk(part, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// follow goes through all that applies to the same place in the answer as node does.
func (s shape) follow(node any) error {
	schema, _ := node.(map[string]any)
	for _, part := range samePlace(schema) {
		if err := s.follow(part); err != nil {
			return err
		}
	}
	ref, ok := schema["$ref"].(string)
	if cleared, seen := s.cleared[ref]; !ok || cleared {
		return nil
	} else if seen {
		return fmt.Errorf("the $ref %q leads back to itself", ref)
	}
	target, ok := s.lookUp(ref)
	if !ok {
		return fmt.Errorf(`the $ref %q names no part of it; refer to its parts as "#/$defs/NAME"`, ref)
	}
	s.cleared[ref] = false
	err := s.follow(target)
	s.cleared[ref] = true
	return err
}

func (s shape) lookUp(ref string) (any, bool) {
	pointer, err := url.PathUnescape(ref)
	names := strings.Split(pointer, "/")
	if err != nil || names[0] != "#" {
		return nil, false
	}
	node := s.root
	for _, name := range names[1:] {
		switch parent := node.(type) {
		case map[string]any:
			node = parent[strings.NewReplacer("~1", "/", "~0", "~").Replace(name)]
		case []any:
			index, err := strconv.Atoi(name)
			if err != nil || index < 0 || index >= len(parent) {
				return nil, false
			}
			node = parent[index]
		default:
			return nil, false
		}
	}
	return node, node != nil
}

func samePlace(schema map[string]any) []any {
	return parts(schema, "allOf anyOf oneOf not if then else", "dependentSchemas dependencies")
}

func within(schema map[string]any) []any {
	return parts(schema,
		"items prefixItems additionalItems unevaluatedItems contains additionalProperties unevaluatedProperties propertyNames",
		"properties patternProperties $defs definitions")
}

// parts returns the schemas under the keywords that hold one or a list, and under those that hold them by name.
func parts(schema map[string]any, direct, named string) []any {
	var all []any
	for keyword := range strings.FieldsSeq(direct) {
		all = append(all, listed(schema[keyword])...)
	}
	for keyword := range strings.FieldsSeq(named) {
		byName, _ := schema[keyword].(map[string]any)
		for _, part := range byName {
			all = append(all, part)
		}
	}
	return all
}

func listed(value any) []any {
	if list, ok := value.([]any); ok || value == nil {
		return list
	}
	return []any{value}
}

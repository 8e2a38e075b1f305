package schema

import (
	"errors"
	"fmt"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

const (
	// maxDepth is how deeply a schema may be nested.
	maxDepth = 100
	// maxApplied is how many schemas may apply to one value. References that each name the next twice
	// would otherwise keep a runner validating for ever.
	maxApplied = 10_000
)

// shape finds what the validator lets through: a type that does not exist, which no answer could match,
// and references that go round without going into the answer, which would overflow a runner's stack.
type shape struct {
	root any
	// applied holds how many schemas each reference stands for, or 0 while it is being followed.
	applied  map[string]int
	keywords []string
}

func checkShape(document any) error {
	keywords := []string{"type", "items", "dependencies"} // The validator reads these by hand.
	for field := range reflect.TypeFor[jsonschema.Schema]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		keywords = append(keywords, name)
	}
	return shape{root: document, applied: map[string]int{}, keywords: keywords}.walk(document, 0)
}

// checkCase refuses a keyword in the wrong case. The validator would obey it, where the standard and
// the checks here pass over it.
func (s shape) checkCase(schema map[string]any) error {
	for key := range schema {
		for _, keyword := range s.keywords {
			if key != keyword && strings.EqualFold(key, keyword) {
				return fmt.Errorf("%q is no keyword; write %q", key, keyword)
			}
		}
	}
	return nil
}

func (s shape) walk(node any, depth int) error {
	schema, _ := node.(map[string]any)
	switch {
	case depth > maxDepth:
		return fmt.Errorf("it is nested more than %d deep", maxDepth)
	case schema["$dynamicRef"] != nil || depth > 0 && schema["$id"] != nil:
		return errors.New(`it has a $dynamicRef or an inner $id; refer to its parts as "#/$defs/NAME"`)
	}
	if err := s.checkCase(schema); err != nil {
		return err
	}
	for _, name := range listed(schema["type"]) {
		if !slices.Contains([]any{"object", "array", "string", "number", "integer", "boolean", "null"}, name) {
			return fmt.Errorf("%q is no type; use object, array, string, number, integer, boolean or null", name)
		}
	}
	if _, err := s.follow(schema); err != nil {
		return err
	}
	for _, part := range slices.Concat(samePlace(schema), within(schema)) {
		if err := s.walk(part, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// follow counts all that applies to the same place in the answer as node does.
func (s shape) follow(node any) (applied int, err error) {
	schema, _ := node.(map[string]any)
	if ref, ok := schema["$ref"].(string); ok {
		if applied, err = s.followRef(ref); err != nil {
			return 0, err
		}
	}
	for _, part := range samePlace(schema) {
		more, err := s.follow(part)
		if err != nil {
			return 0, err
		}
		applied += more
	}
	if applied >= maxApplied {
		return 0, fmt.Errorf("more than %d of its parts apply to one value; make it simpler", maxApplied)
	}
	return applied + 1, nil
}

func (s shape) followRef(ref string) (applied int, err error) {
	if applied, seen := s.applied[ref]; applied > 0 {
		return applied, nil
	} else if seen {
		return 0, fmt.Errorf("the $ref %q leads back to itself", ref)
	}
	target, ok := s.lookUp(ref)
	if !ok {
		return 0, fmt.Errorf(`the $ref %q names no part of it; refer to its parts as "#/$defs/NAME"`, ref)
	}
	s.applied[ref] = 0
	applied, err = s.follow(target)
	s.applied[ref] = applied
	return applied, err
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

// The keywords that hold schemas for the same value, and for its parts: one or a list, or several by name.
const (
	directSamePlace = "allOf anyOf oneOf not if then else"
	namedSamePlace  = "dependentSchemas dependencies"
	directWithin    = "items prefixItems additionalItems unevaluatedItems contains additionalProperties unevaluatedProperties propertyNames contentSchema"
	namedWithin     = "properties patternProperties $defs definitions"
)

func samePlace(schema map[string]any) []any { return parts(schema, directSamePlace, namedSamePlace) }

func within(schema map[string]any) []any { return parts(schema, directWithin, namedWithin) }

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

package llm

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
)

// unsettledTurns is how many of the latest turns can still change, by a new message or a mark for the cache.
const unsettledTurns = 3

// writtenTurns is the JSON of a conversation's first turns. Every request repeats them, and writing them
// anew each time would make a run's cost grow with the square of its length.
type writtenTurns struct {
	count int
	// items has a comma after each.
	items []byte
	// start is what came before them in the last request, and startOf what that was written from. The tools and
	// the system prompt in it seldom change, and comparing them costs far less than writing them.
	start   []byte
	startOf any
	// tools is in the API's shape. Other tools begin another conversation.
	tools any
}

// offeredTools returns the tools in an API's shape. Each request gets the same slice, which is compared at once.
func offeredTools[T any](out outgoing, shape func(tool Tool, schema map[string]any) T) ([]T, error) {
	if tools, ok := out.written.tools.([]T); ok {
		return tools, nil
	}
	var tools []T
	for _, tool := range out.tools {
		schema, err := out.schemaOf(tool)
		if err != nil {
			return nil, err
		}
		tools = append(tools, shape(tool, schema))
	}
	out.written.tools = tools
	return tools, nil
}

// requestBody is params with one more field, which lists the lead and then the items of each turn.
// There must be a turn.
func requestBody[T any](out outgoing, params any, field string, lead []T, itemsOf func(turn int) []T) ([]byte, error) {
	written := out.written
	for written.count < len(out.turns)-unsettledTurns {
		items, err := appendItems(written.items, itemsOf(written.count))
		if err != nil {
			return nil, err
		}
		written.items = items
		written.count++
	}
	var latest []T
	for turn := written.count; turn < len(out.turns); turn++ {
		latest = append(latest, itemsOf(turn)...)
	}
	end, err := appendItems(nil, latest)
	if err != nil {
		return nil, err
	}
	if startOf := []any{params, lead}; !reflect.DeepEqual(startOf, written.startOf) {
		start, err := requestStart(params, field, lead)
		if err != nil {
			return nil, err
		}
		written.start, written.startOf = start, startOf
	}
	end = append(bytes.TrimSuffix(end, []byte(",")), "]}"...)
	return slices.Concat(written.start, written.items, end), nil
}

func requestStart[T any](params any, field string, lead []T) ([]byte, error) {
	object, err := json.Marshal(params)
	if err != nil {
		return nil, err
	}
	return appendItems(fmt.Appendf(bytes.TrimSuffix(object, []byte("}")), ",%q:[", field), lead)
}

func appendItems[T any](list []byte, items []T) ([]byte, error) {
	for _, item := range items {
		encoded, err := json.Marshal(item)
		if err != nil {
			return nil, err
		}
		list = append(append(list, encoded...), ',')
	}
	return list, nil
}

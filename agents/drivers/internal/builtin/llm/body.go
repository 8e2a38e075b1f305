package llm

import (
	"bytes"
	"encoding/json"
	"fmt"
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
	object, err := json.Marshal(params)
	if err != nil {
		return nil, err
	}
	start := fmt.Appendf(bytes.TrimSuffix(object, []byte("}")), ",%q:[", field)
	start, err = appendItems(start, lead)
	if err != nil {
		return nil, err
	}
	end = append(bytes.TrimSuffix(end, []byte(",")), "]}"...)
	return slices.Concat(start, written.items, end), nil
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

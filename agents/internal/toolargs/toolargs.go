// Package toolargs reads a tool call's arguments by their exact names, as the tools themselves do.
// Decoding into a struct ignores case, so "Command" could hide from the rules the "command" that runs.
package toolargs

import "encoding/json"

// Args holds the arguments of one call.
type Args map[string]json.RawMessage

// Parse gives no arguments for what is not a JSON object.
func Parse(data []byte) Args {
	var args Args
	_ = json.Unmarshal(data, &args) // The tool refuses such a call.
	return args
}

// Text returns an argument that is a string, or "".
func (a Args) Text(name string) string { return value[string](a[name]) }

// Number returns an argument that is a number, or 0.
func (a Args) Number(name string) float64 { return value[float64](a[name]) }

func value[T string | float64](data json.RawMessage) T {
	var decoded T
	_ = json.Unmarshal(data, &decoded) // One that is missing, or of another type, stays zero.
	return decoded
}

package supervisor

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agent-muster/muster/config/suggest"
)

// Tool is one of a parent agent's tools.
type Tool struct {
	Name        string
	Description string
	// Schema is the JSON Schema of its arguments. Call takes more than it allows, so do not validate by it.
	Schema json.RawMessage
	// ReadOnly marks a tool that changes no run.
	ReadOnly bool
	// Call returns the result as JSON text. Its error is for the model to read. A call that takes long
	// tells progress how it stands.
	Call func(ctx context.Context, args string, progress func(string)) (string, error)
}

// argKind is an argument's type in JSON Schema.
type argKind string

const (
	textArg   argKind = "string"
	numberArg argKind = "number"
	flagArg   argKind = "boolean"
	listArg   argKind = "array"
	objectArg argKind = "object"
)

// toolArg is an argument of a tool. Its JSON is its schema.
type toolArg struct {
	name        string
	required    bool
	Type        argKind  `json:"type"`
	Description string   `json:"description,omitempty"`
	Enum        []string `json:"enum,omitempty"`
	Items       *toolArg `json:"items,omitempty"`
}

func optionalArg(name string, kind argKind, description string, values ...string) toolArg {
	arg := toolArg{name: name, Type: kind, Description: description, Enum: values}
	if kind == listArg {
		arg.Items = &toolArg{Type: textArg}
	}
	return arg
}

func requiredArg(name, description string, values ...string) toolArg {
	return toolArg{name: name, required: true, Type: textArg, Description: description, Enum: values}
}

// toolCall is a call of a tool whose arguments are an A.
type toolCall[A any] struct {
	args     A
	progress func(string)
}

// defineTool completes a tool whose arguments decode into A.
func defineTool[A any](tool Tool, takes []toolArg, call func(context.Context, toolCall[A]) (string, error)) Tool {
	schema := struct {
		Type       argKind            `json:"type"`
		Properties map[string]toolArg `json:"properties"`
		Required   []string           `json:"required,omitempty"`
	}{Type: objectArg, Properties: map[string]toolArg{}}
	for _, arg := range takes {
		schema.Properties[arg.name] = arg
		if arg.required {
			schema.Required = append(schema.Required, arg.name)
		}
	}
	tool.Schema = json.RawMessage(toJSON(schema))
	tool.Call = func(ctx context.Context, text string, progress func(string)) (string, error) {
		args, err := decodeArgs[A](text, takes)
		result := ""
		if err == nil {
			result, err = call(ctx, toolCall[A]{args: args, progress: progress})
		}
		if err != nil && len(err.Error()) > maxError {
			return "", errors.New(clipped(err.Error(), maxError))
		}
		return result, err
	}
	return tool
}

// decodeArgs reads arguments as models send them: null, "", 0 and false stand for one that is left
// out, and a value may come inside a string.
func decodeArgs[A any](text string, takes []toolArg) (args A, err error) {
	var given map[string]json.RawMessage
	if err := json.Unmarshal([]byte(text), &given); err != nil && strings.TrimSpace(text) != "" {
		return args, fmt.Errorf("the arguments are not a JSON object: %w", err)
	}
	maps.DeleteFunc(given, func(_ string, value json.RawMessage) bool { return isLeftOut(value) })
	var names []string
	for _, arg := range takes {
		names = append(names, arg.name)
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(names, name) {
			return args, fmt.Errorf("there is no argument %q; this tool takes {%s}%s", name, strings.Join(names, ", "), suggest.Hint(name, names))
		}
	}
	for _, arg := range takes {
		if value, ok := given[arg.name]; ok {
			if given[arg.name], err = arg.read(value); err != nil {
				return args, err
			}
		} else if arg.required {
			return args, fmt.Errorf("the argument %q is missing: %s", arg.name, arg.Description)
		}
	}
	err = json.Unmarshal([]byte(toJSON(given)), &args)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("the argument %q cannot be a %s", wrong.Field, wrong.Value)
	}
	return args, err
}

func isLeftOut(value json.RawMessage) bool {
	bare := string(bytes.Join(bytes.Fields(value), nil))
	number, err := strconv.ParseFloat(bare, 64)
	return err == nil && number == 0 || slices.Contains([]string{"null", `""`, "false", "[]", "{}"}, bare)
}

// read returns a value in the argument's own type, where its meaning is plain.
func (a toolArg) read(value json.RawMessage) (json.RawMessage, error) {
	var text string
	isText := json.Unmarshal(value, &text) == nil
	switch {
	case a.Enum != nil && !slices.Contains(a.Enum, text):
		return nil, fmt.Errorf("the argument %q cannot be %.100s; it is one of %s%s", a.name, value, strings.Join(a.Enum, ", "), suggest.Hint(text, a.Enum))
	case a.Type == textArg && !isText && !bytes.ContainsAny(value, "[{"):
		return json.RawMessage(toJSON(string(value))), nil
	case a.Type == textArg || !isText:
		return value, nil
	case a.Type == listArg && !strings.HasPrefix(text, "["):
		return json.RawMessage(toJSON([]string{text})), nil
	case json.Valid([]byte(text)):
		return json.RawMessage(text), nil
	}
	return value, nil
}

// seconds is a span that is given as a number of seconds, or as text such as "5m".
type seconds time.Duration

// maxSeconds is a year.
const maxSeconds = 365 * 24 * 60 * 60

func (s *seconds) UnmarshalJSON(data []byte) error {
	count, err := strconv.ParseFloat(string(data), 64)
	if span, spanErr := time.ParseDuration(strings.Trim(string(data), `"`)); spanErr == nil {
		count, err = span.Seconds(), nil
	}
	if err != nil || count < 0 {
		return fmt.Errorf("the timeout %.100s is not a number of seconds", data)
	}
	*s = seconds(min(count, maxSeconds) * float64(time.Second))
	return nil
}

// toJSON is for values that always encode. It leaves <, > and & alone, since code is full of them.
func toJSON[T any](value T) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return strings.TrimSuffix(text.String(), "\n")
}

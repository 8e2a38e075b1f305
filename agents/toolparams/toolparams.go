// Package toolparams declares the parameters of muster's own tools, and reads the arguments that a model
// sends for them. It is for muster's own use.
package toolparams

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/agent-muster/muster/config/suggest"
)

// Param is a parameter of a tool.
type Param struct {
	name     string
	required bool
	schema   schema
}

type schema struct {
	Type        string   `json:"type"`
	Description string   `json:"description,omitempty"`
	Enum        []string `json:"enum,omitempty"`
	Items       *schema  `json:"items,omitempty"`
}

// Required is a string that must be given. If there are values, it is one of them.
func Required(name, description string, values ...string) Param {
	return Param{name: name, required: true, schema: schema{Type: "string", Description: description, Enum: values}}
}

// Optional is a parameter of this type of JSON Schema. An array holds strings.
func Optional(name, jsonType, description string, values ...string) Param {
	param := Param{name: name, schema: schema{Type: jsonType, Description: description, Enum: values}}
	if jsonType == "array" {
		param.schema.Items = &schema{Type: "string"}
	}
	return param
}

// List is all the parameters of a tool.
type List []Param

// Schema returns their JSON Schema. They keep their order, so that a model writes a file's path before its content.
func (l List) Schema() json.RawMessage {
	var properties []string
	required := []string{}
	for _, param := range l {
		properties = append(properties, fmt.Sprintf("%s:%s", encode(param.name), encode(param.schema)))
		if param.required {
			required = append(required, param.name)
		}
	}
	return fmt.Appendf(nil, `{"type":"object","properties":{%s},"required":%s}`, strings.Join(properties, ","), encode(required))
}

// String names them, as in "{path, offset, limit}".
func (l List) String() string { return "{" + strings.Join(l.names(), ", ") + "}" }

func (l List) names() []string {
	names := make([]string, len(l))
	for i, param := range l {
		names[i] = param.name
	}
	return names
}

// arguments holds a call's arguments by name. Of a name that is given twice, only the last is left.
type arguments map[string]json.RawMessage

// Read decodes a call's arguments just as they were sent, and ignores those that it does not know. It is
// for a tool whose arguments the permissions judge, or for which an empty text is a value.
func Read[A any](text string, params List) (args A, err error) {
	given, err := parse(text)
	if err != nil {
		return args, err
	}
	// Decoding ignores case, so "Command" could hide from the permissions the command that runs.
	for _, param := range params {
		for name := range given {
			if name != param.name && strings.EqualFold(name, param.name) {
				return args, fmt.Errorf("write the argument %q as %q", name, param.name)
			}
		}
	}
	return decode[A](given, params)
}

// ReadLoosely decodes a call's arguments as models mean them: null, "", 0 and false stand for one that is
// left out, and a value may come inside a string. One that it does not know is refused.
func ReadLoosely[A any](text string, params List) (args A, err error) {
	if strings.TrimSpace(text) == "" {
		text = "{}"
	}
	given, err := parse(text)
	if err != nil {
		return args, err
	}
	maps.DeleteFunc(given, func(_ string, value json.RawMessage) bool { return isBlank(value) })
	names := params.names()
	for _, name := range slices.Sorted(maps.Keys(given)) {
		at := slices.Index(names, name)
		if at < 0 {
			return args, fmt.Errorf("there is no argument %q; this tool takes %v%s", name, params, suggest.Hint(name, names))
		}
		given[name] = convert(given[name], params[at].schema.Type)
	}
	return decode[A](given, params)
}

func parse(text string) (arguments, error) {
	var given arguments
	err := json.Unmarshal([]byte(text), &given)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return nil, fmt.Errorf("the arguments are not a JSON object, but of type %s", wrong.Value)
	}
	if err != nil {
		return nil, fmt.Errorf("the arguments are not a valid JSON object (%w)", err)
	}
	return given, nil
}

func decode[A any](given arguments, params List) (args A, err error) {
	for _, param := range params {
		if err := param.check(given[param.name]); err != nil {
			return args, err
		}
	}
	err = json.Unmarshal(encode(given), &args)
	wrong, isWrongType := errors.AsType[*json.UnmarshalTypeError](err)
	if !isWrongType {
		return args, err
	}
	// The field of the error is spelt as in A, which may differ in case.
	at := slices.IndexFunc(params, func(param Param) bool { return strings.EqualFold(param.name, wrong.Field) })
	if at < 0 {
		return args, fmt.Errorf("the argument %q cannot be of type %s", wrong.Field, wrong.Value)
	}
	return args, fmt.Errorf("the argument %q cannot be of type %s; it must be of type %s", params[at].name, wrong.Value, params[at].schema)
}

// String names the type.
func (s schema) String() string {
	if s.Items != nil {
		return s.Type + " of " + s.Items.Type
	}
	return s.Type
}

// check says whether a value, which is nil if it was not given, is missing or is none of the choices.
func (p Param) check(value json.RawMessage) error {
	if value == nil || string(value) == "null" {
		if p.required {
			return errors.New(strings.TrimSuffix(fmt.Sprintf("the argument %q is missing: %s", p.name, p.schema.Description), ": "))
		}
		return nil
	}
	choices := p.schema.Enum
	if choices == nil {
		return nil
	}
	text, _ := asText(value)
	if slices.Contains(choices, text) {
		return nil
	}
	return fmt.Errorf("the argument %q cannot be %.100s; it is one of %s%s", p.name, value, strings.Join(choices, ", "), suggest.Hint(text, choices))
}

func isBlank(value json.RawMessage) bool {
	bare := string(bytes.Join(bytes.Fields(value), nil))
	number, err := strconv.ParseFloat(bare, 64)
	return err == nil && number == 0 || slices.Contains([]string{"null", `""`, "false", "[]", "{}"}, bare)
}

// convert returns a value in this type where its meaning is plain, and otherwise as it is.
func convert(value json.RawMessage, jsonType string) json.RawMessage {
	text, isText := asText(value)
	switch {
	case jsonType == "string" && !isText && !bytes.ContainsAny(value, "[{"):
		return encode(string(value))
	case jsonType == "string" || !isText:
		return value
	case jsonType == "array" && !strings.HasPrefix(text, "["):
		return encode([]string{text})
	case json.Valid([]byte(text)):
		return json.RawMessage(text)
	}
	return value
}

func asText(value json.RawMessage) (text string, isText bool) {
	err := json.Unmarshal(value, &text)
	return text, err == nil
}

// encode leaves <, > and & alone, since code is full of them.
func encode[T string | []string | schema | arguments](value T) []byte {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // These types always encode.
	return bytes.TrimSuffix(data.Bytes(), []byte("\n"))
}

package script

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/workflow/schema"
)

// gate reads a command, a {command}, a list of either, or false for none.
func (o *options) gate(value json.RawMessage) error {
	o.Gates = append([]string{}, o.Gates...)
	list := []json.RawMessage{value}
	if string(value) == "false" {
		return nil
	} else if value[0] == '[' {
		list = nil
		_ = json.Unmarshal(value, &list) // It is a list, in valid JSON.
	}
	for _, item := range list {
		var command string
		var fields map[string]json.RawMessage
		if json.Unmarshal(item, &command) != nil && (json.Unmarshal(item, &fields) != nil || json.Unmarshal(fields["command"], &command) != nil) {
			return fmt.Errorf("must be a command or a list of them, not %.80s", value)
		}
		o.ignoreRest(fields, "a gate's ", "command", "id", "timeoutMs", "output", "schema")
		how, err := readGateOptions(fields)
		if err != nil {
			return err
		}
		o.Gates, o.GateOptions = append(o.Gates, command), append(o.GateOptions, how)
	}
	return nil
}

func readGateOptions(fields map[string]json.RawMessage) (how artifacts.GateOptions, err error) {
	given := func(name string) bool { return fields[name] != nil && string(fields[name]) != "null" }
	if given("timeoutMs") {
		if how.Timeout, err = milliseconds(fields["timeoutMs"]); err != nil {
			return how, fmt.Errorf("has a timeoutMs that %w", err)
		}
	}
	how.PrintsJSON = string(fields["output"]) == `"json"`
	switch {
	case given("output") && !how.PrintsJSON:
		return how, fmt.Errorf(`has the output %.80s; the only one is "json"`, fields["output"])
	case !given("schema"):
		return how, nil
	case !how.PrintsJSON:
		return how, errors.New(`has a schema, so give it output: "json" too`)
	}
	if _, err := schema.Parse(fields["schema"]); err != nil {
		return how, fmt.Errorf("cannot be used: %w", err)
	}
	how.Schema = fields["schema"]
	return how, nil
}

// checkGates leaves a child one source of structuredOutput, and drops options that say nothing.
func (o *options) checkGates() error {
	sources := 0
	if o.Schema != nil {
		sources++
	}
	for _, how := range o.GateOptions {
		if how.PrintsJSON {
			sources++
		}
	}
	if sources > 1 {
		return errors.New(`its structuredOutput has several sources; keep either outputSchema or one gate with output: "json"`)
	}
	if !slices.ContainsFunc(o.GateOptions, func(how artifacts.GateOptions) bool { return how.PrintsJSON || how.Timeout > 0 }) {
		o.GateOptions = nil
	}
	return nil
}

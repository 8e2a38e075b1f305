package supervisor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/agent-muster/muster/agents/toolparams"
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

// toolCall is a call of a tool whose arguments are an A.
type toolCall[A any] struct {
	args     A
	progress func(string)
}

// defineTool completes a tool whose arguments decode into A.
func defineTool[A any](tool Tool, takes toolparams.List, call func(context.Context, toolCall[A]) (string, error)) Tool {
	tool.Schema = takes.Schema()
	tool.Call = func(ctx context.Context, text string, progress func(string)) (string, error) {
		args, err := toolparams.ReadLoosely[A](text, takes)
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

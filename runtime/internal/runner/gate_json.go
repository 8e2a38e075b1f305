package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/agent-muster/muster/runtime/internal/workflow/schema"
)

// maxVerdict bounds the JSON that a gate prints, since it is kept in the run's status.
const maxVerdict = 64 << 10

// takeVerdict returns the JSON that a gate has printed. If there is none, or it does not match the schema,
// it fails the result instead.
func takeVerdict(ctx context.Context, result *ShellResult, wanted json.RawMessage) (string, error) {
	verdict := []byte(strings.TrimSpace(strings.TrimPrefix(result.Stdout, "\uFEFF")))
	fault := ""
	switch {
	case len(result.Stdout) > maxVerdict:
		fault = fmt.Sprintf("its stdout is over the limit of %d KiB", maxVerdict>>10)
	case !json.Valid(verdict) || schema.CheckNesting(verdict) != nil:
		fault = "its stdout is not one JSON value"
	case len(wanted) > 0:
		_, err := schema.Judge(ctx, wanted, string(verdict))
		if mismatch, ok := errors.AsType[schema.MismatchError](err); ok {
			fault = "its stdout does not match its schema"
			result.Output += fmt.Sprintf("\n%.2000v", mismatch)
		} else if err != nil {
			return "", err
		}
	}
	if fault != "" {
		result.Passed, result.Outcome = false, fault
		return "", nil
	}
	return string(verdict), nil
}

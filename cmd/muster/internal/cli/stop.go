package cli

import (
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

func stopCommand() command {
	return command{
		name:     "stop",
		operands: []operand{{name: "ID", optional: true, repeated: true, complete: completeRuns(accepts(artifacts.Stop))}},
		summary:  "End runs for good",
		about:    "It returns once they are at rest. A stopped run keeps its transcript, its partial answer and its work. It cannot be resumed, but it can be forked.",
		examples: []string{"muster stop cache docs", "muster stop --all"},
		setup:    bringToRest(artifacts.Stop, "stop every run that has not ended", (*runtime.Fleet).Stop, (*runtime.Fleet).StopAll),
	}
}

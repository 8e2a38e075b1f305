package logview

import (
	"slices"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
)

// maxDepth bounds how far in a call stands.
const maxDepth = 8

// nesting places the calls of subagents under the calls that started them.
type nesting struct {
	// calls holds those that may still be parents, by their ids.
	calls map[string]nestedCall
	// under is the parent that the latest line stands under.
	under string
	// shown is the call whose start the latest line is.
	shown string
}

type nestedCall struct {
	artifacts.ToolCall
	depth int
}

// depthUnder is the depth of a call with this parent.
func (n *nesting) depthUnder(parent string) int {
	if parent == "" {
		return 0
	}
	return min(n.calls[parent].depth+1, maxDepth)
}

// ended forgets a call, unless it has started a subagent, which on Codex works on after it.
func (n *nesting) ended(result artifacts.ToolResult) {
	if result.Name != agents.ToolSubagent {
		delete(n.calls, result.Call)
	}
}

func (p *Printer) toolStart(call artifacts.ToolCall) {
	p.nesting.calls[call.ID] = nestedCall{artifacts.ToolCall{ID: call.ID, Name: call.Name, Subject: call.Subject}, p.nesting.depthUnder(call.Parent)}
	if p.options.Live && call.Name == agents.ToolBash {
		p.showStart(call)
	} else {
		p.running = append(p.running, call)
	}
}

func (p *Printer) showStart(call artifacts.ToolCall) {
	p.callEntry(call.Parent, p.style.toolStart(call))
	p.nesting.shown = call.ID
}

// callEntry writes the entry of a call. Its parent's line comes first, unless the last entry stood under that too.
func (p *Printer) callEntry(parent, text string) {
	indent := func(depth int, text string) string { return prefixLines(strings.Repeat("  ", depth), text) }
	if above, known := p.nesting.calls[parent]; known && parent != "" && parent != p.nesting.under && parent != p.nesting.shown {
		p.entry(indent(above.depth, p.style.toolStart(above.ToolCall)))
		p.running = slices.DeleteFunc(slices.Clone(p.running), func(call artifacts.ToolCall) bool { return call.ID == parent })
	}
	p.entry(indent(p.nesting.depthUnder(parent), text))
	p.nesting.under = parent
}

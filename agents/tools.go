package agents

import (
	"slices"

	"github.com/agent-muster/muster/artifacts"
)

// muster's names for tools. Drivers and agent files map their own names to these.
const (
	ToolRead              = "read"
	ToolGrep              = "grep"
	ToolFind              = "find"
	ToolLs                = "ls"
	ToolBash              = "bash"
	ToolEdit              = "edit"
	ToolWrite             = "write"
	ToolContactSupervisor = "contact_supervisor"
	ToolSubagent          = "subagent"
	// ToolDiff is in no list of a Role, which has SeesDiff for it.
	ToolDiff = "diff"
)

// DefaultTools lists the tools of an agent that names none: all but delegation.
func DefaultTools() []string {
	return []string{ToolRead, ToolGrep, ToolFind, ToolLs, ToolBash, ToolEdit, ToolWrite, ToolContactSupervisor}
}

// HasTool reports whether an agent in this role may call the tool. A CLI's own tool, such as
// webfetch, goes by the name that config.ToolName gives it.
func HasTool(role artifacts.Role, tool string) bool {
	// An entry that is narrowed to some calls does not stand for the whole tool.
	names := func(written string) bool {
		entry, _ := parseToolEntry(written) // It was checked when its file was read.
		return lists([]toolEntry{entry}, tool)
	}
	switch {
	case tool == ToolDiff && role.SeesDiff:
		return true
	case slices.ContainsFunc(role.ExcludedTools, names) && !isOurs(tool):
		return false
	case role.Tools == nil:
		return tool != ToolSubagent || role.Nested
	}
	return slices.Contains(role.Tools, tool) || !isOurs(tool) && slices.ContainsFunc(role.OtherTools, names)
}

// CanWrite reports whether an agent in this role can change files. A shell can.
func CanWrite(role artifacts.Role) bool {
	return HasTool(role, ToolEdit) || HasTool(role, ToolWrite) || HasTool(role, ToolBash)
}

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
)

// DefaultTools lists the tools of an agent that names none: all but delegation.
func DefaultTools() []string {
	return []string{ToolRead, ToolGrep, ToolFind, ToolLs, ToolBash, ToolEdit, ToolWrite, ToolContactSupervisor}
}

// HasTool reports whether an agent in this role may call the tool.
func HasTool(role artifacts.Role, tool string) bool {
	if tool == ToolSubagent && role.Tools == nil {
		return role.Nested
	}
	return role.Tools == nil || slices.Contains(role.Tools, tool)
}

// CanWrite reports whether an agent in this role can change files. A shell can.
func CanWrite(role artifacts.Role) bool {
	return HasTool(role, ToolEdit) || HasTool(role, ToolWrite) || HasTool(role, ToolBash)
}

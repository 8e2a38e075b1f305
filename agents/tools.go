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
)

// HasTool reports whether an agent in this role may call the tool.
func HasTool(role artifacts.Role, tool string) bool {
	return role.Tools == nil || slices.Contains(role.Tools, tool)
}

// CanWrite reports whether an agent in this role can change files. A shell can.
func CanWrite(role artifacts.Role) bool {
	return HasTool(role, ToolEdit) || HasTool(role, ToolWrite) || HasTool(role, ToolBash)
}

package claude

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/agents/internal/toolargs"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

const (
	questionTool   = "AskUserQuestion"
	planTool       = "ExitPlanMode"
	mcpPrefix      = "mcp__"
	supervisorTool = mcpPrefix + "muster__" + agents.ToolContactSupervisor
)

// usesMCP reports whether a role has any tool of Claude Code's own MCP servers.
func usesMCP(role artifacts.Role) bool {
	return role.Tools == nil || len(role.MCP) > 0 ||
		slices.ContainsFunc(role.OtherTools, func(tool string) bool { return strings.HasPrefix(tool, mcpPrefix) })
}

// hasMCPTool reports whether a role has the tool mcp__SERVER__TOOL, by its name or by its server's.
func hasMCPTool(role artifacts.Role, tool string) bool {
	server, name, _ := strings.Cut(strings.TrimPrefix(tool, mcpPrefix), "__")
	return agents.HasTool(role, tool) || slices.ContainsFunc(role.MCP, func(entry string) bool {
		return strings.EqualFold(entry, server) || strings.EqualFold(entry, server+"/"+name)
	})
}

// toolArgs gives a role the tools that it lists, or else all that Claude Code has but those that a run cannot hold.
func toolArgs(role artifacts.Role) []string {
	if !child.IsWhole(role) {
		return []string{"--tools=" + strings.Join(toolsOf(role), ",")}
	}
	off := []string{
		// These work on after the turn has ended.
		"CronCreate", "CronDelete", "CronList", "ScheduleWakeup", "Monitor", "Workflow",
		// These leave the run's folder, or reach the user's other conversations.
		"EnterWorktree", "ExitWorktree", "ListAgents", "SendMessage",
	}
	if !child.MayDelegate(role) {
		off = append(off, "Agent")
	}
	for _, tool := range []string{"WebFetch", "WebSearch", "Skill", "NotebookEdit"} {
		if !agents.HasTool(role, config.ToolName(tool)) {
			off = append(off, tool)
		}
	}
	// Grep and Glob exist only if they are named. Without them each search is a command, which rules tend to ask about.
	return []string{"--disallowedTools=" + strings.Join(off, ","), "--allowedTools=Grep(./**),Glob(./**)"}
}

// toolsOf names Claude Code's tools for a role that lists its own.
func toolsOf(role artifacts.Role) []string {
	return slices.DeleteFunc(
		[]string{"Read", "Grep", "Glob", "Bash", "Edit", "Write", "WebFetch", "WebSearch"},
		func(tool string) bool {
			lists := tool == "Glob" && agents.HasTool(role, agents.ToolLs)
			return !lists && !agents.HasTool(role, config.ToolName(tool))
		})
}

func toolCall(id, name string, input json.RawMessage) artifacts.ToolCall {
	if name == supervisorTool {
		return child.ContactCall(id, input)
	}
	args := toolargs.Parse(input)
	call := artifacts.ToolCall{ID: id, Name: config.ToolName(name), Args: string(input)}
	// Rules match the subject, so it comes from the one argument that the tool acts on.
	switch call.Name {
	case agents.ToolBash:
		call.Subject = args.Text("command")
	case agents.ToolGrep, agents.ToolFind:
		call.Subject = args.Text("pattern")
	case "notebookedit":
		call.Name, call.Subject = agents.ToolEdit, args.Text("notebook_path")
	case agents.ToolSubagent:
		call.Subject = strings.TrimPrefix(args.Text("subagent_type")+": "+args.Text("description"), ": ")
	case agents.ToolContactSupervisor:
		if questions := questionsIn(input); len(questions) > 0 {
			call.Subject = questions[0].Question
		}
	default:
		call.Subject = cmp.Or(args.Text("file_path"), args.Text("url"), args.Text("query"),
			args.Text("skill"), args.Text("subject"), args.Text("plan"))
	}
	return call
}

func questionsIn(input json.RawMessage) []child.Question {
	return child.Decode[struct{ Questions []child.Question }](input).Questions
}

func toolResult(result block, details json.RawMessage) artifacts.ToolResult {
	ended := artifacts.ToolResult{Call: result.ToolUseID, Output: string(result.Content), Failed: result.IsError}
	var status int
	if _, err := fmt.Sscanf(ended.Output, "Exit code %d", &status); err == nil && ended.Failed {
		ended.Note = child.ExitNote(status)
	}
	change := child.Decode[struct {
		Type, Content   string
		StructuredPatch []struct {
			OldStart, OldLines, NewStart, NewLines int
			Lines                                  []string
		}
	}](details)
	var diff strings.Builder
	if change.Type == "create" {
		diff.WriteString(child.WholeFile('+', change.Content))
	}
	for _, hunk := range change.StructuredPatch {
		fmt.Fprintf(&diff, "@@ -%d,%d +%d,%d @@\n%s\n",
			hunk.OldStart, hunk.OldLines, hunk.NewStart, hunk.NewLines, strings.Join(hunk.Lines, "\n"))
	}
	ended.Diff = diff.String()
	return ended
}

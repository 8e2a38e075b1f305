package acp

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/agents/internal/toolargs"
	"github.com/agent-muster/muster/artifacts"
)

const (
	mcpPrefix   = "mcp__"
	contactTool = mcpPrefix + serverName + "__" + agents.ToolContactSupervisor
	todoTool    = "todowrite"
	invalidTool = "invalid"
)

// call is a tool call, put together from its updates.
type call struct {
	// name is muster's for the tool.
	id, name      string
	title, status string
	input         json.RawMessage
	// paths are the files that it acts on, and changes what it does to them.
	paths   []string
	changes []toolContent
	output  string

	// shown is the call as the transcript has it, once it is announced.
	shown     artifacts.ToolCall
	announced bool
	// held is a request that came before the input.
	held *request
	// asked is set once the agent has asked about it, and checked once it is known to run without that.
	asked, checked bool
	permitted      []string
	// dropped is set if it gave way to a steer before it began.
	dropped bool
}

// newCall names the tool from the first word of a call, since titles and kinds change later.
func (f profile) newCall(spec agents.Spec, u update) *call {
	c := &call{id: u.ToolCallID}
	var native string
	if f.toolName != nil {
		native = f.toolName(u)
	} else if c.name = toolOfKind(u); c.name == "" {
		native = u.Title
	}
	c.name = cmp.Or(c.name, f.tools[native], f.mcpName.read(spec, native), native, "tool")
	if f.tools == nil && native != "" && strings.Contains(native, serverName) && strings.Contains(native, agents.ToolContactSupervisor) {
		c.name = contactTool
	}
	return c
}

func toolOfKind(u update) string {
	args := toolargs.Parse(u.RawInput)
	switch u.Kind {
	case "execute":
		return agents.ToolBash
	case "edit", "delete", "move":
		if args["file_text"] != nil || args["content"] != nil {
			return agents.ToolWrite
		}
		return agents.ToolEdit
	case "read", "search":
		switch {
		case args["pattern"] != nil && strings.HasPrefix(u.Title, "Finding"):
			return agents.ToolFind
		case args["pattern"] != nil || u.Kind == "search":
			return agents.ToolGrep
		}
		return agents.ToolRead
	case "fetch":
		return "webfetch"
	}
	return ""
}

// mcpName is how a CLI joins a server's name and its tool's.
type mcpName struct{ prefix, separator string }

// read returns muster's name for an MCP tool, or "" for any other. A server's name may hold the separator,
// so those that the rules know are tried first.
func (m mcpName) read(spec agents.Spec, native string) string {
	rest, ok := strings.CutPrefix(native, m.prefix)
	if !ok || m.separator == "" || strings.Contains(native, " ") {
		return ""
	}
	for _, rule := range child.AllRules(spec) {
		server, _, _ := strings.Cut(strings.TrimPrefix(rule.Tool, mcpPrefix), "__")
		if tool, ok := strings.CutPrefix(rest, server+m.separator); ok && strings.HasPrefix(rule.Tool, mcpPrefix) {
			return mcpPrefix + server + "__" + tool
		}
	}
	if server, tool, ok := strings.Cut(rest, m.separator); ok {
		return mcpPrefix + server + "__" + tool
	}
	return ""
}

// isContact reports whether the call goes to muster's own server, which records it.
func (c *call) isContact() bool { return c.name == contactTool }

// isForeign reports whether the agent lacks the tool, which its CLI could not be kept from offering.
func (c *call) isForeign(role artifacts.Role) bool { return !agents.HasTool(role, c.name) }

func (c *call) merge(u update) {
	c.title, c.status = cmp.Or(u.Title, c.title), cmp.Or(u.Status, c.status)
	if len(u.RawInput) > len("{}") && string(u.RawInput) != "null" {
		c.input = u.RawInput
		// opencode turns a call that it cannot make, such as of a tool that the agent lacks, into one with these.
		if args := toolargs.Parse(c.input); len(args) == 2 && args["tool"] != nil && args["error"] != nil && !c.announced {
			c.name = invalidTool
		}
	}
	var texts []string
	var changes []toolContent
	for _, content := range child.Decode[[]toolContent](u.Content) {
		if content.Type == "diff" {
			changes = append(changes, content)
			c.addPath(content.Path)
		} else if content.Content.Text != "" {
			texts = append(texts, content.Content.Text)
		}
	}
	// The first word of a change has the whole file, where any has.
	if c.changes == nil {
		c.changes = changes
	}
	// What comes before a call runs describes it, and is no output.
	if texts != nil && u.SessionUpdate == "tool_call_update" || u.Status == completed && u.Content != nil {
		c.output = strings.Join(texts, "\n")
	}
	for _, location := range u.Locations {
		c.addPath(location.Path)
	}
}

// mergeRequest takes from a request what the updates have not told. It may be about one aspect of the call,
// such as the folder that it leaves, with an input and a title to match.
func (c *call) mergeRequest(u update) {
	if c.input != nil {
		u.RawInput = nil
	}
	if u.Kind == "other" {
		u.Locations = nil
	}
	u.Title, u.Status = cmp.Or(c.title, u.Title), ""
	c.merge(u)
}

func (c *call) addPath(path string) {
	if path != "" && !slices.Contains(c.paths, path) {
		c.paths = append(c.paths, path)
	}
}

// hasInput reports whether enough is known to show the call.
func (c *call) hasInput(f profile) bool {
	return c.status == inProgress || c.input != nil && !f.startsEarly
}

// subjects returns what the call acts on, for the rules: one thing, or each file of a patch.
func (c *call) subjects() []string {
	args := toolargs.Parse(c.input)
	path := cmp.Or(args.Text("file_path"), args.Text("filePath"), args.Text("path"), args.Text("notebook_path"))
	switch c.name {
	case agents.ToolBash:
		return []string{cmp.Or(args.Text("command"), strings.Join(child.Decode[[]string](args["command"]), " "), c.title)}
	case agents.ToolGrep, agents.ToolFind:
		return []string{cmp.Or(args.Text("pattern"), c.title)}
	case agents.ToolEdit, agents.ToolWrite:
		if path == "" || len(c.paths) > 1 {
			return c.pathsOr(c.title)
		}
		return []string{path}
	case agents.ToolRead, agents.ToolLs:
		return []string{cmp.Or(path, c.pathsOr(c.title)[0])}
	}
	subject := cmp.Or(path, args.Text("url"), args.Text("query"))
	if c.input == nil {
		subject = c.title
	}
	return []string{subject}
}

func (c *call) pathsOr(fallback string) []string {
	if len(c.paths) == 0 {
		return []string{fallback}
	}
	return slices.Clone(c.paths)
}

func (c *call) forLog(subject string) artifacts.ToolCall {
	args := c.input
	if args == nil && len(c.changes) == 1 {
		args = editArgs(c.changes[0])
	}
	return artifacts.ToolCall{ID: c.id, Name: c.name, Args: string(args), Subject: subject}
}

// editArgs stands in for an input that the agent does not give, so that a card can show the change.
func editArgs(change toolContent) json.RawMessage {
	before, after := strings.SplitAfter(change.OldText, "\n"), strings.SplitAfter(change.NewText, "\n")
	for len(before) > 1 && len(after) > 1 && before[0] == after[0] {
		before, after = before[1:], after[1:]
	}
	for len(before) > 1 && len(after) > 1 && before[len(before)-1] == after[len(after)-1] {
		before, after = before[:len(before)-1], after[:len(after)-1]
	}
	args := map[string]string{"path": change.Path, "oldText": strings.Join(before, ""), "newText": strings.Join(after, "")}
	if change.OldText == "" {
		args = map[string]string{"path": change.Path, "content": change.NewText}
	}
	data, _ := json.Marshal(args) // They are strings.
	return data
}

// result reads the last update of a call.
func (c *call) result(last update) artifacts.ToolResult {
	raw := child.Decode[toolOutput](last.RawOutput)
	status := cmp.Or(raw.ExitCode, raw.Metadata.Exit)
	for _, part := range raw.Contents {
		status = cmp.Or(status, part.ExitCode)
	}
	result := artifacts.ToolResult{
		Call: c.id, Failed: last.Status == failed || status != 0 || c.name == invalidTool, Note: child.ExitNote(status),
		Output: cmp.Or(c.output, raw.Content, raw.Output, raw.Message, child.Decode[string](last.RawOutput)),
	}
	if !result.Failed && (c.name == agents.ToolEdit || c.name == agents.ToolWrite) {
		result.Diff = c.diff(raw)
	}
	return result
}

func (c *call) diff(raw toolOutput) string {
	// Where a change holds only the text that was replaced, the output has a true diff.
	if _, hunks, ok := strings.Cut(cmp.Or(raw.Metadata.Diff, raw.DetailedContent), "\n@@ "); ok && len(c.paths) <= 1 {
		return "@@ " + hunks
	}
	if exists := raw.Metadata.Exists; exists != nil && !*exists {
		return child.WholeFile('+', toolargs.Parse(c.input).Text("content"))
	}
	var all strings.Builder
	for _, change := range c.changes {
		_, hunks, _ := strings.Cut(string(diff.Diff("a", []byte(change.OldText), "b", []byte(change.NewText))), "\n+++ b\n")
		all.WriteString(hunks)
	}
	return all.String()
}

package artifacts

import (
	"encoding/json"
	"time"
)

// Launch is all that was decided when a run was launched, and the first event of its log. It holds
// a copy of the agent, so a resume or a fork does not depend on files that may have changed.
type Launch struct {
	ID   string `json:"id"`
	Name string `json:"name,omitempty"`
	Task string `json:"task"`
	Cwd  string `json:"cwd"`
	// Images are paths of pictures that go with the task.
	Images []string `json:"images,omitempty"`

	Agent  Role   `json:"agent"`
	Driver string `json:"driver"`
	// Model is provider/id on the built-in driver. On a CLI it is that CLI's name, or empty.
	Model       string `json:"model,omitempty"`
	ModelReason string `json:"model_reason,omitempty"`
	Thinking    string `json:"thinking,omitempty"`
	// Pool holds the chosen model and then its fallbacks, each with its thinking level.
	Pool []Candidate `json:"pool,omitempty"`

	// Programs has the paths at which the launch found the run's CLI, or every CLI if the run launches children.
	// Interpreters has those of what they need to start, such as node. Both stand in for a PATH that lacks them.
	Programs     []string `json:"programs,omitempty"`
	Interpreters []string `json:"interpreters,omitempty"`

	// Permissions is the preset for this launch: "ask", "edits", "all" or none.
	Permissions string `json:"permissions,omitempty"`
	// Timeout bounds the time spent working. Zero is no bound.
	Timeout time.Duration `json:"timeout_ns,omitempty"`
	Budget  Budget        `json:"budget,omitzero"`
	// Schema is a JSON Schema that the answer must match.
	Schema    json.RawMessage `json:"schema,omitempty"`
	Workspace Workspace       `json:"workspace,omitzero"`
	Workflow  *Workflow       `json:"workflow,omitempty"`
	// Watchdog is set if a second model checks the work.
	Watchdog *Watchdog `json:"watchdog,omitempty"`
	// Sandbox is set if all that the run starts is confined.
	Sandbox *Sandbox `json:"sandbox,omitempty"`
	// Grid is set for a run in a grid of machines.
	Grid *Grid `json:"grid,omitempty"`
	// Unsupported lists the verbs that the driver cannot do. "now" stands for that mode of steer.
	Unsupported []string `json:"unsupported,omitempty"`

	// Try is set if the same task was given to other runs too.
	Try Try `json:"try,omitzero"`
	// ForkOf is the id of the run whose conversation this one started from.
	ForkOf string `json:"fork_of,omitempty"`
	// AdoptedFrom is the CLI's id of the person's conversation that this one, or its fork's source, is a copy of.
	AdoptedFrom string `json:"adopted_from,omitempty"`
	// Ancestors holds the ids of the runs above a child, from the top-level one down to its parent.
	Ancestors []string `json:"ancestors,omitempty"`
	// Key names a child among its parent's, and Lane is the lane that it is a stage of.
	Key  string `json:"key,omitempty"`
	Lane string `json:"lane,omitempty"`
	// Delegated marks a run that an agent launched, not a person, and all the runs below it.
	Delegated bool `json:"delegated,omitempty"`
	// DepthLeft is how many levels of children there may be below the run.
	DepthLeft int `json:"depth_left,omitempty"`

	// Mission is the name of the mission that the run is part of. Plans marks the run that splits its objective into tasks.
	Mission string `json:"mission,omitempty"`
	Plans   bool   `json:"plans,omitempty"`
	// Briefing follows the task in the agent's first message. Decided is how many of the mission's decisions it holds.
	Briefing string `json:"briefing,omitempty"`
	Decided  int    `json:"decided,omitempty"`
	// BuildsOn has the runs whose work its worktree started with, and the checkout lacked, each after those that it builds on.
	BuildsOn []string `json:"builds_on,omitempty"`
}

// WithBriefing returns the agent's first message, for this text of its task.
func (l Launch) WithBriefing(task string) string {
	if l.Briefing == "" {
		return task
	}
	return task + "\n\n---\n\n" + l.Briefing
}

// Candidate is a model of a pool.
type Candidate struct {
	Model    string `json:"model"`
	Thinking string `json:"thinking,omitempty"`
}

// Role is the part of an agent that a driver needs.
type Role struct {
	Name   string `json:"name"`
	Prompt string `json:"prompt,omitempty"`
	// ReplacePrompt puts Prompt in place of the driver's own system prompt, instead of after it.
	ReplacePrompt bool `json:"replace_prompt,omitempty"`
	// SkipProjectContext leaves out the project's AGENTS.md or CLAUDE.md.
	SkipProjectContext bool `json:"skip_project_context,omitempty"`
	// SkipSkills keeps the built-in agent from hearing of the user's skills.
	SkipSkills bool `json:"skip_skills,omitempty"`
	// SeesDiff gives the built-in agent the tool diff.
	SeesDiff bool `json:"sees_diff,omitempty"`
	// Tools has muster's names. Nil means all, and an empty list means none.
	Tools []string `json:"tools"`
	// Command is the program and arguments for the command driver.
	Command []string `json:"command,omitempty"`

	// OtherTools are tools that the agent's file lists and muster lacks, such as WebFetch, as the file
	// spells them. ExcludedTools are those that it takes away. A CLI may know them.
	OtherTools    []string `json:"other_tools,omitempty"`
	ExcludedTools []string `json:"excluded_tools,omitempty"`
	// MCP names the servers of mcp_servers whose tools the agent has, as SERVER or SERVER/TOOL.
	MCP []string `json:"mcp,omitempty"`
	// Permissions are sets of rules, each of which can only tighten the user's.
	Permissions [][]Rule `json:"permissions,omitempty"`
	// Nested lets the agent launch children. MaxDepth, unless 0, bounds their levels below it.
	Nested   bool `json:"nested,omitempty"`
	MaxDepth int  `json:"max_depth,omitempty"`
	// ToolTimeout cuts a tool call. Zero leaves it to the settings.
	ToolTimeout time.Duration `json:"tool_timeout_ns,omitempty"`
	ToolBudget  ToolBudget    `json:"tool_budget,omitzero"`
	// Output is a relative path to save the answer to. With OutputFileOnly, a parent is given the path alone.
	Output         string `json:"output,omitempty"`
	OutputFileOnly bool   `json:"output_file_only,omitempty"`
}

// Rule is an agent's permission rule. Action is "allow", "ask" or "deny".
type Rule struct {
	Tool    string `json:"tool"`
	Pattern string `json:"pattern"`
	Action  string `json:"action"`
}

// ToolBudget nudges an agent after Soft tool calls, and after Hard blocks tools so that it answers.
// A count of 0 is off.
type ToolBudget struct {
	Soft int `json:"soft,omitempty"`
	Hard int `json:"hard,omitempty"`
	// Block has muster's names of the tools to block. Nil means all.
	Block []string `json:"block,omitempty"`
}

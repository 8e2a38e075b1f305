package artifacts

import "time"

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

	// Permissions is the preset for this launch: "ask", "edits", "all" or none.
	Permissions string `json:"permissions,omitempty"`
	// Timeout bounds the time spent working. Zero is no bound.
	Timeout time.Duration `json:"timeout_ns,omitempty"`
	// Unsupported lists the verbs that the driver cannot do. "now" stands for that mode of steer.
	Unsupported []string `json:"unsupported,omitempty"`

	// ForkOf is the id of the run whose conversation this one started from.
	ForkOf string `json:"fork_of,omitempty"`
}

// Role is the part of an agent that a driver needs.
type Role struct {
	Name   string `json:"name"`
	Prompt string `json:"prompt,omitempty"`
	// ReplacePrompt puts Prompt in place of the driver's own system prompt, instead of after it.
	ReplacePrompt bool `json:"replace_prompt,omitempty"`
	// SkipProjectContext leaves out the project's AGENTS.md or CLAUDE.md.
	SkipProjectContext bool `json:"skip_project_context,omitempty"`
	// Tools has muster's names. Nil means all, and an empty list means none.
	Tools []string `json:"tools"`
	// Command is the program and arguments for the command driver.
	Command []string `json:"command,omitempty"`
}

// Package agents holds agent definitions, finds them, and declares what a driver is.
package agents

import "github.com/agent-muster/muster/artifacts"

// Definition is an agent: a role with its prompt, tools and model.
type Definition struct {
	Name        string
	Description string
	Aliases     []string
	// Driver, Model and Thinking are empty where the agent leaves them to the settings.
	Driver   string
	Model    string
	Thinking string
	// Tools has muster's names. Nil means all, and an empty list means none.
	Tools  []string
	Prompt string
	// Command is the program and arguments for the command driver.
	Command []string
	// Source is "bundled", "user" or "project". Path is empty for a bundled agent.
	Source string
	Path   string
}

// Role is what a run keeps of the agent.
func (d Definition) Role() artifacts.Role {
	return artifacts.Role{Name: d.Name, Prompt: d.Prompt, Tools: d.Tools, Command: d.Command}
}

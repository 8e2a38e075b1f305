// Package agents holds agent definitions, finds them, and declares what a driver is.
//
// # For muster's own use
//
// [Driver], [Abilities], [Spec], [Conversation], [Host], [Vitals], [Question], [Verdict], [Program],
// [Process], [Tool], [ProviderError] and [Failure] are the contract between the runner and the drivers.
// They stay, but another program cannot add a driver.
package agents

import (
	"fmt"
	"strings"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

// Where an agent comes from. The later wins.
const (
	SourceBundled = "bundled"
	SourceUser    = "user"
	SourceProject = "project"
)

// Definition is an agent: a role with its prompt, tools and model. The settings' overrides are applied.
type Definition struct {
	// Name is PACKAGE.NAME for an agent in a package, and NAME is then among its aliases.
	Name        string
	Description string
	Aliases     []string
	// Source is "bundled", "user" or "project". Path is empty for a bundled agent.
	Source string
	Path   string

	// Driver, Model and Thinking are empty where the agent leaves them to the settings.
	Driver   string
	Model    string
	Thinking string
	// ModelOverridden is set if Model is from agents.overrides, and not from the file.
	ModelOverridden bool
	FallbackModels  []string
	// Command is the program and arguments for the command driver.
	Command []string

	Prompt string
	Skills []Skill
	// DefaultReads are files that the agent is told to read first.
	DefaultReads []string
	// ForkContext has the agent, as a child, start from its parent's conversation unless told otherwise.
	ForkContext bool

	// Tools has muster's names. Nil means all but delegation, and an empty list means none.
	Tools []string
	// MaxDepth, ToolBudget and Output go to the Role, which describes them.
	MaxDepth   int
	ToolBudget artifacts.ToolBudget
	Output     string

	// Timeout, MaxTurns and MaxToolCalls are 0 where the agent leaves them to the settings.
	Timeout      time.Duration
	MaxTurns     int
	MaxToolCalls int

	// These can be read from the Role.
	replacePrompt, skipProjectContext bool
	skipSkills, seesDiff              bool
	otherTools, excludedTools, mcp    []string
	// sharedMCP has the entries of mcp whose server is in .mcp.json, which a CLI may read for itself.
	sharedMCP              []string
	permissions            []config.Rules
	nested, outputFileOnly bool
	toolTimeout            time.Duration

	// native is the driver of the CLI from whose folder the agent came, if it did.
	native string
	// hasNativeModel is set if the file was written for that CLI alone, and names a model.
	hasNativeModel bool
	// listedTools has the entries of the list of tools, if the agent has no others.
	listedTools []string
	notes       []string
}

// ModelOwner returns the CLI for which the agent's file named its model, or "" if the name is meant for any driver.
func (d Definition) ModelOwner() string {
	if !d.hasNativeModel || d.ModelOverridden {
		return ""
	}
	return d.native
}

// DriverUnder returns the driver that the agent runs on unless its launch names one: its own, or the
// settings', or the installed CLI from whose folder it came. It returns "" if none of them says.
func (d Definition) DriverUnder(settings *config.Settings, env config.Env) string {
	switch {
	case d.Driver != "":
		return d.Driver
	case settings.Driver != "" || d.native == "":
		return settings.Driver
	}
	if _, err := env.LookPath(config.DriverNamed(d.native).Program); err != nil {
		return ""
	}
	return d.native
}

// Notes tells what of the agent's file has no effect on a driver. Show them at launch.
func (d Definition) Notes(driver string) []string {
	var notes []string
	can := config.DriverNamed(driver)
	if lacking := d.lackingOn(driver); len(lacking) > 0 {
		notes = append(notes, fmt.Sprintf("agent %s lists tools that muster lacks: %s", d.Name, strings.Join(lacking, ", ")))
	}
	if d.nested && !can.LaunchesChildren {
		notes = append(notes, fmt.Sprintf("agent %s cannot launch children on %s; only the builtin driver can", d.Name, driver))
	}
	if unserved := d.unservedOn(driver); len(unserved) > 0 {
		notes = append(notes, fmt.Sprintf("agent %s goes without %s, since mcp_servers are for the builtin driver", d.Name, strings.Join(unserved, ", ")))
	}
	return append(notes, d.notes...)
}

// Role is what a run keeps of the agent. Its prompt tells of the skills and the default reads, so
// they hold on every driver.
func (d Definition) Role() artifacts.Role {
	role := artifacts.Role{
		Name:               d.Name,
		Prompt:             d.fullPrompt(),
		ReplacePrompt:      d.replacePrompt,
		SkipProjectContext: d.skipProjectContext,
		SkipSkills:         d.skipSkills,
		SeesDiff:           d.seesDiff,
		Tools:              d.Tools,
		Command:            d.Command,
		OtherTools:         d.otherTools,
		ExcludedTools:      d.excludedTools,
		MCP:                d.mcp,
		Nested:             d.nested,
		MaxDepth:           d.MaxDepth,
		ToolTimeout:        d.toolTimeout,
		ToolBudget:         d.ToolBudget,
		Output:             d.Output,
		OutputFileOnly:     d.outputFileOnly,
	}
	for _, rules := range d.permissions {
		var kept []artifacts.Rule
		for _, rule := range rules {
			kept = append(kept, artifacts.Rule{Tool: rule.Tool, Pattern: rule.Pattern, Action: string(rule.Action)})
		}
		role.Permissions = append(role.Permissions, kept)
	}
	return role
}

func (d Definition) fullPrompt() string {
	var prompt strings.Builder
	prompt.WriteString(d.Prompt)
	if len(d.DefaultReads) > 0 {
		prompt.WriteString("\n\nBefore you start, read those of these files that exist: " + strings.Join(d.DefaultReads, ", "))
	}
	for _, skill := range d.Skills {
		fmt.Fprintf(&prompt, "\n\n# Skill: %s\n\nThe files that this skill names are in %s.\n\n%s", skill.Name, skill.Dir, skill.Text)
	}
	return strings.TrimSpace(prompt.String())
}

package codex

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/child"
)

// compactCommand is the one of Codex's own slash commands that a run has. The others belong to its screen, but
// for /review, whose commands and tokens Codex keeps from us.
const compactCommand = "compact"

type skill struct {
	Name, Description, Path, Scope string
	Enabled                        bool
}

// skillsIn reads the answer to skills/list. A project's own count only once it is trusted.
func skillsIn(listed result, spec agents.Spec) []skill {
	var skills []skill
	for _, folder := range listed.Data {
		skills = append(skills, folder.Skills...)
	}
	return slices.DeleteFunc(skills, func(skill skill) bool {
		return !skill.Enabled || skill.Scope == "repo" && !spec.Settings.Project.Trusted || skill.Name == compactCommand
	})
}

// commandsOf has none that steers, since Codex reads a skill only at the start of a turn.
func commandsOf(skills []skill) []child.Command {
	var commands []child.Command
	for _, skill := range skills {
		commands = append(commands, child.Command{SlashCommand: agents.SlashCommand{Name: skill.Name, Description: skill.Description}})
	}
	return append(commands, child.Command{SlashCommand: agents.SlashCommand{Name: compactCommand, Description: "Replace the conversation so far with a summary"}})
}

func skillsRequest(spec agents.Spec) map[string][]string {
	return map[string][]string{"cwds": {spec.Launch.Cwd}}
}

// inputOf gives a batch's text as Codex takes it. It names a skill with a $.
func inputOf(batch child.Batch, skills []skill) []input {
	for _, skill := range skills {
		if batch.Command != nil && batch.Command.Name == skill.Name {
			return []input{{Type: "text", Text: "$" + batch.Text[1:]}, {Type: "skill", Name: skill.Name, Path: skill.Path}}
		}
	}
	return []input{{Type: "text", Text: batch.Text}}
}

func listing(_ context.Context, spec agents.Spec) child.Listing {
	const id = `"skills"`
	list, _ := json.Marshal(outgoing{ID: json.RawMessage(id), Method: "skills/list", Params: skillsRequest(spec)}) // strings always encode
	return child.Listing{
		Args:     []string{"app-server"},
		Requests: []string{`{"id":1,"method":"initialize","params":` + hello + `}`, `{"method":"initialized"}`, string(list)},
		Read: func(line []byte) ([]child.Command, bool) {
			message := child.Decode[incoming](line)
			return commandsOf(skillsIn(message.Result, spec)), string(message.ID) == id
		},
	}
}

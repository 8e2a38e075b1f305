package steps

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config/document"
)

// The endings of the names of pi-crew's files.
const (
	TeamSuffix     = ".team.md"
	WorkflowSuffix = ".workflow.md"
)

// Team says who plays the roles of a workflow.
type Team struct {
	Name, Description string
	DefaultWorkflow   string
	// Worktrees gives each step that writes a worktree.
	Worktrees bool
	// Concurrency, unless 0, is how many steps work at once.
	Concurrency int
	Roles       []artifacts.TeamRole
	Warnings    []string
}

// NameOf is the name that a file's own name gives to what it holds.
func NameOf(path string) string {
	name := filepath.Base(path)
	name = strings.TrimSuffix(name, filepath.Ext(name))
	for _, kind := range []string{".team", ".workflow", ".chain"} {
		name = strings.TrimSuffix(name, kind)
	}
	return name
}

// ParseTeam reads the text of a team file.
func ParseTeam(path, text string) (Team, error) {
	f, err := split(path, text)
	if err != nil {
		return Team{}, err
	}
	team := Team{Name: NameOf(path)}
	for _, at := range f.front {
		if err := team.set(f, at); err != nil {
			return Team{}, err
		}
	}
	var code fence
	for _, l := range f.body {
		if code.covers(l.text) {
			continue
		}
		role, ok, err := parseRole(f, l)
		switch {
		case err != nil:
			return Team{}, err
		case !ok:
		case slices.ContainsFunc(team.Roles, func(other artifacts.TeamRole) bool { return other.Name == role.Name }):
			return Team{}, document.At(path, l.number, "the role %q is there twice; remove or rename one", role.Name)
		case len(team.Roles) == maxSteps:
			return Team{}, document.At(path, l.number, "there are more roles than the limit of %d", maxSteps)
		default:
			team.Roles = append(team.Roles, role)
		}
	}
	if len(team.Roles) == 0 {
		return Team{}, document.At(path, 0, "the team has no role; add a line such as `- executor: agent=worker`")
	}
	team.Warnings = f.warnings
	return team, nil
}

func (t *Team) set(f *file, at field) (err error) {
	known := []string{"name", "description", "defaultWorkflow", "workspaceMode", "maxConcurrency"}
	switch at.among(known) {
	case "name":
		t.Name = cmp.Or(at.word(), t.Name)
	case "description":
		t.Description = at.value
	case "defaultWorkflow":
		t.DefaultWorkflow = at.word()
	case "workspaceMode":
		mode := strings.ToLower(at.word())
		if t.Worktrees = mode == "worktree"; !t.Worktrees && mode != "single" {
			return document.At(f.path, at.line, "%s must be single or worktree, not %q", at.key, at.value)
		}
	case "maxConcurrency":
		t.Concurrency, err = f.count(at)
	default:
		f.unknown(at, known)
	}
	return err
}

// parseRole reports false for a line of prose.
func parseRole(f *file, l line) (role artifacts.TeamRole, ok bool, err error) {
	text := strings.Join(strings.Fields(l.text), " ")
	bullet, rest, _ := strings.Cut(text, " ")
	name, rest, _ := strings.Cut(rest, ":")
	name = strings.Trim(name, " *`")
	if !slices.Contains([]string{"-", "*", "+", "•", "–"}, bullet) || name == "" || strings.Contains(name, " ") {
		if strings.Contains(text, "agent=") {
			return role, false, document.At(f.path, l.number, "cannot read this role; write it as `- ROLE: agent=NAME`, with no space in ROLE")
		}
		return role, false, nil
	}
	role = artifacts.TeamRole{Name: name, Agent: name}
	known := []string{"agent", "model", "fallbackModels", "thinking", "skills", "maxConcurrency"}
	for word := range strings.FieldsSeq(strings.NewReplacer(" = ", "=", ", ", ",").Replace(strings.TrimLeft(rest, "*"))) {
		key, value, isOption := strings.Cut(word, "=")
		if !isOption || !isWord(key) {
			continue // It is part of the description.
		}
		switch at := (field{l.number, key, unquote(value)}); at.among(known) {
		case "agent":
			role.Agent = cmp.Or(at.value, name)
		case "model":
			role.Model = at.value
		case "fallbackModels":
			role.Fallbacks = at.list()
		case "thinking":
			role.Thinking = at.value
		case "skills":
			role.Skills = at.listOrNone()
		case "maxConcurrency":
			if role.Concurrency, err = f.count(at); err != nil {
				return role, false, err
			}
		default:
			f.unknown(at, known)
		}
	}
	if max(len(role.Fallbacks), len(role.Skills)) > maxSteps {
		return role, false, document.At(f.path, l.number, "the role %q has a list of more items than the limit of %d", name, maxSteps)
	}
	return role, true, nil
}

package workflow

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/config/document"
	"github.com/agent-muster/muster/config/suggest"
	"github.com/agent-muster/muster/runtime/internal/workflow/steps"
)

//go:embed bundled/*.js
var bundled embed.FS

// maxFiles bounds the files that are read from one folder.
const maxFiles = 2000

// Kind is what an entry holds. Its plural is the name of their folder.
type Kind string

// The kinds of entry.
const (
	KindWorkflow Kind = "workflow"
	KindTeam     Kind = "team"
)

// Entry is a workflow or a team. It has a Script, a Plan or a Team.
type Entry struct {
	Name, Description string
	// Source is that of an agent. Path is empty for a bundled entry.
	Source, Path string
	Script       string
	Plan         *steps.Plan
	Team         *steps.Team
	// NeedsGoal is set if the workflow is known to mean nothing without one.
	NeedsGoal bool
	// Err says why its file cannot be used.
	Err error
}

// Catalogue is the workflows or the teams that can be named in a project.
type Catalogue struct {
	kind    Kind
	entries map[string]Entry
	// waiting has the files of a project that is not trusted.
	waiting []string
	// Warnings tells of the files that were passed over.
	Warnings []string
}

// Discover finds the bundled entries of a kind, then the user's, then the project's if that is trusted.
// Of two with one name, the later wins.
func Discover(kind Kind, paths config.Paths, project config.Project) *Catalogue {
	c := &Catalogue{kind: kind, entries: map[string]Entry{}}
	if kind == KindWorkflow {
		for _, name := range []string{"implement", "parallel", "review"} {
			c.entries[name] = bundledEntry(name)
		}
	}
	for _, path := range slices.Concat(c.chains(paths.Pi), c.files(paths.Pi), c.files(paths.Config)) {
		c.add(agents.SourceUser, path)
	}
	for _, path := range c.projectFiles(paths, project.Root) {
		if project.Trusted || project.Sent {
			c.add(agents.SourceProject, path)
		} else {
			c.waiting = append(c.waiting, path)
		}
	}
	if len(c.waiting) > 0 {
		c.Warnings = append(c.Warnings, fmt.Sprintf("this project's %ss are waiting (%d, such as %s): read them, then run `muster trust`", kind, len(c.waiting), c.waiting[0]))
	}
	return c
}

func (c *Catalogue) projectFiles(paths config.Paths, root string) []string {
	if root == "" {
		return nil
	}
	files := c.chains(filepath.Join(root, ".pi"))
	for _, name := range []string{".crew", ".muster"} {
		if parent := filepath.Join(root, name); !config.SameFile(parent, paths.Config) {
			files = append(files, c.files(parent)...)
		}
	}
	return files
}

func (c *Catalogue) chains(piDir string) []string {
	if c.kind != KindWorkflow {
		return nil
	}
	files, warnings := ChainFiles(piDir)
	c.Warnings = append(c.Warnings, warnings...)
	return files
}

func bundledEntry(name string) Entry {
	text, _ := bundled.ReadFile("bundled/" + name + ".js") // Both are embedded.
	if name != "parallel" {
		loop, _ := bundled.ReadFile("bundled/loop.js")
		text = append(text, loop...)
	}
	return Entry{Name: name, Description: firstComment(string(text)), Source: agents.SourceBundled, Script: string(text), NeedsGoal: name == "implement"}
}

func firstComment(script string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(script), "\n")
	if comment, ok := strings.CutPrefix(line, "//"); ok {
		return strings.TrimSpace(comment)
	}
	return ""
}

func (c *Catalogue) files(parent string) []string {
	if parent == "" {
		return nil
	}
	folder := filepath.Join(parent, string(c.kind)+"s")
	listed, err := os.ReadDir(folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		c.Warnings = append(c.Warnings, fmt.Sprintf("a folder of %ss is skipped: %v", c.kind, err))
	}
	var files []string
	for _, file := range listed {
		if name := file.Name(); name[0] != '.' && !file.IsDir() && c.kind.fits(name) {
			files = append(files, filepath.Join(folder, name))
		}
	}
	if len(files) > maxFiles {
		c.Warnings = append(c.Warnings, fmt.Sprintf("%s holds more than the limit of %d files; the rest are skipped", folder, maxFiles))
	}
	return files[:min(len(files), maxFiles)]
}

func (k Kind) fits(name string) bool {
	name = strings.ToLower(name)
	if k == KindTeam {
		return strings.HasSuffix(name, steps.TeamSuffix)
	}
	return strings.HasSuffix(name, steps.WorkflowSuffix) || steps.IsChainFile(name) || strings.HasSuffix(name, ".js") || strings.HasSuffix(name, ".mjs")
}

func (c *Catalogue) add(source, path string) {
	entry := Read(c.kind, path)
	entry.Source = source
	if earlier := c.entries[entry.Name]; filepath.Dir(earlier.Path) == filepath.Dir(path) {
		c.Warnings = append(c.Warnings, fmt.Sprintf("%s is hidden by %s, which is also named %q; rename one", earlier.Path, path, entry.Name))
	}
	c.entries[entry.Name] = entry
	if entry.Err != nil {
		c.Warnings = append(c.Warnings, entry.Err.Error())
	}
}

// Read reads a file, which needs no trust. A workflow is a chain or a team's if it is Markdown, and otherwise a script.
func Read(kind Kind, path string) Entry {
	entry := Entry{Name: steps.NameOf(path), Path: path}
	text, err := document.Read(path)
	switch {
	case err != nil:
	case kind == KindTeam:
		var team steps.Team
		team, err = steps.ParseTeam(path, text)
		entry.Team, entry.Name, entry.Description = &team, cmp.Or(team.Name, entry.Name), team.Description
	case steps.IsChainFile(path):
		var plan steps.Plan
		plan, err = steps.ParseChainFile(path, text)
		entry.Plan, entry.Name, entry.Description = &plan, cmp.Or(plan.Name, entry.Name), plan.Description
		entry.NeedsGoal = slices.ContainsFunc(plan.Steps, func(step steps.Step) bool { return strings.Contains(step.Task, "{task}") })
	case strings.EqualFold(filepath.Ext(path), ".md"):
		var plan steps.Plan
		plan, err = steps.ParseWorkflow(path, text)
		entry.Plan, entry.Name, entry.Description = &plan, cmp.Or(plan.Name, entry.Name), plan.Description
		entry.NeedsGoal = slices.ContainsFunc(plan.Steps, func(step steps.Step) bool { return strings.Contains(step.Task, "{goal}") })
	default:
		entry.Script, entry.Description = text, firstComment(text)
	}
	entry.Err = err
	return entry
}

// Has reports whether there is an entry of this name, even a broken one.
func (c *Catalogue) Has(name string) bool {
	_, ok := c.entries[name]
	return ok
}

// Find returns the entry of a name.
func (c *Catalogue) Find(name string) (Entry, error) {
	if entry, ok := c.entries[name]; ok {
		return entry, entry.Err
	} else if path := c.Waiting(name); path != "" {
		return Entry{}, fmt.Errorf("%s %q is waiting: read %s, then run `muster trust` to load this project's files", c.kind, name, path)
	}
	hint := "; there is none yet, so give the path of a file"
	if names := c.Names(); len(names) > 0 {
		hint = cmp.Or(suggest.Hint(name, names), fmt.Sprintf("; give the path of a file, or one of %.300s", strings.Join(names, ", ")))
	}
	return Entry{}, fmt.Errorf("unknown %s %q%s", c.kind, name, hint)
}

// Waiting returns the file that would be the entry of this name if its project were trusted, or "".
func (c *Catalogue) Waiting(name string) string {
	if at := slices.IndexFunc(c.waiting, func(path string) bool { return steps.NameOf(path) == name }); at >= 0 {
		return c.waiting[at]
	}
	return ""
}

// Names lists the entries, in order.
func (c *Catalogue) Names() []string { return slices.Sorted(maps.Keys(c.entries)) }

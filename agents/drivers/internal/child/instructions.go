package child

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/files"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

// Instructions says where a CLI finds a project's instructions, in each folder from the project's root to the run's.
type Instructions struct {
	// Of the files in Names the first that exists is read, and then all those in Also.
	Names, Also []string
	// Folder, if it is set, holds more of them, at any depth.
	Folder string
	// Nested is set if the CLI also reads those of any other folder in which it opens a file.
	Nested bool
	// Always is set if the CLI cannot be kept from reading them.
	Always bool
}

// Read gathers the instructions within muster's own bounds. It returns them as the end of a prompt, with
// a warning for each file that is left out.
func (in Instructions) Read(spec agents.Spec) (prompt string, warnings []string) {
	guide := files.Guide{View: spec.Files(), Trusted: spec.Settings.Project.Trusted, Home: spec.Env.Get("HOME")}
	root, dirs := files.ProjectFolders(spec.Launch.Cwd)
	for _, dir := range dirs {
		for _, name := range in.Names {
			if guide.Add(filepath.Join(dir, name), root) {
				break
			}
		}
		for _, name := range in.Also {
			guide.Add(filepath.Join(dir, name), root)
		}
	}
	var text strings.Builder
	for _, file := range guide.Files {
		text.WriteString("\n\n# The project's " + strings.TrimPrefix(file.Path, root+"/") + "\n\n" + file.Text)
	}
	for _, err := range guide.LeftOut {
		warnings = append(warnings, "the project's instructions are left out: "+err.Error())
	}
	return text.String(), warnings
}

// confine keeps a CLI from following a link out of a project that is not trusted. Where there is such a
// link, the CLI reads no instructions, and muster passes on those that are the project's own.
func (in Instructions) confine(ctx context.Context, spec agents.Spec, host agents.Host) (agents.Spec, error) {
	role := &spec.Launch.Agent
	if in.Always {
		return spec, in.refusal(ctx, spec)
	}
	if role.SkipProjectContext || spec.Settings.Project.Trusted {
		return spec, nil
	}
	link := in.findLinkOut(ctx, spec)
	if link == "" {
		return spec, nil
	}
	prompt, _ := in.Read(spec) // The notice below gives the cause.
	role.ReplacePrompt = role.ReplacePrompt && role.Prompt != ""
	role.Prompt, role.SkipProjectContext = strings.TrimSpace(role.Prompt+prompt), true
	return spec, host.Record(artifacts.Event{Notice: &artifacts.Notice{
		Kind: artifacts.NoticeWarning,
		Text: link + " leads out of the project, so " + spec.Launch.Driver + " gets only the instructions that are inside it; to follow it, run `muster trust`",
	}})
}

// refusal says why a CLI that always reads the instructions may not start in this project.
func (in Instructions) refusal(ctx context.Context, spec agents.Spec) error {
	if !in.Always || spec.Settings.Project.Trusted || spec.Launch.Sandbox != nil {
		return nil
	}
	if link := in.findLinkOut(ctx, spec); link != "" {
		return fmt.Errorf("%s leads out of the project, and %s cannot be kept from reading it; to follow it, run `muster trust`", link, spec.Launch.Driver)
	}
	return nil
}

func (in Instructions) findLinkOut(ctx context.Context, spec agents.Spec) string {
	root, dirs := RepositoryFolders(spec)
	var paths []string
	for _, dir := range dirs {
		for _, name := range slices.Concat(in.Names, in.Also) {
			paths = append(paths, filepath.Join(dir, name))
		}
		if in.Folder != "" && !config.SameFile(dir, spec.Env.Get("HOME")) {
			_ = filepath.WalkDir(filepath.Join(dir, in.Folder), func(path string, _ fs.DirEntry, _ error) error { // It has no errors.
				paths = append(paths, path)
				return nil
			})
		}
	}
	if in.Nested && isRepository(root) {
		paths = append(paths, in.tracked(ctx, spec.Env, root)...)
	}
	for _, path := range paths {
		if files.LeadsOut(root, path) {
			return path
		}
	}
	return ""
}

// tracked lists the instructions in all of a repository. A clone brings no others, and git knows them without a walk.
func (in Instructions) tracked(ctx context.Context, env config.Env, root string) []string {
	patterns := []string{"*/" + in.Folder + "*", "*/" + filepath.Dir(in.Folder)}
	for _, name := range slices.Concat(in.Names, in.Also) {
		patterns = append(patterns, "*/"+name)
	}
	return trackedFiles(ctx, env, root, patterns)
}

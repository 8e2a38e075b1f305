package child

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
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
	root, dirs := projectFolders(spec.Launch.Cwd)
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

// projectFolders returns the project's root, and the folders from there to cwd.
func projectFolders(cwd string) (root string, dirs []string) {
	root, dirs = config.ProjectRoot(cwd), []string{cwd}
	for dir := cwd; dir != root && dir != filepath.Dir(dir); {
		dir = filepath.Dir(dir)
		dirs = append(dirs, dir)
	}
	slices.Reverse(dirs)
	return root, dirs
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

// RepositoryFolders returns the folders in which a CLI looks for a project's files: the top one, and all from there to the run's.
func RepositoryFolders(spec agents.Spec) (root string, dirs []string) {
	root, dirs = projectFolders(spec.Launch.Cwd)
	// A project's root may be a .muster folder's, below that of its repository, from which the CLIs read.
	for outer := root; !isRepository(outer) && outer != filepath.Dir(outer); {
		outer = filepath.Dir(outer)
		if isRepository(outer) && !config.SameFile(outer, spec.Env.Get("HOME")) {
			for root != outer {
				root = filepath.Dir(root)
				dirs = append(dirs, root)
			}
		}
	}
	return root, dirs
}

// FindInProject returns a file or folder with one of these names, from the repository's root down to the
// run's folder, or else one that git tracks further down. It is empty if there is none.
func FindInProject(ctx context.Context, spec agents.Spec, names ...string) string {
	root, dirs := RepositoryFolders(spec)
	var patterns []string
	for _, name := range names {
		for _, dir := range dirs {
			path := filepath.Join(dir, name)
			if _, err := os.Lstat(path); err == nil && !config.SameFile(dir, spec.Env.Get("HOME")) {
				return path
			}
		}
		patterns = append(patterns, "*/"+name, "*/"+name+"/*", "*/"+filepath.Dir(name))
	}
	// git must not run outside in a sandbox's folder, and whatever is further down runs inside.
	if !isRepository(root) || config.SameFile(root, spec.Env.Get("HOME")) || spec.Launch.Sandbox != nil {
		return ""
	}
	if paths := trackedFiles(ctx, spec.Env, root, patterns); len(paths) > 0 {
		return paths[0]
	}
	return ""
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

func isRepository(dir string) bool {
	git := filepath.Join(dir, ".git")
	return config.SameFile(git, git)
}

// tracked lists the instructions in all of a repository. A clone brings no others, and git knows them without a walk.
func (in Instructions) tracked(ctx context.Context, env config.Env, root string) []string {
	patterns := []string{"*/" + in.Folder + "*", "*/" + filepath.Dir(in.Folder)}
	for _, name := range slices.Concat(in.Names, in.Also) {
		patterns = append(patterns, "*/"+name)
	}
	return trackedFiles(ctx, env, root, patterns)
}

func trackedFiles(ctx context.Context, env config.Env, root string, patterns []string) []string {
	program, err := env.LookPath("git")
	if err != nil {
		return nil
	}
	args := append([]string{"-c", "core.fsmonitor=false", "ls-files", "-z", "--"}, patterns...)
	command := exec.CommandContext(ctx, program, args...)
	command.Dir, command.Env = root, env
	output, _ := command.Output() // Where git cannot read the repository, it has not cloned it.
	var paths []string
	for name := range strings.FieldsFuncSeq(string(output), func(r rune) bool { return r == 0 }) {
		paths = append(paths, filepath.Join(root, name))
	}
	return paths
}

// UnsetKeys is a shell command that takes the providers' keys from the commands after it. The CLI itself
// keeps them, since its model, its hooks or its servers may need any.
func (s *Session) UnsetKeys() string {
	return "unset " + strings.Join(s.HiddenKeys(), " ")
}

// HiddenKeys names the variables that the agent's commands must not see.
func (s *Session) HiddenKeys() []string {
	names := s.Spec.Settings.KeyVars()
	for _, name := range config.DriverNamed(s.Spec.Launch.Driver).OwnKeys {
		if !slices.Contains(s.Spec.Settings.PassEnv, name) {
			names = append(names, name)
		}
	}
	return names
}

package permission

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

// Scope names the calls that an "always" reply to this one covers: those with the same scope. It is
// also the wording for a person, as in "always allow " + Scope(call). Some examples:
//
//	`git push` commands
//	`go test`, `tail` commands
//	`> notes.txt`, `echo` commands
//	write in /etc/
//	write of .git/config
//	this exact command (9f86d081884c7d65)
func Scope(call artifacts.ToolCall) string {
	tool := config.ToolName(call.Name)
	switch {
	case tool == "bash":
		return lineScope(commandLine(call))
	case takesPath(tool):
		path := pathOf(call, tool)
		return pathScope(tool, path, namesCommandFile(path))
	}
	return call.Name + " calls"
}

// Scope is Scope for a call of this policy's run. A path counts as where its links lead, and from the run's
// folder if it is inside. So a link cannot stretch an "always", which holds alike in every worktree.
func (p Policy) Scope(call artifacts.ToolCall) string {
	tool := config.ToolName(call.Name)
	if !takesPath(tool) {
		return Scope(call)
	}
	target := p.locate(pathOf(call, tool))
	isCommandFile := changesFile(tool) && p.isCommandFile(target)
	var scopes []string
	for _, path := range target.files[1:] {
		if inside, ok := within(resolve(p.cwd), path); ok {
			path = inside
		}
		scopes = append(scopes, pathScope(tool, path, isCommandFile))
	}
	return strings.Join(slices.Compact(scopes), " and ")
}

func pathScope(tool, path string, isCommandFile bool) string {
	switch {
	case tool == "grep" || tool == "find" || tool == "ls":
		return tool + " in " + folderName(filepath.Clean(path))
	case changesFile(tool) && isCommandFile:
		return tool + " of " + filepath.Clean(path)
	}
	return tool + " in " + folderName(filepath.Dir(path))
}

func folderName(dir string) string {
	if dir == "." {
		return "the run's folder"
	}
	return strings.TrimSuffix(dir, "/") + "/"
}

func lineScope(line string) string {
	var kinds []string
	for _, c := range split(line) {
		kind := c.kind()
		if kind == "" {
			kinds = nil
			break
		}
		kinds = append(kinds, "`"+kind+"`")
	}
	if len(kinds) == 0 {
		return fmt.Sprintf("this exact command (%.8x)", sha256.Sum256([]byte(line)))
	}
	slices.Sort(kinds)
	return strings.Join(slices.Compact(kinds), ", ") + " commands"
}

// kind is the program, with its subcommand if it has those, or the file that a redirection writes. It is ""
// where that would say too little about what runs.
func (c command) kind() string {
	if len(c.words) == 0 || len(c.assigns) > 0 || len(c.hiddenEffects()) > 0 {
		return ""
	}
	kind := c.words[:1]
	switch program := filepath.Base(c.words[0]); {
	case isWrapper(program) || isShell(program) || changesShell(program):
		return ""
	case program == ">":
		kind = c.words
	case len(c.words) > 1 && takesSubcommand(program):
		kind = c.words[:2]
		if strings.HasPrefix(kind[1], "-") || program == "git" && kind[1] == "config" {
			return ""
		}
	case actsOnPaths(program) && (len(c.words) == 1 || slices.ContainsFunc(c.words[1:], leavesFolder)):
		if program != "cd" || len(c.words) != 2 {
			return ""
		}
		kind = c.words // Many a line begins with the same cd.
	}
	if strings.ContainsAny(strings.Join(kind, ""), unknown+"`\n") || strings.Contains(kind[0], " ") {
		return ""
	}
	return strings.Join(kind, " ")
}

// changesShell reports whether a program runs text as commands, or changes what later ones mean.
func changesShell(program string) bool {
	return slices.Contains([]string{"eval", "trap", "alias", "export", "declare", "typeset", "local", "readonly"}, program)
}

// actsOnPaths reports whether a program changes the files that its arguments name, or moves to such a folder.
func actsOnPaths(program string) bool {
	return slices.Contains([]string{
		"cd", "pushd", "tee", "cp", "mv", "rm", "rmdir", "unlink", "ln", "touch", "mkdir", "chmod", "chown", "install", "truncate",
		"dd", "rsync", "tar", "unzip", "patch", "shred",
	}, program)
}

// leavesFolder reports whether an argument may name a command file, or one that is not below the current folder.
func leavesFolder(arg string) bool {
	// What follows an = is a path too, as in of=FILE.
	return slices.ContainsFunc(strings.SplitN(arg, "=", 2), isFarPath)
}

func isFarPath(arg string) bool {
	if strings.HasPrefix(arg, "-") {
		return arg == "-" || strings.ContainsAny(arg, "/~"+unknown) || strings.HasSuffix(arg, "..")
	}
	return !filepath.IsLocal(arg) || strings.HasPrefix(arg, "~") || strings.Contains(arg, unknown) || namesCommandFile(arg)
}

// takesSubcommand also holds for interpreters, whose first argument is the script.
func takesSubcommand(program string) bool {
	return slices.Contains([]string{
		"git", "gh", "go", "cargo", "npm", "npx", "pnpm", "yarn", "bun", "deno", "pip", "pip3", "uv", "poetry", "make", "just",
		"docker", "podman", "kubectl", "helm", "terraform", "aws", "gcloud", "az", "brew", "apt", "apt-get", "systemctl",
		"dotnet", "mvn", "gradle", "bundle", "python", "python3", "node", "ruby", "perl", "php", "ssh", "muster", "source", ".",
	}, program)
}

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
//	write in /etc/
//	this exact command (9f86d081884c7d65)
func Scope(call artifacts.ToolCall) string {
	tool := config.ToolName(call.Name)
	switch {
	case tool == "bash":
		return lineScope(commandLine(call))
	case tool == "grep" || tool == "find" || tool == "ls":
		return tool + " in " + folderName(filepath.Clean(pathOf(call, tool)))
	case takesPath(tool):
		return tool + " in " + folderName(filepath.Dir(pathOf(call, tool)))
	}
	return call.Name + " calls"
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

// kind is the program, with its subcommand if it has those. It is "" where that would say too little
// about what runs.
func (c command) kind() string {
	if len(c.words) == 0 || len(c.assigns) > 0 {
		return ""
	}
	kind := c.words[:1]
	switch program := filepath.Base(c.words[0]); {
	case isWrapper(program) || isShell(program) || program == "eval":
		return ""
	case len(c.words) > 1 && takesSubcommand(program):
		if kind = c.words[:2]; strings.HasPrefix(kind[1], "-") {
			return ""
		}
	}
	if strings.ContainsAny(strings.Join(kind, ""), unknown+"` \n") {
		return ""
	}
	return strings.Join(kind, " ")
}

// takesSubcommand also holds for interpreters, whose first argument is the script.
func takesSubcommand(program string) bool {
	return slices.Contains([]string{
		"git", "gh", "go", "cargo", "npm", "npx", "pnpm", "yarn", "bun", "deno", "pip", "pip3", "uv", "poetry", "make", "just",
		"docker", "podman", "kubectl", "helm", "terraform", "aws", "gcloud", "az", "brew", "apt", "apt-get", "systemctl",
		"dotnet", "mvn", "gradle", "bundle", "python", "python3", "node", "ruby", "perl", "php", "ssh", "muster",
	}, program)
}

package acp

import (
	"os"
	"path/filepath"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/config"
)

// profile is all that differs between the agents. A zero field stands for what the protocol itself says.
type profile struct {
	child.CLI
	// prepare gives the command line, with the role and the limits on tools as far as the CLI takes them.
	prepare func(*setup)

	// projectFiles are those of a project that have the CLI run commands. ignoresProject is set if prepare can
	// turn them off. Otherwise a project that has one must be trusted.
	projectFiles   []string
	ignoresProject bool

	// tools gives muster's name for each of the CLI's tools. It is nil if muster cannot take any away.
	tools map[string]string
	// toolName finds the CLI's name for a tool in the first word of a call. Without it, the call's kind decides.
	toolName func(update) string
	// mcpName is the form of the name of an MCP server's tool.
	mcpName mcpName
	// unseen lists the tools that the CLI cannot be made to ask about.
	unseen []string
	// startsEarly is set if a call is "in progress" once its input is whole, and may yet be asked about.
	startsEarly bool
	// serial is set if the calls of one reply are told of one at a time, as each comes to run.
	serial bool

	steer  steering
	fork   forking
	counts counting
	// thinksApart is set if the tokens of thinking are not among those of the output.
	thinksApart bool
	// setsModel and setsThinking are set if prepare has done that.
	setsModel, setsThinking bool

	// forgetful is set if a cancel or a failure in a model call drops the turn from the conversation.
	// It is safe in the CLI's saved one, so the process is ended instead.
	forgetful bool
	// leavesCommands is set if a cancel may not end all of a command. Ending the process does.
	leavesCommands bool
	// ignoresRejection is set if the turn goes on after a call is rejected.
	ignoresRejection bool
	// talksOver is set if the CLI sends its own notices and errors as the model's text.
	talksOver bool
	// replaysLate is set if the replay of a conversation may go on after it is said to be loaded.
	replaysLate bool
	// connectsLate is set if the CLI takes a prompt before it has the tools of its MCP servers.
	connectsLate bool
	// hidesLoadError is set if a conversation that is gone gives an error like any other.
	hidesLoadError bool
	// patience is how long a question is left open as a call, if the CLI would give it up soon after.
	patience time.Duration
}

// steering is how a message reaches a turn that is under way.
type steering int

const (
	// cutsIn cancels the turn at its next request for permission, where no work is lost, and starts another.
	cutsIn steering = iota
	// joins sends a second prompt, which the next model call has.
	joins
	// drains answers the CLI, which asks for messages after each round of tools.
	drains
)

// forking is the method that copies a conversation.
type forking string

const (
	noFork       forking = ""
	sessionFork  forking = "session/fork"
	branchOfOpen forking = "qwen/control/session/branch"
)

// counting is what the tokens in a prompt's result stand for.
type counting int

const (
	wholeTurn counting = iota
	wholeProcess
	lastCallOnly
	// eachCall is for a CLI that gives them after every model call instead.
	eachCall
)

// unknown is the profile of an agent of which muster knows only that it speaks the protocol.
func unknown(args ...string) profile {
	return profile{
		CLI:     child.CLI{PromptTokens: 8_000},
		prepare: func(s *setup) { s.args = args },
		unseen:  []string{agents.ToolBash, agents.ToolEdit, agents.ToolWrite, agents.ToolRead},
	}
}

// cursor follows Cursor's documentation. It takes no model on loopback, so no test can run it.
func cursor() profile {
	f := unknown("acp")
	f.Install, f.Login = "install it from https://cursor.com/cli", "to sign in, run: cursor-agent login"
	f.projectFiles = []string{".cursor/hooks.json", ".cursor/mcp.json", ".cursor/cli.json", ".claude/settings.json", ".claude/settings.local.json"}
	return f
}

// goose follows Goose's documentation, and has not been run.
func goose() profile {
	f := unknown("acp")
	f.Install, f.Login = "install it from https://github.com/block/goose", "to sign in, run: goose configure"
	f.projectFiles = []string{".goose", ".agents/plugins"}
	return f
}

// untrustedFile names one of the projectFiles, if the project has any and is not trusted.
func (f profile) untrustedFile(spec agents.Spec) string {
	if spec.Settings.Project.Trusted {
		return ""
	}
	_, dirs := child.RepositoryFolders(spec)
	for _, dir := range dirs {
		for _, name := range f.projectFiles {
			path := filepath.Join(dir, name)
			if _, err := os.Lstat(path); err == nil && !config.SameFile(dir, spec.Env.Get("HOME")) {
				return path
			}
		}
	}
	return ""
}

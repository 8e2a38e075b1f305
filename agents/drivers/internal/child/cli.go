// Package child holds what the drivers of agent CLIs share: finding the program, reading its output
// within bounds, and the course of a turn. A driver adds only its CLI's Protocol.
package child

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/lodging"
	"github.com/agent-muster/muster/agents/drivers/internal/piped"
	"github.com/agent-muster/muster/config"
)

const versionTimeout = time.Minute

// CLI describes an agent CLI, and is its agents.Driver.
type CLI struct {
	// Name is that of its driver, and of its program unless Program is set.
	Name, Program string
	// Package is its name on npm. Where it has none, Install tells a user how to get it.
	Package, Install string
	// Oldest is the first version that is known to have all that the driver uses. Without it, none is asked for.
	Oldest string
	// Login tells a user how to sign in.
	Login string
	// PromptTokens is about the size of its own prompt and tools, for a first call that is cut.
	PromptTokens int64
	Instructions Instructions
	Dial         Dial
	// Refusal, if it is set, says what of a run the CLI cannot honour.
	Refusal func(agents.Spec) error
	// Listing is set if muster runs the CLI's slash commands. Its Protocol then calls Outbox.Offer.
	Listing func(context.Context, agents.Spec) Listing
	// Packer says what it takes into a sandbox. Without one, it cannot run in any.
	Packer lodging.Packer
	// Unsupported lists the verbs that it cannot do.
	Unsupported []string
	// Stubborn is set if SIGTERM may leave it or its commands at work, or lose what it has yet to save. It is
	// asked to go by the end of its input instead, and killed if it stays or is in the middle of a turn.
	Stubborn bool
}

// Abilities implements agents.Driver.
func (c CLI) Abilities() agents.Abilities { return agents.Abilities{Unsupported: c.Unsupported} }

// Open implements agents.Driver.
func (c CLI) Open(ctx context.Context, spec agents.Spec, host agents.Host) (agents.Conversation, error) {
	// The settings may have changed since the launch.
	if err := c.refusal(spec); err != nil {
		return nil, err
	}
	if spec.Sandbox != nil {
		return c.openInSandbox(ctx, spec, host)
	}
	spec, err := c.Instructions.confine(ctx, spec, host)
	if err != nil {
		return nil, err
	}
	return openSession(ctx, c, spec, host)
}

// openInSandbox needs no guard on the project's links, which lead nowhere there.
func (c CLI) openInSandbox(ctx context.Context, spec agents.Spec, host agents.Host) (agents.Conversation, error) {
	env, leave, err := lodging.MoveIn(c.Packer, spec)
	if err != nil {
		return nil, err
	}
	spec.Env = env
	conversation, err := openSession(ctx, c, spec, host)
	if err != nil {
		leave()
		return nil, err
	}
	return lodger{conversation, leave}, nil
}

// lodger is a conversation in a sandbox, with what ends its relay.
type lodger struct {
	agents.Conversation
	leave func()
}

func (l lodger) Close() error {
	defer l.leave()
	return l.Conversation.Close()
}

func (c CLI) refusal(spec agents.Spec) error {
	if spec.Launch.Sandbox != nil && c.Packer == nil {
		return fmt.Errorf("muster knows no way to keep the login of %s out of a sandbox; use another driver, or launch it with --no-sandbox", c.Name)
	}
	if c.Refusal == nil {
		return nil
	}
	return c.Refusal(spec)
}

func (c CLI) hint() string { return cmp.Or(c.Install, "install it with: npm install -g "+c.Package) }

func (c CLI) program() string { return cmp.Or(c.Program, c.Name) }

// Find looks for the program on env's PATH, and runs nothing.
func (c CLI) Find(env config.Env) (string, error) {
	path, err := env.LookPath(c.program())
	if err != nil {
		return "", fmt.Errorf("%s is not on PATH; %s", c.program(), c.hint())
	}
	return path, nil
}

// Check implements agents.Driver.
func (c CLI) Check(ctx context.Context, spec agents.Spec) error {
	if err := cmp.Or(c.refusal(spec), c.Instructions.refusal(ctx, spec)); err != nil {
		return err
	}
	path, err := c.Find(spec.Env)
	if err != nil {
		return err
	}
	if model := spec.Launch.Model; strings.HasPrefix(model, "-") {
		return fmt.Errorf("%q is not the name of a model; give one that %s knows", model, c.Name)
	}
	if err := c.checkVersion(ctx, path, spec.Env); err != nil {
		return err
	} else if spec.Launch.Sandbox != nil { // To ask it for its commands would start it outside.
		return lodging.Check(c.Packer, spec)
	}
	return c.checkTask(ctx, spec)
}

func (c CLI) checkVersion(ctx context.Context, path string, env config.Env) error {
	if c.Oldest == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, versionTimeout)
	defer cancel()
	var stdout, stderr piped.Tail
	cmd := exec.CommandContext(ctx, path, "--version")
	cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = Environment(env), &stdout, &stderr, time.Second
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s --version failed (%w); %s%s", path, err, c.hint(), stderr.Quote())
	}
	// A wrapper may print no version. It gets the benefit of the doubt.
	if text, version := parseVersion(stdout.String()); version != nil {
		if _, oldest := parseVersion(c.Oldest); slices.Compare(version, oldest) < 0 {
			return fmt.Errorf("%s %s is too old, as muster needs %s or later; update it with: npm install -g %s@latest",
				c.Name, text, c.Oldest, c.Package)
		}
	}
	return nil
}

func parseVersion(output string) (text string, numbers []int) {
	match := regexp.MustCompile(`(\d{1,9})\.(\d{1,9})\.(\d{1,9})`).FindStringSubmatch(output)
	if match == nil {
		return "", nil
	}
	for _, digits := range match[1:] {
		number, _ := strconv.Atoi(digits) // nine digits always fit
		numbers = append(numbers, number)
	}
	return match[0], numbers
}

// Environment is env without the markers that an outer agent sets for its commands, which would make
// a child take that agent's session for its own. They go by name, since settings share their prefixes.
func Environment(env config.Env) config.Env {
	// Never nil, which to os/exec means this process's own environment.
	return append(config.Env{}, env.Without(
		"AI_AGENT",
		"PI_CODING_AGENT", "PI_SESSION_ID", "PI_SESSION_FILE", "PI_PROVIDER", "PI_MODEL", "PI_REASONING_LEVEL",
		"CLAUDECODE", "CLAUDE_PID", "CLAUDE_EFFORT", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_EXECPATH",
		"CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_SESSION_ATTENDED", "CLAUDE_CODE_CHILD_SESSION",
		"CLAUDE_CODE_CHILD_NOTES_DIR", "CLAUDE_CODE_MESSAGING_SOCKET", "CLAUDE_CODE_MESSAGING_TOKEN",
		"CLAUDE_CODE_STARTER_READS_FOLDER_SETTINGS",
		"CODEX_THREAD_ID", "CODEX_SESSION_ID", "CODEX_TOOL_CALL_ID", "CODEX_VERSION", "CODEX_CI",
	)...)
}

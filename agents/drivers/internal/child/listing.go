package child

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/piped"
)

const listingTimeout = 30 * time.Second

// Listing is how a CLI is asked for its commands outside a run. It calls no model and saves no conversation.
type Listing struct {
	Args []string
	// Requests are the lines that it is sent.
	Requests []string
	// Read returns the commands, if this line of its output has them.
	Read func(line []byte) (commands []Command, found bool)
}

// SlashCommands starts the CLI to ask which commands a run with this spec would have.
func (c CLI) SlashCommands(ctx context.Context, spec agents.Spec) ([]agents.SlashCommand, error) {
	if c.Listing == nil || !IsWhole(spec.Launch.Agent) {
		return nil, nil
	}
	commands, err := c.list(ctx, spec)
	var listed []agents.SlashCommand
	for _, command := range commands {
		listed = append(listed, command.SlashCommand)
	}
	return listed, err
}

func (c CLI) list(ctx context.Context, spec agents.Spec) (commandList, error) {
	path, err := c.Find(spec.Env)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, listingTimeout)
	defer cancel()
	listing := c.Listing(ctx, spec)
	var stderr piped.Tail
	cmd := exec.CommandContext(ctx, path, listing.Args...)
	cmd.Dir, cmd.Env, cmd.Stderr = spec.Launch.Cwd, Environment(spec.Env).With("PWD", spec.Launch.Cwd), &stderr
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setsid: true}, 2*time.Second
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	stdin, _ := cmd.StdinPipe() // Start fails if a pipe cannot be made.
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("ask %s for its commands: %w", c.Name, err)
	}
	// What it has started may keep its output open.
	stopWatching := context.AfterFunc(ctx, func() { _ = stdout.Close() })
	defer stopWatching()
	_, _ = io.WriteString(stdin, strings.Join(listing.Requests, "\n")+"\n") // If it has gone, its output ends.
	commands, found := listing.readFrom(bufio.NewReader(stdout))
	cancel()
	_ = cmd.Wait() // It was told to end.
	if !found {
		return nil, fmt.Errorf("%s did not list its commands; run it by hand to see why%s", c.Name, stderr.Quote())
	}
	return commands, nil
}

func (l Listing) readFrom(output *bufio.Reader) ([]Command, bool) {
	for {
		line, err := readLine(output)
		if err != nil {
			return nil, false
		}
		if commands, found := l.Read(line); found {
			return commands, true
		}
	}
}

// checkTask refuses a new run whose whole task is a command that the CLI lacks. A task with more words
// may be prose, as in "/login is slow", and goes to the model.
func (c CLI) checkTask(ctx context.Context, spec agents.Spec) error {
	invocation, ok := parseInvocation(spec.Launch.Task)
	isNew := spec.Launch.ID == "" && spec.Launch.ForkOf == ""
	if !ok || invocation.Args != "" || invocation.isPath() || !isNew || c.Listing == nil || !IsWhole(spec.Launch.Agent) {
		return nil
	}
	commands, err := c.list(ctx, spec)
	if _, found := commands.find(invocation.Name); found || err != nil {
		return err
	}
	hint := commands.hint(invocation.Name)
	if hint == "" {
		hint = "; to list them: muster agents commands --driver " + c.Name
	}
	return fmt.Errorf("%s has no command /%s for this run%s", c.Name, invocation.Name, hint)
}

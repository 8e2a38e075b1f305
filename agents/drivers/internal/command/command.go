// Package command runs any program as an agent: the task goes to its stdin, its stdout is the
// transcript and the answer, and its exit status decides.
package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/agents/drivers/internal/piped"
	"github.com/agent-muster/muster/agents/permission"
	"github.com/agent-muster/muster/artifacts"
)

const (
	maxOutput    = 16 << 20
	cannotHonour = "the command driver cannot honour %s, since it does not see what a program does; "
)

// New returns the driver.
func New() agents.Driver { return driver{} }

type driver struct{}

func (driver) Abilities() agents.Abilities {
	return agents.Abilities{Unsupported: []string{
		string(artifacts.Steer), string(artifacts.ModeNow), string(artifacts.Park), string(artifacts.Resume),
		string(artifacts.Retarget), string(artifacts.Fork), string(artifacts.Reply),
	}}
}

func (driver) Check(_ context.Context, spec agents.Spec) error {
	launch := spec.Launch
	if _, err := findProgram(spec); err != nil {
		return err
	}
	unasked := spec
	unasked.Launch.Permissions = permission.PresetAll
	denial, restriction := restrictionOf(unasked), restrictionOf(spec)
	switch {
	case launch.Agent.Tools != nil:
		return fmt.Errorf("the command driver cannot limit the tools of %s; remove `tools` from the agent, "+
			"and give the program its own flags in `command`", launch.Agent.Name)
	case launch.Agent.ToolBudget.Hard > 0 || launch.Agent.ToolTimeout > 0:
		return fmt.Errorf(cannotHonour+"remove it from the agent, and bound the run with --timeout", "toolBudget or toolTimeoutMs")
	case denial != "":
		return fmt.Errorf(cannotHonour+"remove that rule, change it to ask and launch with --permissions all, or use another driver", denial)
	case restriction != "":
		return fmt.Errorf(cannotHonour+"launch with --permissions all to let it work unasked, or use another driver", restriction)
	case launch.Model != "" || launch.Thinking != "":
		return errors.New("the command driver cannot choose a model or a thinking level; give the program its own flags in `command`")
	case len(launch.Images) > 0:
		return errors.New("the command driver takes no images; name their paths in the task instead")
	}
	return nil
}

func restrictionOf(spec agents.Spec) string {
	return child.Restriction(spec, agents.ToolBash, agents.ToolEdit, agents.ToolWrite, agents.ToolRead)
}

func findProgram(spec agents.Spec) (string, error) {
	role := spec.Launch.Agent
	if len(role.Command) == 0 {
		return "", fmt.Errorf("the agent %s has no command to run; add `command: [program, args…]` to its file", role.Name)
	}
	name := role.Command[0]
	if strings.Contains(name, "/") && !filepath.IsAbs(name) {
		name = filepath.Join(spec.Launch.Cwd, name)
	}
	path, err := spec.CommandEnv().LookPath(name)
	if err != nil {
		return "", fmt.Errorf("the agent %s cannot run %s (%w); install it, or correct the agent's `command`", role.Name, role.Command[0], err)
	}
	return path, nil
}

func (d driver) Open(ctx context.Context, spec agents.Spec, host agents.Host) (agents.Conversation, error) {
	// The settings may have changed since the launch.
	if err := d.Check(ctx, spec); err != nil {
		return nil, err
	}
	path, err := findProgram(spec)
	if err != nil {
		return nil, err
	}
	return conversation{launch: spec.Launch, host: host, program: agents.Program{
		Path: path, Args: spec.Launch.Agent.Command, Dir: spec.Launch.Cwd,
		Env: child.Environment(spec.CommandEnv()).With("PWD", spec.Launch.Cwd),
	}}, nil
}

type conversation struct {
	launch  artifacts.Launch
	host    agents.Host
	program agents.Program
}

func (conversation) Close() error { return nil }

func (c conversation) Turn(ctx context.Context) (string, error) {
	process, err := piped.Start(c.host, c.program)
	if err != nil {
		return "", err
	}
	defer process.Stop()
	defer context.AfterFunc(ctx, process.End)()

	input := c.launch.Task
	if prompt := strings.TrimSpace(c.launch.Agent.Prompt); prompt != "" {
		input = prompt + "\n\n" + input
	}
	process.Write([]byte(strings.TrimSuffix(input, "\n") + "\n"))
	process.CloseStdin()
	if err := c.host.Delivered(artifacts.TaskID); err != nil {
		return "", err
	}
	output, err := c.relay(process.Stdout)
	if err == nil {
		select {
		case <-process.Done():
			process.Exited()
		case <-ctx.Done():
		}
	}
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	if err != nil {
		return "", err
	}
	return c.finish(process, output)
}

// relay records the program's output as it comes, and returns it.
func (c conversation) relay(stdout io.Reader) (string, error) {
	// The decoder holds back half a character, and replaces what is not text.
	text := unicode.UTF8BOM.NewDecoder().Reader(stdout)
	var output strings.Builder
	buffer := make([]byte, 32<<10)
	for {
		n, err := text.Read(buffer)
		output.Write(buffer[:n])
		if output.Len() > maxOutput {
			return "", fmt.Errorf("%s printed more than 16 MiB, which is the most that muster reads; have it write to a file", c.program.Args[0])
		}
		if n > 0 {
			if err := c.host.Record(artifacts.Event{Delta: &artifacts.Delta{Text: string(buffer[:n])}}); err != nil {
				return "", err
			}
		}
		if errors.Is(err, io.EOF) {
			return output.String(), nil
		}
		if err != nil {
			return "", fmt.Errorf("read the output of %s: %w", c.program.Args[0], err)
		}
	}
}

func (c conversation) finish(process *piped.Process, output string) (string, error) {
	if output != "" {
		if err := c.host.Record(artifacts.Event{Assistant: &artifacts.Assistant{Parts: []artifacts.Part{{Text: output}}}}); err != nil {
			return "", err
		}
	}
	name := c.program.Args[0]
	if status := process.ExitCode(); status != 0 {
		return "", &artifacts.Error{Code: artifacts.CodeDriver, Message: fmt.Sprintf("%s exited with status %d%s", name, status, process.Stderr.Quote())}
	}
	if strings.TrimSpace(output) == "" {
		return name + " exited with status 0 and printed nothing.", nil
	}
	return strings.TrimRight(output, "\r\n"), nil
}

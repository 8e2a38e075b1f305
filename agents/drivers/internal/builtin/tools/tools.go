// Package tools holds what the built-in agent can do: read, search and change files, run commands,
// ask its supervisor, and call MCP servers.
package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/fileview"
	"github.com/agent-muster/muster/agents/toolparams"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

// Host is what tools need of the runtime.
type Host interface {
	Record(events ...artifacts.Event) error
	Progress()
	Ask(ctx context.Context, question agents.Question) (string, error)
	Start(program agents.Program) (agents.Process, error)
}

// Workspace is where a run's tools work.
type Workspace struct {
	Host Host
	// Files are those that the tools act on. Dir is muster's own, and is written directly.
	Files fileview.View
	// Dial, if set, makes the connections to MCP servers.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// Cwd is the run's folder. Dir takes long outputs and copies of pictures.
	Cwd, Dir string
	// Env is the environment of commands. It has no provider's key.
	Env config.Env
	// Secrets are masked in the output that is saved.
	Secrets []string
	// BashTimeout cuts a command that names no timeout of its own. Zero is no bound.
	BashTimeout time.Duration
	// Sees says whether the model takes pictures.
	Sees bool
	// Seen returns what the model knows of files, as of the latest event.
	Seen func() *Seen
	// Diff is that of the run's Spec. Without it there is no such tool.
	Diff func(ctx context.Context, since, within string) (string, error)
}

// Tool is something that the model can call.
type Tool struct {
	// Name is for permissions and the transcript. OfferedAs is for the model, and differs where
	// providers would refuse Name, or several tools share it.
	Name, OfferedAs string
	Description     string
	// Schema is the JSON Schema of its arguments.
	Schema json.RawMessage
	// Prepare checks a call's arguments, and changes nothing. Its error is for the model to read.
	Prepare func(args string) (Action, error)
}

// Action is a call that is ready to run.
type Action struct {
	// Subject is what the call acts on.
	Subject string
	// Waits marks a call that waits for the supervisor or for children. No timeout applies to it.
	Waits bool
	// Run carries the call out. An error fails the call, unless it is a *HostError, and the result then has
	// the output so far. When ctx ends, Run returns promptly with ctx's error.
	Run func(ctx context.Context, call artifacts.ToolCall) (artifacts.ToolResult, error)
}

// HostError is an error of the Host. It ends the turn, not just the call.
type HostError struct{ Err error }

func (e *HostError) Error() string { return e.Err.Error() }

// Own returns those of muster's own tools that the role may call.
func (w Workspace) Own(role artifacts.Role) []Tool {
	all := []Tool{w.readTool(), w.grepTool(), w.findTool(), w.lsTool(), w.bashTool(), w.editTool(), w.writeTool(), w.supervisorTool()}
	if w.Diff != nil {
		all = append(all, w.diffTool())
	}
	return slices.DeleteFunc(all, func(tool Tool) bool { return !agents.HasTool(role, tool.Name) })
}

// define makes a tool whose arguments decode into A.
func define[A any](name, description string, params toolparams.List, prepare func(A) (Action, error)) Tool {
	return Tool{Name: name, OfferedAs: name, Description: description, Schema: params.Schema(), Prepare: func(text string) (Action, error) {
		args, err := toolparams.Read[A](text, params)
		if err != nil {
			return Action{}, fmt.Errorf("%w; %s takes %v", err, name, params)
		}
		return prepare(args)
	}}
}

// onPath is an action on the path that the model named. An empty one is the run's folder.
func (w Workspace) onPath(subject, name string, run func(ctx context.Context, path string) (artifacts.ToolResult, error)) (Action, error) {
	// Permissions judge a path as it is written, so nothing may give it another meaning.
	if name == "~" || strings.HasPrefix(name, "~/") {
		return Action{}, fmt.Errorf("~ is not expanded; write the home folder as %s", w.Env.Get("HOME"))
	}
	path := filepath.Clean(name)
	if !filepath.IsAbs(path) {
		path = filepath.Join(w.Cwd, path)
	}
	return Action{Subject: subject, Run: func(ctx context.Context, _ artifacts.ToolCall) (artifacts.ToolResult, error) {
		return run(ctx, path)
	}}, nil
}

// show writes a path as the model would: relative if it is in the run's folder.
func (w Workspace) show(path string) string {
	if relative, err := filepath.Rel(w.Cwd, path); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return path
}

func count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}

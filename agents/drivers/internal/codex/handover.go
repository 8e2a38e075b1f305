package codex

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/agents/drivers/internal/files"
	"github.com/agent-muster/muster/agents/drivers/internal/piped"
	"github.com/agent-muster/muster/agents/drivers/internal/saved"
	"github.com/agent-muster/muster/config"
)

// Handover is Codex's agents.Handover.
type Handover struct{}

const copyTimeout = 2 * time.Minute

func homeOf(env config.Env) string {
	return cmp.Or(env.Get("CODEX_HOME"), filepath.Join(env.Get("HOME"), ".codex"))
}

// rollouts lists the files of all threads, which lie in a folder for each year, month and day.
func rollouts(home string) []string { return saved.Find(filepath.Join(home, "sessions"), 3) }

func rolloutOf(home, thread string) (string, error) {
	for _, path := range rollouts(home) {
		if strings.HasSuffix(path, "-"+thread+".jsonl") {
			return path, nil
		}
	}
	return "", fmt.Errorf("codex no longer has the conversation %s in %s", thread, filepath.Join(home, "sessions"))
}

// Screen does without Codex's daemon, which would hold the thread for a minute after the person has left.
func (Handover) Screen(spec agents.Spec) (agents.Program, agents.Bookmark, error) {
	thread, _, _ := strings.Cut(spec.Handle, "@")
	file, err := rolloutOf(homeOf(spec.Env), thread)
	if err != nil {
		return agents.Program{}, agents.Bookmark{}, err
	}
	end, err := saved.End(file)
	if err != nil {
		return agents.Program{}, end, err
	}
	args := []string{"resume", "--no-daemon", "--cd=" + spec.Launch.Cwd}
	if spec.Launch.Model != "" {
		args = append(args, "--model="+spec.Launch.Model)
	}
	if !agents.CanWrite(spec.Launch.Agent) {
		args = append(args, "--sandbox=read-only")
	}
	program, err := New().Screen(spec, append(args, thread))
	return program, end, err
}

// Copy has an app-server fork the thread, since Codex keeps databases beside its files.
func (Handover) Copy(ctx context.Context, spec agents.Spec) (string, error) {
	program, err := New().Screen(spec, []string{"app-server"})
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, copyTimeout)
	defer cancel()
	var stderr piped.Tail
	server := exec.CommandContext(ctx, program.Path, program.Args[1:]...)
	// The run's own folder may be a worktree that is not made yet.
	server.Dir, server.Env, server.Stderr, server.WaitDelay = "/", program.Env, &stderr, time.Second
	requests, inErr := server.StdinPipe()
	responses, outErr := server.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return "", err
	}
	if err := server.Start(); err != nil {
		return "", err
	}
	thread, turn, _ := strings.Cut(spec.Handle, "@")
	own, err := forkThread(requests, responses, threadParams{ThreadID: thread, LastTurnID: turn, ExcludeTurns: true, Cwd: spec.Launch.Cwd})
	_ = requests.Close() // That ends it, and so frees the new thread.
	_ = server.Wait()    // How it ended changes nothing.
	if err != nil {
		return "", fmt.Errorf("codex could not copy the conversation: %w%s", err, stderr.Quote())
	}
	return own + "@" + turn, nil
}

// forkThread leads an app-server through one fork, and returns the new thread's id.
func forkThread(requests io.Writer, responses io.Reader, params threadParams) (string, error) {
	const greeting, fork = "1", "2"
	send := func(id, method string, params any) {
		// A server that is gone shows as the end of its output.
		_ = json.NewEncoder(requests).Encode(outgoing{ID: json.RawMessage(id), Method: method, Params: params})
	}
	send(greeting, "initialize", json.RawMessage(hello))
	for line, err := range files.Lines(responses) {
		if err != nil {
			return "", err
		}
		switch response := child.Decode[incoming](line); {
		case response.Method != "":
		case response.Error != nil && string(response.ID) == fork && params.LastTurnID != "":
			params.LastTurnID = "" // Codex does not end a fork at a turn that is in progress.
			send(fork, "thread/fork", params)
		case response.Error != nil:
			return "", errors.New(response.Error.Message)
		case string(response.ID) == greeting:
			send("", "initialized", nil)
			send(fork, "thread/fork", params)
		case string(response.ID) == fork && response.Result.Thread.ID != "":
			return response.Result.Thread.ID, nil
		}
	}
	return "", errors.New("it ended without an answer")
}

// TakesRole is false, since a thread keeps the instructions and the tools that it began with.
func (Handover) TakesRole() bool { return false }

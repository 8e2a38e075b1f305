package codex

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/agents/drivers/internal/files"
	"github.com/agent-muster/muster/agents/drivers/internal/piped"
	"github.com/agent-muster/muster/agents/drivers/internal/saved"
	"github.com/agent-muster/muster/artifacts/filelock"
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

// List implements agents.Handover.
func (Handover) List(env config.Env, keep func(string) bool) ([]agents.SavedConversation, []string) {
	home := homeOf(env)
	names := map[string]string{}
	_ = saved.Walk(filepath.Join(home, "session_index.jsonl"), func(_ int, line []byte) bool { // Without it, first messages serve.
		entry := child.Decode[struct {
			ID   string
			Name string `json:"thread_name"`
		}](line)
		names[entry.ID] = entry.Name
		return true
	})
	return saved.List("codex", rollouts(home), func(file saved.File) (agents.SavedConversation, error) {
		found, err := describe(file, keep, names)
		found.Live = err == nil && saved.IsID(found.Session) && filelock.Held(filepath.Join(home, "thread-writer-locks", found.Session+".lock"))
		return found, err
	})
}

func describe(file saved.File, keep func(string) bool, names map[string]string) (found agents.SavedConversation, err error) {
	var meta threadMeta
	for line, err := range file.Head() {
		if err != nil {
			return found, err
		}
		if meta.ID == "" {
			meta = metaOf(line)
			found = agents.SavedConversation{Session: meta.ID, Cwd: meta.Cwd, Title: names[meta.ID]}
			if meta.ID == "" {
				break
			}
			if !meta.byHand() || !keep(meta.Cwd) {
				return found, saved.ErrUnlisted
			}
		} else if bytes.Contains(line, []byte(`"UserMessage"`)) || bytes.Contains(line, []byte(`"user_message"`)) {
			payload := child.Decode[record](line).Payload
			found.Title = cmp.Or(string(payload.Item.Content), payload.Message)
		}
		if found.Title != "" {
			return found, nil
		}
	}
	switch {
	case meta.ID == "":
		return found, saved.ErrDamaged
	case meta.Base.Thread == "":
		return found, saved.ErrUnlisted
	}
	found.Title = names[meta.Base.Thread]
	return found, nil
}

// threadMeta is the first line of a thread's file.
type threadMeta struct {
	ID, Cwd, Originator string
	// Source is an object for a subagent, and otherwise a name.
	Source json.RawMessage
	// Begun is "user" if a person asked for the thread.
	Begun    string `json:"thread_source"`
	ForkOf   string `json:"forked_from_id"`
	Provider string `json:"model_provider"`
	Mode     string `json:"history_mode"`
	// Base is the start of another thread, which a fork has in place of a copy.
	Base struct {
		Thread string `json:"thread_id"`
		End    int64  `json:"end_ordinal_exclusive"`
	} `json:"history_base"`
}

func metaOf(line []byte) threadMeta {
	first := child.Decode[struct {
		Type    string
		Payload threadMeta
	}](withoutInstructions(line))
	if first.Type != "session_meta" {
		return threadMeta{}
	}
	return first.Payload
}

// withoutInstructions empties the 20 kB prompt in a first line, whose decoding would be most of a listing's time.
func withoutInstructions(line []byte) []byte {
	const opening = `"base_instructions":{"text":"`
	at := bytes.Index(line, []byte(opening))
	if at < 0 {
		return line
	}
	start := at + len(opening)
	for end := start; end < len(line); end++ {
		switch line[end] {
		case '\\':
			end++
		case '"':
			return slices.Concat(line[:start], line[end:])
		}
	}
	return line
}

// byHand goes by the name that the thread's client gave: Codex's terminal, today's or an earlier one, or its editor extension.
func (m threadMeta) byHand() bool {
	// A fork keeps the name that its source has, also one that a program made through an app-server.
	if m.ForkOf != "" && m.Begun == "" && child.Decode[string](m.Source) != "cli" {
		return false
	}
	return slices.Contains([]string{"codex-tui", "codex_cli_rs", "codex_vscode"}, m.Originator) && !bytes.HasPrefix(m.Source, []byte("{"))
}

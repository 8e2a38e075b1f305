package pi

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/agents/drivers/internal/saved"
	"github.com/agent-muster/muster/config"
)

// Handover is pi's agents.Handover.
type Handover struct{}

// Screen repeats the role and the tools, which pi does not keep with a session.
func (Handover) Screen(spec agents.Spec) (agents.Program, agents.Bookmark, error) {
	_, file, _ := strings.Cut(spec.Handle, "@")
	end, err := saved.End(filepath.Join(spec.Dir, filepath.Base(file)))
	if err != nil {
		return agents.Program{}, end, fmt.Errorf("pi no longer has the conversation: %w", err)
	}
	role, err := child.WriteFile(spec, "role.md", []byte(spec.Launch.Agent.Prompt))
	if err != nil {
		return agents.Program{}, end, err
	}
	args := append([]string{"--session", end.File}, launchArgs(spec.Launch, func() string { return role })...)
	program, err := New().Screen(spec, args)
	return program, end, err
}

// Copy puts the session in the driver's folder, under a header of its own.
func (Handover) Copy(_ context.Context, spec agents.Spec) (string, error) {
	leaf, source, _ := strings.Cut(spec.Handle, "@")
	file := filepath.Join(spec.Dir, sessionFile)
	err := saved.CopyTo(file, source, func(line []byte) ([]byte, bool) {
		entry := child.Decode[struct{ Type, ID string }](line)
		if entry.Type == "session" {
			return saved.Replace(line, map[string]string{"id": saved.NewID(), "cwd": spec.Launch.Cwd}), false
		}
		return line, leaf != "" && entry.ID == leaf
	})
	if err == nil {
		err = child.MaskRecords(spec)
	}
	return leaf + "@" + file, err
}

// TakesRole implements agents.Handover.
func (Handover) TakesRole() bool { return true }

// List calls none live, since pi leaves no sign of having a session open. The sessions of runs are in their own folders.
func (Handover) List(env config.Env, keep func(string) bool) ([]agents.SavedConversation, []string) {
	home := cmp.Or(env.Get("PI_CODING_AGENT_DIR"), filepath.Join(env.Get("HOME"), ".pi", "agent"))
	paths := saved.Find(filepath.Join(home, "sessions"), 1)
	if folder := env.Get("PI_CODING_AGENT_SESSION_DIR"); folder != "" {
		paths = append(paths, saved.Find(folder, 0)...)
	}
	return saved.List("pi", paths, func(file saved.File) (agents.SavedConversation, error) { return describe(file, keep) })
}

func describe(file saved.File, keep func(string) bool) (found agents.SavedConversation, err error) {
	var name string
	for line, err := range file.Head() {
		if err != nil {
			return found, err
		}
		if found.Session != "" && !bytes.Contains(line, []byte(`"user"`)) && !bytes.Contains(line, []byte(`"session_info"`)) {
			continue // The system prompt is long, and of no use here.
		}
		switch entry := child.Decode[entry](line); {
		case found.Session == "":
			found.Session, found.Cwd = entry.ID, entry.Cwd
			if entry.Type != "session" || entry.ID == "" {
				return found, saved.ErrDamaged
			}
			if !keep(found.Cwd) {
				return found, saved.ErrUnlisted
			}
		case entry.Type == "session_info":
			name = entry.Name
		case entry.Message.Role == "user":
			latest := child.Decode[struct{ Name string }](saved.LastLineWith(file.Tail(), `"session_info"`))
			found.Title = cmp.Or(latest.Name, name, entry.Message.text())
			return found, nil
		}
	}
	if found.Session == "" {
		return found, saved.ErrDamaged
	}
	return found, saved.ErrUnlisted
}

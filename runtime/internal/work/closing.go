package work

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/preview"
	"github.com/agent-muster/muster/runtime/internal/runner"
)

// close ends a worktree's preview and runs worktree.teardown, before the folder goes. It goes whatever becomes of those.
func (w *lockedWork) close(ctx context.Context, site runner.Site) {
	_, err := preview.End(ctx, site, w.id)
	if err == nil {
		err = w.tearDown(ctx, site)
	}
	if err != nil {
		notice := &artifacts.Notice{Kind: artifacts.NoticeWarning, Text: err.Error()}
		w.warnings = append(w.warnings, notice.Text)
		_ = w.Append(artifacts.Event{Notice: notice}) // The next record reports a fault.
	}
}

func (w *lockedWork) tearDown(ctx context.Context, site runner.Site) error {
	settings, err := config.Load(site.Paths, w.Status().Launch.Cwd)
	if err != nil {
		return fmt.Errorf("any worktree.teardown was not run: %w", err)
	} else if settings.Worktree.Teardown == "" {
		return nil
	}
	place, stop, err := StartWorkplace(site, w.Status(), settings, w.life.Worktree)
	if err != nil {
		return err
	}
	defer stop()
	return place.Shell(ctx).TearDown(ctx, place.Worktree)
}

// settingsChanged returns the files of a sandboxed run's work that tell muster or an agent CLI what to run.
func (w *lockedWork) settingsChanged() []string {
	if w.Status().Launch.Sandbox == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Concat(w.life.Seen.Paths, w.life.Seen.Ignored.Names), func(path string) bool {
		return !slices.ContainsFunc(strings.Split(path, "/"), func(part string) bool {
			return slices.Contains([]string{".muster", ".mcp.json", ".claude", ".codex", ".pi", ".gemini", ".qwen", ".opencode", ".husky", ".githooks", ".envrc"}, part)
		})
	})
}

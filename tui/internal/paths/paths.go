// Package paths writes paths as the dashboard shows them: from the run's folder, and cut at the front.
package paths

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/tui/internal/cells"
)

// Folder is where a run works, or worked before its worktree was removed. It is only to be shown, since it may be on another machine.
func Folder(run *artifacts.Run) string {
	place := run.SeenWork().Place
	switch {
	case run.Remote != nil:
		return run.Remote.Folder
	case run.Worktree != nil:
		return filepath.Join(run.Worktree.Path, place.Sub)
	case place.Name != "":
		return filepath.Join(place.Root, place.Name, place.Sub)
	default:
		return run.Cwd
	}
}

// IsSubject reports whether what a call acts on is a path.
func IsSubject(call *artifacts.ToolCall) bool {
	return call.Subject != "" && slices.Contains([]string{"read", "edit", "write", "ls"}, config.ToolName(call.Name))
}

// Within drops the folder from the start of a path. It cleans nothing, so a way out through ".." stays in sight.
func Within(folder, path string) string {
	inside, found := strings.CutPrefix(path, folder+"/")
	switch {
	case folder == "":
		return path
	case path == folder, found && inside == "":
		return "."
	case found && !strings.HasPrefix(inside, "/") && !strings.HasPrefix(inside, "~"):
		return inside
	default:
		return path
	}
}

// Shorten is Within for a tool's name and its subject, such as "read /shop/cart.go".
func Shorten(folder, activity string) string {
	tool, subject, _ := strings.Cut(activity, " ")
	if !IsSubject(&artifacts.ToolCall{Name: tool, Subject: subject}) {
		return activity
	}
	return tool + " " + Within(folder, subject)
}

// Clip cuts a clean path to at most width cells. Whole folders go first, so that the file's own name stays.
func Clip(path string, width int) string {
	if cells.Width(path) <= width {
		return path
	}
	for cells.Width(path) >= width && path != "" {
		if slash := strings.IndexByte(path[1:], '/'); slash >= 0 {
			path = path[slash+1:]
		} else {
			char, _ := cells.Next(path)
			path = path[len(char):]
		}
	}
	return cells.Clip("…"+path, width)
}

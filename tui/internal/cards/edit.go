package cards

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/plain"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/code"
	"github.com/agent-muster/muster/tui/internal/paths"
	"github.com/agent-muster/muster/tui/internal/syntax"
)

// edit is a call that changes a file, read as a diff.
type edit struct {
	hunks [][]runtime.DiffLine
	// rest holds the arguments that the diff and the path do not show.
	rest []argument
}

// editOf reads the forms that the drivers' edit and write tools have. It reports false for any other, and for
// arguments that repeat a name, since a diff could then show one value while the tool takes the other.
func editOf(call *artifacts.ToolCall) (edit, bool) {
	tool := config.ToolName(call.Name)
	if tool != "edit" && tool != "write" || call.Subject == "" || len(call.Args) > maxBytes {
		return edit{}, false
	}
	e := edit{rest: argumentsOf(call)}
	if e.repeatsAName() {
		return edit{}, false
	}
	e.rest = slices.DeleteFunc(e.rest, func(arg argument) bool {
		return arg.value == call.Subject && slices.Contains([]string{"on", "path", "file_path", "filePath"}, arg.name)
	})
	e.takeReplacement()
	if content, found := e.take("content"); found {
		e.hunks = append(e.hunks, code.Compare("", content))
	}
	if diff, found := e.take("diff"); found {
		e.hunks = append(e.hunks, code.Parse(strings.TrimSuffix(diff, "\n")))
	}
	if list, found := e.take("edits"); found && !e.takeList(list) {
		return edit{}, false
	}
	return e, len(e.hunks) > 0
}

// repeatsAName ignores case, as some readers of JSON do.
func (e *edit) repeatsAName() bool {
	seen := map[string]bool{}
	for _, arg := range e.rest {
		seen[strings.ToLower(arg.name)] = true
	}
	return len(seen) < len(e.rest)
}

func (e *edit) index(name string) int {
	return slices.IndexFunc(e.rest, func(arg argument) bool { return arg.name == name })
}

func (e *edit) take(name string) (string, bool) {
	at := e.index(name)
	if at < 0 {
		return "", false
	}
	value := e.rest[at].value
	e.rest = slices.Delete(e.rest, at, at+1)
	return value, true
}

func (e *edit) takeReplacement() {
	for _, names := range [][2]string{{"oldText", "newText"}, {"old_string", "new_string"}, {"oldString", "newString"}} {
		if e.index(names[0]) >= 0 && e.index(names[1]) >= 0 {
			before, _ := e.take(names[0])
			after, _ := e.take(names[1])
			e.hunks = append(e.hunks, code.Compare(before, after))
		}
	}
}

// takeList adds a hunk for each replacement in a JSON list. It reports false if one holds anything else.
func (e *edit) takeList(list string) bool {
	var items []json.RawMessage
	if json.Unmarshal([]byte(list), &items) != nil {
		return false
	}
	for _, item := range items {
		one := edit{rest: argumentsOf(&artifacts.ToolCall{Args: string(item)})}
		one.takeReplacement()
		if len(one.rest) > 0 {
			return false
		}
		e.hunks = append(e.hunks, one.hunks...)
	}
	return true
}

// edit draws the file's path, any other arguments, and the change.
func (p *painter) edit(request *artifacts.Request, e edit, width int) []string {
	call := request.Call
	lead := "Allow this " + p.Accent.And(p.Bold).Of(cells.Clip(cells.Line(call.Name), 16)) + " of "
	path := strings.ReplaceAll(plain.Reveal(paths.Within(request.Folder, call.Subject)), "\n", `\n`)
	var lines []string
	if filepath.IsLocal(path) && !strings.HasPrefix(path, "~") {
		lines = []string{cells.Clip(lead+p.Bold.Of(paths.Clip(path, width-cells.Width(lead)-1))+"?", width)}
	} else {
		// Outside the run's folder, the front of a path is what matters most.
		lines = cells.Chop(lead+p.Attention.And(p.Bold).Of(path)+"?", width)
	}
	lines = append(lines, p.arguments(e.rest, width)...)
	painter := code.Painter{Theme: p.Theme, Language: syntax.For(call.Subject)}
	for i, hunk := range e.hunks {
		if i > 0 {
			lines = append(lines, p.Muted.Of("  …"))
		}
		lines = append(lines, painter.Hunk(hunk, width)...)
	}
	return lines
}

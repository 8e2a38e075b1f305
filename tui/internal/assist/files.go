package assist

import (
	"context"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/sahilm/fuzzy"

	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/field"
	"github.com/agent-muster/muster/tui/internal/theme"
)

const (
	// mark, at the start of a word, opens the list of files.
	mark = "@"
	// maxFiles is how many of a folder's files are offered, and listTimeout how long they are looked for.
	maxFiles    = 100_000
	listTimeout = 5 * time.Second
	// The size of the list, without its border.
	listHeight, narrowestList, widestList = 8, 28, 70
)

// files is the list that completes the word at a field's caret.
type files struct {
	field *field.Model
	// matches are those of paths that the typed text finds, the best first.
	paths, matches []string
	typed          string
	cursor, top    int
}

type filesMsg struct {
	list  *files
	paths []string
}

// listFiles lists what git does not ignore in a folder, or outside a repository all that is not hidden.
func listFiles(list *files, env config.Env, dir string) tea.Cmd {
	return func() tea.Msg {
		ctx, cancel := context.WithTimeout(context.Background(), listTimeout)
		defer cancel()
		// The repository's settings could name a program as its monitor.
		git := exec.CommandContext(ctx, "git", "-c", "core.fsmonitor=false", "ls-files", "-z", "--cached", "--others", "--exclude-standard")
		git.Dir, git.Env = dir, env
		out, err := git.Output()
		if err != nil {
			return filesMsg{list, walk(ctx, dir)}
		}
		paths := slices.Compact(strings.FieldsFunc(string(out), func(r rune) bool { return r == 0 }))
		return filesMsg{list, paths[:min(len(paths), maxFiles)]}
	}
}

func walk(ctx context.Context, dir string) (paths []string) {
	// What cannot be read is not offered.
	_ = fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case ctx.Err() != nil, len(paths) == maxFiles:
			return fs.SkipAll
		case err != nil:
			return fs.SkipDir
		case path == ".":
		case strings.HasPrefix(entry.Name(), ".") && entry.IsDir():
			return fs.SkipDir
		case !strings.HasPrefix(entry.Name(), ".") && !entry.IsDir():
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

func (l *files) shown() bool { return l != nil && len(l.matches) > 0 }

func (l *files) fill(paths []string) {
	l.paths, l.matches, l.typed = paths, paths, ""
	l.narrow()
}

// narrow follows the word at the caret, and reports whether that still starts with the mark.
func (l *files) narrow() bool {
	typed, marked := strings.CutPrefix(cells.Head(l.field.Word(), 200), mark)
	if !marked || typed == l.typed {
		return marked
	}
	among := l.paths
	if strings.HasPrefix(typed, l.typed) {
		among = l.matches
	}
	l.typed, l.matches, l.cursor = typed, among, 0
	if typed != "" {
		l.matches = nil
		for _, match := range fuzzy.Find(strings.ReplaceAll(typed, "\x00", ""), among) {
			l.matches = append(l.matches, match.Str)
		}
		l.cursor = max(0, slices.Index(l.matches, typed))
	}
	return true
}

func (l *files) move(by int) { l.cursor = (l.cursor + by + len(l.matches)) % len(l.matches) }

func (l *files) typedInFull() bool { return l.field.Multiline() && l.matches[l.cursor] == l.typed }

// choice is the file under the cursor: in a message as a mention, and in a single line as a bare path.
func (l *files) choice() string {
	if l.field.Multiline() {
		return field.Mention(l.matches[l.cursor]) + " "
	}
	return l.matches[l.cursor]
}

// Cover draws the list of files, if it is open, over the screen's lines: below the caret, or else above it.
func (m *Model) Cover(f *field.Model, lines []string, caret cells.Point) {
	l := m.files
	if !l.shown() || l.field != f {
		return
	}
	// The last line is the key bar.
	below, screenWidth := len(lines)-caret.Y-2, cells.Width(lines[caret.Y])
	height := min(min(len(l.matches), listHeight)+theme.BoxHeight, max(below, caret.Y))
	rows := height - theme.BoxHeight
	l.top = cells.Window(l.top, l.cursor, rows, len(l.matches))
	var paths []string
	width := narrowestList
	for _, path := range l.matches[l.top:min(l.top+rows, len(l.matches))] {
		paths = append(paths, cells.Line(path))
		width = max(width, cells.Width(cells.Line(path))+2)
	}
	width = min(width, widestList, screenWidth-2)
	corner := cells.Point{X: max(0, min(caret.X-cells.Width(mark+l.typed)-1, screenWidth-width-2)), Y: caret.Y + 1}
	if height > below {
		corner.Y = caret.Y - height
	}
	for at, path := range paths {
		paths[at] = m.kit.Choice(tail(path, width-2), width, l.top+at == l.cursor)
	}
	box := m.kit.Pane("Files", false)
	box.Tight = true
	cells.Cover(lines, box.Around(paths, width+2, height), corner)
}

// tail cuts a path at the front, since its end says the most.
func tail(path string, width int) string {
	if cells.Width(path) <= width {
		return path
	}
	for cells.Width(path) >= width {
		char, _ := cells.Next(path)
		path = path[len(char):]
	}
	return "…" + path
}

package diff

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/ui"
)

// maxQuery is how much of a query counts.
const maxQuery = 1 << 10

// search is what is looked for in a diff. Its zero value is no search.
type search struct {
	query   string
	pattern *regexp.Regexp
	// rows holds the lines and the headings that match, in order. at is the one last gone to.
	rows []int
	at   int
}

func newSearch(query string, s *sheet) search {
	query = cells.Head(strings.ToValidUTF8(query, ""), maxQuery)
	if query == "" {
		return search{}
	}
	found := search{query: query, pattern: regexp.MustCompile("(?i)" + regexp.QuoteMeta(query))}
	lower := strings.ToLower(query)
	for at, r := range s.rows {
		var text string
		switch r.kind {
		case source:
			text = r.line.Text
		case heading:
			text = s.Files[r.file].Path
		}
		if strings.Contains(strings.ToLower(text), lower) {
			found.rows = append(found.rows, at)
		}
	}
	return found
}

func (s search) String() string {
	switch {
	case s.query == "":
		return ""
	case len(s.rows) == 0:
		return "/" + cells.Clip(cells.Line(s.query), 20) + " not found"
	default:
		return fmt.Sprintf("/%s %d of %d", cells.Clip(cells.Line(s.query), 20), s.at+1, len(s.rows))
	}
}

// Query is what is being searched for, or "".
func (m *Model) Query() string { return m.view.search.query }

// Search goes to the first line from the cursor on that has the text, in any case, also in a folded file.
func (m *Model) Search(query string) tea.Cmd {
	if !m.ready() {
		return nil
	}
	m.view.setSearch(query)
	if len(m.view.search.rows) == 0 && query != "" {
		return ui.Say(ui.Info, "No line of the diff has that")
	}
	m.view.goToMatch(0)
	return nil
}

func (v *viewport) setSearch(query string) {
	v.search = newSearch(query, v.page.sheet)
	clear(v.painted)
}

// goToMatch goes a step down or up from the cursor, and round at the ends. With no step, the cursor's own line counts.
func (v *viewport) goToMatch(step int) {
	s, here := &v.search, v.page.stops[v.page.cursor]
	if len(s.rows) == 0 {
		return
	}
	if !here.holds(s.rows[s.at]) {
		var onMatch bool
		s.at, onMatch = slices.BinarySearch(s.rows, here.row)
		if !onMatch {
			step = min(step, 0)
		}
	}
	s.at = (s.at + step + len(s.rows)) % len(s.rows)
	if r := v.page.rows[s.rows[s.at]]; r.kind == source && v.page.isFolded(r.file) {
		v.page.setFolded(r.file, false)
	}
	v.page.reveal(s.rows[s.at], v.height)
}

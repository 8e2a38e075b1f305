package transcript

import (
	"math"
	"regexp"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/ui"
)

// search goes through the whole log, a page at a time, whatever the case of the letters.
type search struct {
	text    string
	pattern *regexp.Regexp
	// at and line are the last match, or how far the search has come.
	at   blockID
	line int
	// seeking is the direction of a search that waits for a page: -1 is up.
	seeking int
}

// Query is the text that is searched for.
func (m *Model) Query() string { return m.search.text }

// Search goes to the last match that is not below the view.
func (m *Model) Search(text string) tea.Cmd {
	m.search = (search{})
	if text == "" {
		return nil
	}
	pattern, err := regexp.Compile("(?i)" + regexp.QuoteMeta(text))
	if err != nil {
		return ui.Say(ui.Warning, "Cannot search for that: "+err.Error())
	}
	m.search = search{text: text, pattern: pattern, at: blockID{seq: math.MaxInt64}, line: math.MaxInt}
	if at := m.lastInView(); at >= 0 && !m.following {
		m.search.at = m.window.blocks[at].id
	}
	return m.next(-1)
}

// Jump opens a run's transcript at a match of the text. The run must be the subject of the next layout.
func (m *Model) Jump(match runtime.Match, text string) {
	m.open(matchPage)
	clear(m.flipped)
	m.run, m.window.match, m.search = artifacts.Run{ID: match.Run}, match, search{}
	if pattern, err := regexp.Compile("(?i)" + regexp.QuoteMeta(text)); err == nil { // Otherwise nothing is marked.
		m.search = search{text: text, pattern: pattern}
	}
}

// showJumpTarget shows the block that Jump asked for: the last one, up to the match's event, that holds the
// text. It may begin before that event, as a tool call's block does before its result.
func (m *Model) showJumpTarget() {
	blocks := m.window.blocks
	if len(blocks) == 0 {
		return
	}
	last := max(0, m.locate(blockID{seq: m.window.match.Seq + 1})-1)
	m.top, m.selected = position{block: last}, blocks[last]
	m.search.at = blocks[last].id
	for at := last; at >= 0 && m.search.pattern != nil; at-- {
		if m.search.pattern.MatchString(blocks[at].whole()) {
			m.search.at = blockID{}
			m.showMatchIn(at, 1)
			return
		}
	}
}

func (m *Model) next(direction int) tea.Cmd {
	if m.search.text == "" {
		return nil
	}
	m.search.seeking = direction
	return m.seek()
}

// seek looks on through the window. If the log goes on beyond it, the search stays open, and the
// page that fetch then reads brings it back here.
func (m *Model) seek() tea.Cmd {
	s, w := &m.search, m.window
	direction := s.seeking
	if direction == 0 {
		return nil
	}
	at := m.locate(s.at)
	if direction < 0 && (at == len(w.blocks) || w.blocks[at].id != s.at) {
		at--
	}
	needle := strings.ToLower(s.text)
	for ; at >= 0 && at < len(w.blocks); at += direction {
		b := w.blocks[at]
		if strings.Contains(strings.ToLower(b.whole()), needle) && m.showMatchIn(at, direction) {
			return nil
		}
	}
	if direction < 0 && w.older || direction > 0 && w.newer || len(w.pages) == 0 {
		if len(w.blocks) > 0 {
			edge := max(0, min(at, len(w.blocks)-1))
			s.at, s.line = w.blocks[edge].id, direction*math.MaxInt
			m.top, m.following = position{block: edge}, false
		}
		return nil
	}
	s.seeking = 0
	if direction < 0 {
		return ui.Say(ui.Info, "No match further up for "+s.text)
	}
	return ui.Say(ui.Info, "No match further down for "+s.text)
}

// showMatchIn shows the next match within a block that holds the text, and reports whether one is left.
func (m *Model) showMatchIn(at, direction int) bool {
	s, b := &m.search, m.window.blocks[at]
	if b.foldable() && (b.kind != tool || b.result != nil && s.pattern.MatchString(b.result.Output+b.result.Diff)) {
		m.flipped[b.id] = !m.unfoldAll
	}
	var matches []int
	for i, line := range m.linesOf(at) {
		if s.pattern.MatchString(cells.Strip(line)) {
			matches = append(matches, i)
		}
	}
	if len(matches) == 0 {
		// The match is broken over two lines, or lies in the part that is too long to draw.
		matches = []int{0}
	}
	for i := range matches {
		line := matches[i]
		if direction < 0 {
			line = matches[len(matches)-1-i]
		}
		if b.id != s.at || direction < 0 && line < s.line || direction > 0 && line > s.line {
			s.at, s.line, s.seeking = b.id, line, 0
			m.selected, m.following = b, false
			m.top = m.move(position{at, line}, -m.height/3)
			return true
		}
	}
	return false
}

func (m *Model) highlight(line string) string {
	pattern := m.search.pattern
	if pattern == nil || !pattern.MatchString(cells.Strip(line)) {
		return line
	}
	mark := func(text string) string { return pattern.ReplaceAllStringFunc(text, m.painter.Match.Of) }
	if marked := cells.Restyle(line, mark); marked != line {
		return marked
	}
	// The match runs across a change of style.
	return mark(cells.Strip(line))
}

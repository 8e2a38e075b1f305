package roster

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/theme"
	"github.com/agent-muster/muster/tui/internal/ui"
	"github.com/agent-muster/muster/tui/internal/words"
)

// Layout scrolls to the selection and draws the pane. It also reports whether a clock is in view.
func (m *Model) Layout(space ui.Space, focused bool) (pane []string, ticking bool) {
	width, height := space.Width-2, space.Height-theme.BoxHeight
	m.scroll(height)
	var lines []string
	m.drawn = m.drawn[:0]
	for at := m.top; at < len(m.rows) && len(lines) < height; at++ {
		r := m.rows[at]
		for _, line := range m.headingLines(at, width, height) {
			id := r.group.id
			if line == "" {
				id = ""
			}
			lines, m.drawn = append(lines, line), append(m.drawn, id)
		}
		if r.entry == nil {
			continue
		}
		view := m.painter().viewOf(r, space.Now)
		ticking = ticking || view.ticking
		for _, line := range view.lines(width-2, m.oneLine) {
			lines, m.drawn = append(lines, m.kit.Choice(line, width, at == m.cursor)), append(m.drawn, r.entry.ID)
		}
	}
	if len(m.rows) == 0 {
		lines = []string{"", cells.Center("No run matches", width), cells.Center(m.kit.Hint(keys.Back, "shows all"), width)}
	}
	box := m.kit.Pane("Fleet", focused)
	box.Tight, box.Note, box.Foot = true, m.kit.Attention.Of(m.outline.note()), m.foot()
	box.Foot = words.Join("  ", m.upcoming.line(m.kit, space.Now, space.Width-cells.Width(box.Foot)-9), box.Foot)
	return box.Around(lines, space.Width, space.Height), ticking
}

// scroll looks only at the rows between the cursor and one screen above it.
func (m *Model) scroll(height int) {
	if len(m.rows) == 0 {
		m.top = 0
		return
	}
	m.top = max(min(m.top, m.cursor), m.highestTop(m.cursor, height))
	m.top = min(m.top, m.highestTop(len(m.rows)-1, height))
}

// highestTop returns the first row from which row last is still in view.
func (m *Model) highestTop(last, height int) int {
	top, used := last, m.painter().rowHeight(m.rows[last])+1
	for ; top > 0; top-- {
		used += m.painter().rowHeight(m.rows[top-1])
		if m.rows[top-1].group != m.rows[top].group {
			used += headingHeight(height)
		}
		if used > height {
			break
		}
	}
	return top
}

// headingHeight leaves out the gap between groups where lines are scarce.
func headingHeight(height int) int {
	if height < 16 {
		return 1
	}
	return 2
}

// headingLines keeps the heading of the top row in view, however far its group has scrolled.
func (m *Model) headingLines(at, width, height int) []string {
	g := m.rows[at].group
	if at > m.top && m.rows[at-1].group == g {
		return nil
	}
	style := m.kit.Muted
	if g.urgent {
		style = m.kit.Attention
	}
	title := style.And(m.kit.Bold).Of(cells.Line(g.title)) + " " + m.kit.Muted.Of(strconv.Itoa(len(g.trees)))
	if g.folded {
		title += m.kit.Muted.Of(" ▸")
	}
	title = m.kit.Choice(title, width, at == m.cursor && m.OnFoldedGroup())
	if at == m.top || headingHeight(height) == 1 {
		return []string{title}
	}
	return []string{"", title}
}

func (m *Model) foot() string {
	if len(m.rows) == 0 || m.OnFoldedGroup() {
		return ""
	}
	headingsAbove, _ := slices.BinarySearch(m.headings, m.cursor)
	place := m.kit.Muted.Of(fmt.Sprintf("%d of %d", m.cursor+1-headingsAbove, len(m.rows)-len(m.headings)))
	if marked := len(m.Marked()); marked > 0 {
		return m.kit.Accent.Of(fmt.Sprintf("%d marked", marked)) + "  " + place
	}
	return place
}

// Welcome draws what stands in place of both panes while the fleet is empty.
func (m *Model) Welcome(space ui.Space) []string {
	width := space.Width - theme.BoxWidth
	lines := []string{
		m.kit.Bold.Of("No runs yet"), "",
		"Press " + m.kit.Accent.And(m.kit.Bold).Of(m.kit.Keys.Key(keys.New)) + " to launch an agent.", "",
		m.kit.Muted.Of("From a shell:"),
		m.kit.Code.Of(`muster run scout "Map this project"`), "",
		m.kit.Muted.Of("To see a fleet at work, with no key:"),
		m.kit.Code.Of("muster demo"),
	}
	for i, line := range lines {
		lines[i] = cells.Center(line, width)
	}
	above := cells.Block(nil, width, (space.Height-theme.BoxHeight-len(lines))/2)
	box := m.kit.Pane("Fleet", true)
	box.Foot = m.upcoming.line(m.kit, space.Now, width-4)
	return box.Around(append(above, lines...), space.Width, space.Height)
}

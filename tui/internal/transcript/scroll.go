package transcript

import "github.com/agent-muster/muster/tui/internal/cells"

// position is a line of a block. The block after the last is the epilogue.
type position struct{ block, line int }

func (p position) before(other position) bool {
	return p.block < other.block || p.block == other.block && p.line < other.line
}

// linesOf returns a block's lines, after the gap that parts it from the one before.
func (m *Model) linesOf(at int) []string {
	blocks := m.window.blocks
	var lines []string
	if at >= len(blocks) {
		lines = m.epilogue
	} else {
		b := blocks[at]
		lines = m.painter.lines(b, drawOptions{m.width, m.unfoldAll != m.flipped[b.id], m.isLive(b)})
	}
	if len(lines) > 0 && m.hasGap(at) {
		return append([]string{""}, lines...)
	}
	return lines
}

func (m *Model) isLive(b *block) bool {
	return b.kind == tool && m.run.State.Live() || b.kind == exchange && (m.run.State.Live() || len(m.run.Requests) > 0)
}

// hasGap keeps a row of tool calls and notices together.
func (m *Model) hasGap(at int) bool {
	blocks := m.window.blocks
	terse := func(b *block) bool { return b.kind == tool || b.kind == notice || b.kind == thinking }
	return at > 0 && (at >= len(blocks) || !terse(blocks[at]) || !terse(blocks[at-1]))
}

// move returns the position so many lines down or up, within the window.
func (m *Model) move(from position, by int) position {
	last := len(m.window.blocks)
	at := position{min(from.block, last), from.line + by}
	for at.line < 0 && at.block > 0 {
		at.block--
		at.line += len(m.linesOf(at.block))
	}
	for at.block < last && at.line >= len(m.linesOf(at.block)) {
		at.line -= len(m.linesOf(at.block))
		at.block++
	}
	at.line = max(at.line, 0)
	return at
}

// end is the top of the view when its last line is the last of the window.
func (m *Model) end() position {
	last := len(m.window.blocks)
	return m.move(position{last, len(m.linesOf(last))}, -m.height)
}

func (m *Model) scroll(by int) {
	m.top = m.move(m.top, by)
	atEnd := !m.top.before(m.end())
	if m.following = atEnd && !m.window.newer; m.following {
		m.unseen = 0
	}
}

// show scrolls just enough to bring the position into view.
func (m *Model) show(at position) {
	if at.before(m.top) {
		m.top, m.following = at, false
	} else if lowest := m.move(at, 1-m.height); m.top.before(lowest) {
		m.top, m.following = lowest, false
	}
}

func (m *Model) view() []string {
	blocks := m.window.blocks
	m.top = m.move(m.top, 0)
	m.drawn = m.drawn[:0]
	var view []string
	for at, skip := m.top.block, m.top.line; at <= len(blocks) && len(view) < m.height; at, skip = at+1, 0 {
		var b *block
		if at < len(blocks) {
			b = blocks[at]
		}
		lines := m.linesOf(at)
		for i := skip; i < len(lines) && len(view) < m.height; i++ {
			line, owner := m.highlight(lines[i]), b
			if i == 0 && m.hasGap(at) {
				owner = nil
			}
			if owner != nil && owner == m.selected {
				line = m.painter.Selected.Under(cells.Fit(line, m.width))
			}
			view, m.drawn = append(view, line), append(m.drawn, owner)
		}
	}
	return view
}

// Selection reports whether a line in view is part of the selected block.
func (m *Model) Selection(line int) bool {
	return m.selected != nil && line < len(m.drawn) && m.drawn[line] == m.selected
}

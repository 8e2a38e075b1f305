// Package timeline is the tab that draws a run, or a workflow's children, against time.
package timeline

import (
	"cmp"
	"slices"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/theme"
	"github.com/agent-muster/muster/tui/internal/ui"
	"github.com/agent-muster/muster/tui/internal/words"
)

// Log reads a run's events from its start.
type Log interface {
	EventsAfter(id string, offset int64) (artifacts.Page, error)
}

// Model is the tab.
type Model struct {
	kit      ui.Kit
	log      Log
	reader   *reader
	lines    []string
	scroller ui.Scroller
}

// reader goes through one run's log, a page at a time.
type reader struct {
	history
	run            string
	offset, readAt int64
	more, busy     bool
	err            error
}

type pageMsg struct {
	reader *reader
	page   artifacts.Page
	err    error
}

// New returns the tab.
func New(kit ui.Kit, log Log) *Model { return &Model{kit: kit, log: log, reader: &reader{}} }

// Title names the tab.
func (m *Model) Title() string { return "Timeline" }

// Layout draws the chart, and reads on if the log has grown.
func (m *Model) Layout(subject *ui.Subject, space ui.Space) ([]string, tea.Cmd) {
	if subject.Run.ID != m.reader.run {
		m.reader, m.scroller = &reader{run: subject.Run.ID, more: true}, ui.Scroller{}
	}
	r := m.reader
	var cmd tea.Cmd
	if !r.busy && (r.more || r.readAt != subject.Run.Seq) {
		r.busy, r.readAt = true, subject.Run.Seq
		log, id, offset := m.log, r.run, r.offset
		cmd = func() tea.Msg {
			page, err := log.EventsAfter(id, offset)
			return pageMsg{r, page, err}
		}
	}
	m.lines = m.draw(subject, space)
	return m.scroller.Cut(m.lines, space.Height), cmd
}

// Update takes in a page.
func (m *Model) Update(msg tea.Msg) tea.Cmd {
	if msg, ok := msg.(pageMsg); ok && msg.reader == m.reader {
		r := m.reader
		r.busy, r.more, r.err = false, msg.page.More, msg.err
		if msg.err == nil {
			r.offset = msg.page.End
		}
		for _, event := range msg.page.Events {
			r.take(event)
		}
	}
	return nil
}

// chart maps a stretch of time to columns.
type chart struct {
	kit             ui.Kit
	from, to        time.Time
	labels, columns int
}

const totalWidth = 7

func (c chart) column(at time.Time) int {
	share := float64(at.Sub(c.from)) / float64(max(c.to.Sub(c.from), 1))
	return max(0, min(int(share*float64(c.columns)), c.columns-1))
}

// fill sets the columns of a stretch, of which even the shortest gets one.
func (c chart) fill(bar []bool, from, to time.Time) {
	first := c.column(from)
	last := c.column(to) - 1
	if !to.Before(c.to) {
		last++
	}
	for at := first; at <= max(first, last); at++ {
		bar[at] = true
	}
}

func (c chart) row(label string, bar []bool, style theme.Style, total time.Duration) string {
	var drawn strings.Builder
	for len(bar) > 0 {
		length := slices.Index(bar, !bar[0])
		if length < 0 {
			length = len(bar)
		}
		if bar[0] {
			drawn.WriteString(style.Of(cells.Repeat("■", length)))
		} else {
			drawn.WriteString(c.kit.Border.Of(cells.Repeat("·", length)))
		}
		bar = bar[length:]
	}
	sum := words.Brief(total)
	return cells.Fit(label, c.labels-1) + " " + drawn.String() + cells.Blank(totalWidth-cells.Width(sum)) + sum
}

func (m *Model) draw(subject *ui.Subject, space ui.Space) []string {
	r := m.reader
	if r.err != nil {
		return m.kit.Failed.Each(cells.Wrap("Cannot read the run's events: "+cells.Line(r.err.Error()), space.Width))
	}
	if len(r.spans) == 0 {
		return nil
	}
	c := chart{kit: m.kit, from: r.spans[0].from, to: words.AsOf(&subject.Run, space.Now), labels: 9}
	if !subject.Run.State.Live() || r.more {
		c.to = r.spans[len(r.spans)-1].from
	}
	if len(subject.Children) > 0 {
		c.labels = min(18, space.Width/3)
	}
	c.columns = max(1, space.Width-c.labels-totalWidth)

	lines := m.children(c, subject.Children)
	if len(lines) == 0 {
		lines = m.phases(c)
	}
	marks := slices.Repeat([]string{"─"}, c.columns)
	for _, mark := range r.marks {
		marks[c.column(mark.at)] = mark.glyph
	}
	clock := func(at time.Time) string { return at.In(space.Now.Location()).Format(time.TimeOnly) }
	lines = append(lines,
		cells.Blank(c.labels)+m.kit.Muted.Of(strings.Join(marks, "")),
		cells.Blank(c.labels)+m.kit.Muted.Of(cells.Spread(clock(c.from), clock(c.to), c.columns)), "",
		m.kit.Muted.Of(clock(c.from))+" "+m.kit.Accent.Of("●")+" launched")
	for _, mark := range r.marks {
		lines = append(lines, m.kit.Muted.Of(clock(mark.at))+" "+m.kit.Accent.Of(mark.glyph)+" "+mark.text)
	}
	return lines
}

func (m *Model) phases(c chart) []string {
	var totals [phases]time.Duration
	var bars [phases][]bool
	for p := range bars {
		bars[p] = make([]bool, c.columns)
	}
	spans := m.reader.spans
	for i, s := range spans {
		until := c.to
		if i+1 < len(spans) {
			until = spans[i+1].from
		}
		if s.phase != ended && until.After(s.from) {
			totals[s.phase] += until.Sub(s.from)
			c.fill(bars[s.phase], s.from, until)
		}
	}
	styles := [phases]theme.Style{m.kit.Accent, m.kit.Working, m.kit.Attention, m.kit.Muted, m.kit.Parked}
	var lines []string
	for p := range phases {
		lines = append(lines, c.row(p.label(), bars[p], styles[p], totals[p]))
	}
	return lines
}

func (m *Model) children(c chart, children []artifacts.Run) []string {
	var lines []string
	for i := range children {
		child, bar := &children[i], make([]bool, c.columns)
		until := child.Changed
		if child.State.Live() {
			until = c.to
		}
		c.fill(bar, child.Created, until)
		glyph, style := m.kit.Run(child)
		label := style.Of(glyph) + " " + cells.Line(cmp.Or(child.Key, words.ID(child.Label())))
		lines = append(lines, c.row(label, bar, style, until.Sub(child.Created)))
	}
	return lines
}

// Act scrolls.
func (m *Model) Act(action keys.Action) (tea.Cmd, bool) { return nil, m.scroller.Act(action) }

// Click does nothing.
func (m *Model) Click(int) {}

// Status says whether the log is still being read, or there is more below.
func (m *Model) Status() string {
	switch {
	case m.reader.more:
		return m.kit.Muted.Of("reading…")
	case m.scroller.Below() > 0:
		return m.kit.Muted.Of("↓ more")
	default:
		return ""
	}
}

// Text is the chart without its colours.
func (m *Model) Text() string { return cells.Strip(strings.Join(m.lines, "\n")) }

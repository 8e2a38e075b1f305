package bars

import (
	"slices"
	"time"

	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/ui"
)

// linger is how long a notice of plain information stays.
const linger = 4 * time.Second

// Notices holds what the user was last told. A warning or a failure stays until the next key.
type Notices struct {
	lasting []ui.NoticeMsg
	passing string
	until   time.Time
}

// Add shows a notice.
func (n *Notices) Add(notice ui.NoticeMsg, now time.Time) {
	switch {
	case notice.Tone == ui.Info:
		n.passing, n.until = notice.Text, now.Add(linger)
	case !slices.ContainsFunc(n.lasting, func(shown ui.NoticeMsg) bool { return shown.Text == notice.Text && notice.Items == nil }):
		n.lasting, n.passing = append(n.lasting[max(0, len(n.lasting)-9):], notice), ""
	}
}

// Clear removes them all.
func (n *Notices) Clear() { *n = Notices{} }

// Passing reports whether a notice is shown that will disappear without a key.
func (n *Notices) Passing(now time.Time) bool { return n.passing != "" && now.Before(n.until) }

// Lines draws the notices in at most the space's height, the latest last.
func (n *Notices) Lines(kit ui.Kit, space ui.Space) []string {
	notices := n.lasting
	if n.Passing(space.Now) {
		notices = append(slices.Clip(notices), ui.NoticeMsg{Text: n.passing})
	}
	var lines []string
	for _, notice := range slices.Backward(notices) {
		glyph, style := kit.Accent.Of(" › "), kit.Plain
		switch notice.Tone {
		case ui.Warning:
			glyph, style = kit.Attention.Of(" ▲ "), kit.Attention
		case ui.Failure:
			glyph, style = kit.Failed.Of(" ✗ "), kit.Failed
		}
		more := cells.Indent(style.Each(cells.Wrap(cells.Line(notice.Text), space.Width-4)), glyph, "   ")
		more = append(more, itemLines(kit, notice.Items, space.Width, space.Height-len(lines)-len(more))...)
		lines = append(more[:min(len(more), max(0, space.Height-len(lines)))], lines...)
	}
	return cells.Block(lines, space.Width, len(lines))
}

// Package menu is a list to choose from, which typing filters.
//
// The list of Bubbles turns pages and filters in a mode of its own, through a command whose result the
// next key can overtake.
package menu

import (
	"cmp"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/sahilm/fuzzy"

	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/field"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/ui"
)

// Item is one choice. Its texts are untrusted.
type Item struct {
	// Value is what choosing it gives.
	Value             string
	Name, About, Note string
	// Short stands for Name where the names would be cut.
	Short string
	// Aliases are other words that find it.
	Aliases []string
	// Unavailable says why it cannot be chosen.
	Unavailable string
}

// Model is the list and its filter.
type Model struct {
	kit    ui.Kit
	filter *field.Model
	// Loose lets the letters of the filter match a name with gaps between them.
	Loose        bool
	items, shown []Item
	cursor, top  int
	height       int
}

// New returns an empty menu.
func New(kit ui.Kit, placeholder string) *Model {
	return &Model{kit: kit, filter: field.Line(kit, placeholder)}
}

// SetItems replaces the choices, and keeps the cursor on the same item.
func (m *Model) SetItems(items []Item) {
	current, _ := m.Current()
	m.items = items
	m.refilter()
	m.Point(current.Value)
}

// Reset clears the filter, and points at the item with this value.
func (m *Model) Reset(value string) {
	m.filter.Set("")
	m.refilter()
	m.Point(value)
}

// Point moves the cursor to the item with this value, if it is shown.
func (m *Model) Point(value string) {
	if at := slices.IndexFunc(m.shown, func(item Item) bool { return item.Value == value }); at >= 0 {
		m.cursor = at
	}
}

// Field returns the field that typing goes to.
func (m *Model) Field() *field.Model { return m.filter }

// Typed is the filter's text.
func (m *Model) Typed() string { return strings.TrimSpace(m.filter.Value()) }

// Len is how many items there are, whatever the filter.
func (m *Model) Len() int { return len(m.items) }

// Current is the item under the cursor.
func (m *Model) Current() (Item, bool) {
	if m.cursor < len(m.shown) {
		return m.shown[m.cursor], true
	}
	return Item{}, false
}

// Key moves or types.
func (m *Model) Key(key tea.KeyMsg) {
	switch m.kit.Keys.Action(keys.Dialog, key) {
	case keys.Above, keys.PriorField:
		m.cursor--
	case keys.Below, keys.NextField:
		m.cursor++
	case keys.PageAbove:
		m.cursor -= m.height
	case keys.PageBelow:
		m.cursor += m.height
	default:
		before := m.filter.Value()
		m.filter.Key(key)
		if m.filter.Value() != before {
			m.refilter()
		}
	}
	m.cursor = max(0, min(m.cursor, len(m.shown)-1))
}

// refilter lists exact names first, in the case typed and then in any, then names that match, then descriptions that hold the text.
func (m *Model) refilter() {
	typed := strings.ToLower(cells.Head(m.Typed(), 200))
	m.shown, m.cursor = m.items, 0
	if typed == "" {
		return
	}
	var order []int
	for at, item := range m.items {
		if item.Name == m.Typed() || slices.Contains(item.Aliases, m.Typed()) {
			order = append(order, at)
		}
	}
	names := make([]string, len(m.items))
	for at, item := range m.items {
		names[at] = strings.Join(append([]string{item.Name}, item.Aliases...), " ")
		if strings.EqualFold(item.Name, typed) || slices.Contains(item.Aliases, typed) {
			order = append(order, at)
		}
	}
	if m.Loose {
		for _, match := range fuzzy.Find(strings.ReplaceAll(typed, "\x00", ""), names) {
			order = append(order, match.Index)
		}
	}
	for at, item := range m.items {
		if strings.Contains(strings.ToLower(item.About), typed) {
			order = append(order, at)
		}
	}
	m.shown = nil
	seen := map[int]bool{}
	for _, at := range order {
		if !seen[at] {
			seen[at], m.shown = true, append(m.shown, m.items[at])
		}
	}
}

// Click moves to the item on a line of the drawing, and reports whether there is one.
func (m *Model) Click(line int) bool {
	at := m.top + line - headHeight
	if line < headHeight || line >= headHeight+m.height || at >= len(m.shown) {
		return false
	}
	m.cursor = at
	return true
}

const headHeight = 2

// names returns how the items are named in a list of this width, and the width of that column.
func (m *Model) names(width int) (nameOf func(Item) string, nameWidth int) {
	room := width - 4
	if slices.ContainsFunc(m.items, func(item Item) bool { return item.About != "" }) {
		room = width / 3
	}
	if nameOf = func(item Item) string { return cells.Line(item.Name) }; m.widest(nameOf) > room {
		nameOf = func(item Item) string { return cells.Line(cmp.Or(item.Short, item.Name)) }
	}
	return nameOf, min(m.widest(nameOf), room)
}

func (m *Model) widest(text func(Item) string) (width int) {
	for _, item := range m.items {
		width = max(width, cells.Width(text(item)))
	}
	return width
}

// Cuts reports whether a list of this width is too narrow for some item's description.
func (m *Model) Cuts(width int) bool {
	_, nameWidth := m.names(width)
	return nameWidth+m.widest(func(item Item) string { return cells.Line(item.About) })+4 > width
}

// Lines draws the filter and the list, as exactly height lines for a tight box.
func (m *Model) Lines(width, height int) []string {
	kit := m.kit
	lines := []string{" " + kit.Accent.Of("› ") + m.filter.Lines(width-4, 1, true)[0], kit.Border.Of(cells.Repeat("─", width))}
	m.height = max(1, height-headHeight)
	m.top = cells.Window(m.top, m.cursor, m.height, len(m.shown))
	nameOf, nameWidth := m.names(width)
	for at := m.top; at < min(m.top+m.height, len(m.shown)); at++ {
		item := m.shown[at]
		name, about := kit.Accent.And(kit.Bold), kit.Plain
		if item.Unavailable != "" {
			name, about = kit.Muted, kit.Muted
		}
		line := name.Of(cells.Fit(nameOf(item), nameWidth)) + "  " + about.Of(cells.Line(item.About))
		lines = append(lines, kit.Choice(cells.Spread(line, kit.Muted.Of(cells.Line(item.Note)), width-2), width, at == m.cursor))
	}
	if len(m.shown) == 0 && len(m.items) > 0 {
		lines = append(lines, kit.Muted.Of(" Nothing matches"))
	}
	return cells.Block(lines, width, height)
}

// Package keys is the one key map, which feeds the handlers, the key bar, the help and the reference.
package keys

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/config/suggest"
)

// Map holds the bindings in force.
type Map struct{ bindings []Binding }

// Hint is an entry of the key bar.
type Hint struct {
	Action Action
	Label  string
}

// NewMap returns the default bindings with the overrides of ui.keys, and a warning for each that it
// ignores or that leaves another action without a key.
func NewMap(overrides map[string][]string) (*Map, []string) {
	m := &Map{defaults()}
	var warnings []string
	for _, name := range slices.Sorted(maps.Keys(overrides)) {
		if err := m.rebind(Action(name), overrides[name]); err != nil {
			warnings = append(warnings, "ui.keys: "+err.Error())
		}
	}
	for _, binding := range m.bindings {
		if _, meant := overrides[string(binding.Action)]; len(binding.Keys()) == 0 && !meant {
			warnings = append(warnings, fmt.Sprintf("ui.keys: %q has lost its key to another action; give it a new one", binding.Action))
		}
	}
	return m, warnings
}

func (m *Map) rebind(action Action, keys []string) error {
	var names []string
	for _, binding := range m.bindings {
		names = append(names, string(binding.Action))
	}
	at := slices.Index(names, string(action))
	if at < 0 {
		return fmt.Errorf("there is no action %q%s", action, suggest.Hint(string(action), names))
	}
	known := keyNames()
	for _, name := range keys {
		if bare := strings.TrimPrefix(name, "alt+"); utf8.RuneCountInString(bare) != 1 && !slices.Contains(known, bare) {
			return fmt.Errorf("%s: there is no key %q%s", action, name, suggest.Hint(name, known))
		}
	}
	for i, other := range m.bindings {
		if other.Scope == m.bindings[at].Scope {
			m.bindings[i].SetKeys(slices.DeleteFunc(other.Keys(), func(name string) bool { return slices.Contains(keys, name) })...)
		}
	}
	m.bindings[at].SetKeys(slices.Clone(keys)...)
	return nil
}

// keyNames lists the keys that are not characters, which Bubble Tea numbers on both sides of zero.
func keyNames() []string {
	names := []string{"space"}
	for kind := tea.KeyF20; kind <= tea.KeyBackspace; kind++ {
		if name := kind.String(); len(name) > 1 && kind != tea.KeyRunes {
			names = append(names, name)
		}
	}
	return names
}

// pressed is a key under the name that ui.keys knows it by.
type pressed tea.KeyMsg

func (p pressed) String() string {
	name, isSpace := strings.CutSuffix(tea.KeyMsg(p).String(), " ")
	if isSpace {
		return name + "space"
	}
	return name
}

// Action returns what the key does in the scope. A paste never acts as a key.
func (m *Map) Action(scope Scope, msg tea.KeyMsg) Action {
	for _, binding := range m.bindings {
		if !msg.Paste && binding.Scope == scope && key.Matches(pressed(msg), binding.Binding) {
			return binding.Action
		}
	}
	return None
}

// Keys returns the keys of an action.
func (m *Map) Keys(action Action) []string {
	for _, binding := range m.bindings {
		if binding.Action == action {
			return binding.Keys()
		}
	}
	return nil
}

// OptionOf returns which option of a card the key picks, from 0, or -1.
func (m *Map) OptionOf(msg tea.KeyMsg) int {
	if msg.Paste {
		return -1
	}
	return slices.Index(m.Keys(Option), pressed(msg).String())
}

// Key returns an action's first key as it is shown, or "" if it has none.
func (m *Map) Key(action Action) string {
	keys := m.Keys(action)
	if len(keys) == 0 {
		return ""
	}
	if arrow, ok := map[string]string{"up": "↑", "down": "↓", "left": "←", "right": "→"}[keys[0]]; ok {
		return arrow
	}
	return keys[0]
}

// Bindings returns those of a scope, in the order of the help.
func (m *Map) Bindings(scope Scope) []Binding {
	return slices.DeleteFunc(slices.Clone(m.bindings), func(b Binding) bool { return b.Scope != scope })
}

// Label writes all the keys of the binding, with a row of digits as a range.
func (b Binding) Label() string {
	const digits = "0 1 2 3 4 5 6 7 8 9"
	label := strings.Join(b.Keys(), " ")
	if len(b.Keys()) > 2 && strings.Contains(digits, label) {
		return label[:1] + "-" + label[len(label)-1:]
	}
	return label
}

// Reference writes the map as Markdown tables, for the manual.
func (m *Map) Reference() string {
	var text strings.Builder
	var scope Scope
	for _, binding := range m.bindings {
		if binding.Scope != scope {
			scope = binding.Scope
			fmt.Fprintf(&text, "\n### %s\n\n| Keys | Does | Name in `ui.keys` |\n|---|---|---|\n", scope)
		}
		fmt.Fprintf(&text, "| `%s` | %s | `%s` |\n", strings.ReplaceAll(binding.Label(), " ", "` `"), binding.Help().Desc, binding.Action)
	}
	return text.String()
}

package keys

import (
	"slices"
	"testing"
)

func TestNoKeyOrActionIsBoundTwice(t *testing.T) {
	seen := map[string]bool{}
	for _, binding := range defaults() {
		for _, name := range append([]string{"action " + string(binding.Action)}, binding.Keys()...) {
			if name != "action "+string(binding.Action) {
				name = string(binding.Scope) + name
			}
			if seen[name] {
				t.Errorf("%s is bound twice", name)
			}
			seen[name] = true
		}
		if err := (&Map{defaults()}).rebind(binding.Action, binding.Keys()); err != nil {
			t.Error(err)
		}
	}
}

func TestBadOverridesAreNamedAndIgnored(t *testing.T) {
	m, warnings := NewMap(map[string][]string{"parc": {"P"}, "fork": {"ctrl+ff"}, "stop": {"p"}})
	want := []string{
		`ui.keys: fork: there is no key "ctrl+ff"; did you mean "ctrl+f"?`,
		`ui.keys: there is no action "parc"; did you mean "park"?`,
		`ui.keys: "park" has lost its key to another action; give it a new one`,
	}
	if !slices.Equal(warnings, want) || m.Key(Fork) != "f" || m.Key(Stop) != "p" {
		t.Errorf("got %q, with fork on %q and stop on %q", warnings, m.Key(Fork), m.Key(Stop))
	}
}

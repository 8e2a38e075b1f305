package launch

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agent-muster/muster/config/suggest"
)

// maxName is the longest name of a run, in characters.
const maxName = 100

func (l *Launcher) checkName(name string) error {
	switch {
	case name == "":
		return nil
	case utf8.RuneCountInString(name) > maxName:
		return fmt.Errorf("the name is longer than %d characters; choose a shorter one", maxName)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, func(r rune) bool { return unicode.IsControl(r) && r != '\t' }):
		return fmt.Errorf("the name %q holds a control character; choose a plain one", name)
	case strings.HasPrefix(name, "-") || strings.TrimSpace(name) != name:
		return fmt.Errorf("the name %q begins with a dash, or has space around it; choose one that can be typed as an argument", name)
	case l.site.Store.Has(name):
		return fmt.Errorf("the name %q is the id of a run; choose another", name)
	}
	for _, namesake := range l.site.Store.Named(name) {
		if status, err := l.site.Store.Load(namesake.ID); err == nil && !status.Run.State.Ended() {
			return fmt.Errorf("the name %q belongs to run %s, which is %s; choose another, or stop that run", name, namesake.ID, status.Run.State)
		}
	}
	return nil
}

func checkOptions(spec Spec) error {
	presets := []string{"ask", "edits", "all"}
	switch {
	case spec.Timeout < 0:
		return errors.New("the timeout is negative; give one such as 30m, or 0 for none")
	case spec.Permissions != "" && !slices.Contains(presets, spec.Permissions):
		return fmt.Errorf("the permissions %q are not ask, edits or all%s", spec.Permissions, suggest.Hint(spec.Permissions, presets))
	}
	return nil
}

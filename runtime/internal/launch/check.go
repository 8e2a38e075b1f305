package launch

import (
	"errors"
	"fmt"
	"slices"

	"github.com/agent-muster/muster/config/suggest"
)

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

package runner

import (
	"fmt"
	"path/filepath"

	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/keeper"
)

// RefuseAgent fails if this process is a command or a gate of one of the fleet's runs, on any driver.
// deed is what only a person may do, as in "land work".
func (s Site) RefuseAgent(deed string) error {
	for _, lockFile := range keeper.Above() {
		dir := filepath.Dir(lockFile)
		if id := filepath.Base(dir); config.SameFile(dir, s.Store.Dir(id)) {
			return fmt.Errorf("only a person can %s, and this command was started by run %s; tell your supervisor that the work is ready", deed, id)
		}
	}
	return nil
}

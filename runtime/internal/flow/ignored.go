package flow

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-muster/muster/runtime/internal/runner"
)

// ignoredOfFile, in the directory of a tree's top run, lists the children whose applied work had ignored
// files. No snapshot holds those, so the worktree of each later child is given them.
const ignoredOfFile = "ignored-of"

func (c *childPlanner) ignoredOfPath() string {
	top := runner.TopOf(c.parent)
	return filepath.Join(c.flows.site.Store.Dir(top), ignoredOfFile)
}

// ignoredOf returns those children, the latest first.
func (c *childPlanner) ignoredOf() []string {
	list, _ := os.ReadFile(c.ignoredOfPath()) // Most workflows have none.
	ids := strings.Fields(string(list))
	slices.Reverse(ids)
	return ids
}

// handOnIgnored adds a child to them, if its work has any.
func (c *childPlanner) handOnIgnored(id string) error {
	status, err := c.flows.work.Host(id)
	if err != nil || len(status.Run.SeenWork().Ignored) == 0 {
		return err
	}
	list, err := os.OpenFile(c.ignoredOfPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(list, id)
	return errors.Join(err, list.Close())
}

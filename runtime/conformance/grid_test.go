package conformance

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/agent-muster/muster/agents/drivers"
	"github.com/agent-muster/muster/agents/drivers/drivertest"
	"github.com/agent-muster/muster/testdata/fleettest"
	"github.com/agent-muster/muster/testdata/poll"
)

var wholeGrid = flag.Bool("whole-grid", false, "run every row on every driver through a grid")

// whyLocal says why a row cannot hold on another machine, or is empty.
func whyLocal(name string) string {
	return map[string]string{
		"resumes a run of format 1":                     "a run in a grid is of format 2",
		"guard: moves the environment to the worktree":  "the desk's environment does not travel",
		"guard: asks about a file that runs commands":   "the git settings of the desk's checkout do not travel",
		"guard: refuses a guard that is not understood": "a run is resumed with the rules that were sent at its launch, and not with the desk's",
		"own: says that there is no such command":       "only the host's CLI knows its commands, so the launch cannot refuse one",
	}[name]
}

// tellingRows names the rows that a driver runs through a grid without -whole-grid. With the real CLIs at hand, the built-in driver runs all.
func tellingRows(driver string) []string {
	const sandbox = "sandbox: works there"
	switch driver {
	case drivers.Builtin:
		return []string{
			"works and answers", "steers with a picture", "delivers a storm of steers once each", "parks and resumes", "resumes after SIGKILL",
			"forks from where the source stood", "stops with nothing left", "has a watchdog", "keeps an approval through a park", "obeys the rules",
			"guard: follows no link out of an untrusted project", "guard: asks before it changes the checkout",
			"sandbox: has pictures and caches", "works in its own worktree",
		}
	case drivers.Pi, drivers.Codex:
		return []string{"works and answers", "parks and resumes", "approves, denies and allows for good", "forks a run at work", sandbox}
	case drivers.Claude:
		return []string{"works and answers", "parks and resumes", "runs no hook of an untrusted project", "forks a run at work", sandbox}
	case qwen:
		return []string{"works and answers", "parks and resumes", "approves and denies", sandbox}
	case drivers.Command:
		return []string{"can only be stopped", "is told of its checkout", sandbox}
	}
	return nil
}

// TestThroughAGrid runs the tables from a desk, on a host.
func TestThroughAGrid(t *testing.T) {
	poll.TakesLong(t)
	for _, driver := range append(modelDrivers(), drivers.Command) {
		isWhole := *wholeGrid || driver == drivers.Builtin && os.Getenv(drivertest.PathVar) != ""
		if !isWhole && tellingRows(driver) == nil {
			continue
		}
		t.Run(driver, func(t *testing.T) {
			needDriver(t, driver)
			for i, row := range gridTableOf(driver) {
				if !row.isFor(driver) || !isWhole && !slices.Contains(tellingRows(driver), row.name) {
					continue
				}
				t.Run(row.name, func(t *testing.T) {
					if why := whyLocal(row.name); why != "" {
						t.Skip(why)
					} else if strings.HasPrefix(row.name, "sandbox:") {
						fleettest.NeedSandbox(t)
					}
					t.Parallel()
					row.run(newFarWorld(t, driver, apiOfRow(driver, i), onOfRow(row, i)))
				})
			}
		})
	}
}

// gridTableOf adds the rows of the sandbox and of worktrees, which on one machine have tests of their own.
func gridTableOf(driver string) []row {
	if driver == drivers.Command {
		return append(commandTable(), row{"sandbox: works there", holdsACommand, nil})
	}
	native := only(drivers.Builtin, drivers.Pi, drivers.Claude, drivers.Codex)
	return append(tableOf(driver),
		row{"sandbox: has pictures and caches", usesWhatIsOutsideItsSandbox, native},
		row{"sandbox: works there", worksInASandbox, nil},
		row{"works in its own worktree", worksInItsOwnWorktree, native})
}

// onOfRow lets two rows in three be movable, which the hub grants only to the built-in driver.
// A movable run whose runner is killed is never seen lost, since it goes on by itself.
func onOfRow(r row, index int) string {
	if index%3 == 0 || strings.Contains(r.name, "SIGKILL") {
		return pinned
	}
	return movable
}

func TestTheRowsThatAreNamedForAGridExist(t *testing.T) {
	for _, driver := range append(modelDrivers(), drivers.Command) {
		for _, name := range tellingRows(driver) {
			isNamed := func(r row) bool { return r.name == name && r.isFor(driver) }
			if !slices.ContainsFunc(gridTableOf(driver), isNamed) || whyLocal(name) != "" {
				t.Errorf("%s cannot run the row %q through a grid", driver, name)
			}
		}
	}
}

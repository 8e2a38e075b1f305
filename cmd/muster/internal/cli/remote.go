package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

// on declares --on.
func (f *flagSet) on(value *string) {
	f.word(value, "on", "run it on this `MACHINE` of the grid: a name, labels with commas, any or here", completeOn)
}

func completeOn(a *app) []candidate {
	labels := fromFleet(a, knownMachines, func(machine runtime.Machine) (found []candidate) {
		for _, label := range machine.Labels {
			found = append(found, candidate{label, "a host with this label"})
		}
		return found
	})
	slices.SortFunc(labels, func(a, b candidate) int { return cmp.Compare(a.word, b.word) })
	return slices.Concat(completeMembers(takesRuns)(a), slices.Compact(labels), []candidate{{"any", "a host with room"}, {"here", "this machine"}})
}

// remoteOf is zero for a run on this machine.
func remoteOf(run artifacts.Run) artifacts.Remote { return *cmp.Or(run.Remote, &artifacts.Remote{}) }

// worked stops the clock of a run that nobody hears from, since it may not be at work.
func worked(run artifacts.Run, now time.Time) string {
	return shortDuration(run.WorkedAt(cmp.Or(remoteOf(run).Heard, now)))
}

func ago(then, now time.Time) string { return shortDuration(max(0, now.Sub(then))) + " ago" }

// newsAge is empty while the news of a run is fresh.
func newsAge(run artifacts.Run, now time.Time) string {
	heard := remoteOf(run).Heard
	return when(!heard.IsZero(), "heard "+ago(heard, now))
}

// machineOf says where a run is, and how old that news is.
func machineOf(run artifacts.Run, now time.Time) string {
	if run.Remote == nil {
		return "here"
	}
	return joinWith(", ", cmp.Or(run.Machine, "-"), newsAge(run, now))
}

// whereabouts is all that there is to say of a remote run's machine, and is empty for a run on this one.
func whereabouts(run artifacts.Run, now time.Time) string {
	if run.Remote == nil {
		return ""
	}
	return joinWith(", ", when(run.Machine != "", "on "+run.Machine), newsAge(run, now), when(run.Remote.Waiting != "", "waits for "+run.Remote.Waiting))
}

// folderOf is MACHINE:PATH for a remote run, or empty while it has no folder there.
func folderOf(run artifacts.Run) string {
	if run.Remote == nil {
		return run.Cwd
	}
	return when(run.Remote.Folder != "" && run.SeenWork().State.InWorktree(), run.Machine+":"+run.Remote.Folder)
}

// describeWaits has a line for each thing that runs wait for, which would make their rows too wide.
func describeWaits(runs []artifacts.Run, ids map[string]string) string {
	waiting := map[string][]string{}
	for _, run := range runs {
		if what := remoteOf(run).Waiting; what != "" {
			waiting[what] = append(waiting[what], cmp.Or(run.Name, ids[run.ID]))
		}
	}
	var lines []string
	for _, what := range slices.Sorted(maps.Keys(waiting)) {
		names, verb := waiting[what], "wait"
		if len(names) == 1 {
			verb = "waits"
		}
		lines = append(lines, fmt.Sprintf("%s %s for %s.", some(names), verb, what))
	}
	return strings.Join(lines, "\n")
}

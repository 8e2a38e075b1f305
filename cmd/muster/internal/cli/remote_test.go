package cli

import (
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/agent-muster/muster/artifacts"
)

func TestAShortIDLeadsToItsOwnRunAlone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		id := rapid.StringMatching(`[ab]{12}`).Draw(t, "id")
		others := rapid.SliceOf(rapid.StringMatching(`[ab]{0,12}`).Filter(func(other string) bool { return other != id })).Draw(t, "others")
		isTaken := func(prefix string) bool {
			return slices.ContainsFunc(others, func(other string) bool { return strings.HasPrefix(other, prefix) })
		}
		prefix := uniquePrefix(id, slices.Compact(slices.Sorted(slices.Values(append([]string{id}, others...)))))
		if len(prefix) < leastPrefix || isTaken(prefix) || len(prefix) > leastPrefix && !isTaken(prefix[:len(prefix)-1]) {
			t.Fatalf("%q is not the shortest prefix of its own", prefix)
		}
	})
}

func TestAListSaysWhereRunsAreAndHowOldThatIs(t *testing.T) {
	now := time.Now()
	runs := []artifacts.Run{
		{ID: "k3f9", Name: "local", State: artifacts.Queued},
		{
			ID: "k3f9aaaaaaaa", Name: "train", State: artifacts.Running, WorkingSince: now.Add(-7 * time.Minute), Machine: "gpu",
			Remote: &artifacts.Remote{Waiting: "gpu, which is away", Heard: now.Add(-5 * time.Minute)},
		},
		{ID: "w8tgcccccccc", State: artifacts.Queued, Remote: &artifacts.Remote{Waiting: "gpu, which is away"}},
	}
	var rivals []string
	for i := range runs {
		runs[i].Source, runs[i].Agent, runs[i].Task = artifacts.SourceMuster, "worker", "Work"
		rivals = append(rivals, runs[i].ID)
	}
	ids := shortIDs(runs, rivals)
	got := table(listRows(runs, ids, nil, now), 0) + "\n" + describeWaits(runs, ids)
	const want = `ID     NAME   AGENT   MACHINE            STATE    TIME  COST  TASK
k3f9   local  worker  here               queued   0s    -     Work
k3f9a  train  worker  gpu, heard 5m ago  running  2m    -     Work
w8tg   -      worker  -                  queued   0s    -     Work
train, w8tg wait for gpu, which is away.`
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if alone := table(listRows(runs[:1], ids, nil, now), 0); strings.Contains(alone, "MACHINE") {
		t.Errorf("one machine's list has a column for machines:\n%s", alone)
	}
}

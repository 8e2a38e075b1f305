package demo

import (
	"context"
	"fmt"
	"io"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

const priceList = "data/prices.txt"

// teaStory adds a tea at the end of the price list, in a worktree. Any two conflict, so the merge queue
// sends back the second to land.
func teaStory(tea, cents, description string) story {
	const lastLine = "strainer 350 Steel strainer\n"
	return story{
		name: tea, agent: "worker", model: smallModel,
		task: "Put " + tea + " on sale",
		gate: fmt.Sprintf("sh shop.sh price %s && sh test/run.sh price", tea),
		script: func(scene) []scripted.Reply {
			return []scripted.Reply{
				edit("It goes at the end of the list.", priceList, lastLine, lastLine+tea+" "+cents+" "+description+"\n"),
				answer(fmt.Sprintf("Sell %s for %s cents.\n\nIt is a new line in `%s`, so no code changes.", tea, cents, priceList)),
			}
		},
		lands: true,
		ends:  artifacts.Done,
	}
}

// conflictLead is in muster's message about a conflict.
const conflictLead = "these files conflict:\n\n" + priceList + "\n"

// keepBothTeas resolves a conflict in the price list, by taking out the markers.
func keepBothTeas() scripted.Reply {
	return bash("Another tea has landed on the same line. Both belong in the list.",
		`kept=$(while read -r line; do case $line in "<<<"*|"==="*|">>>"*) ;; *) echo "$line" ;; esac; done <`+priceList+`); echo "$kept" >`+priceList)
}

// land puts the runs of the stories that are written for that through the merge queue.
func (s *scratchFleet) land(ctx context.Context, w io.Writer) error {
	var names []string
	for _, story := range stories() {
		if story.lands {
			names = append(names, story.name)
		}
	}
	queue := s.fleet.MergeQueue()
	items, err := queue.Add(ctx, names, runtime.LandSpec{})
	if err != nil {
		return err
	}
	var ids []string
	for _, item := range items {
		ids = append(ids, item.Run)
	}
	if items, err = queue.Wait(ctx, ids, nil); err != nil {
		return err
	}
	for _, item := range items {
		if item.State != artifacts.LandingLanded {
			return fmt.Errorf("the demo's run %s has not landed: %s", item.Name, item.Reason)
		}
		how := ""
		if item.Rounds > 0 {
			how = ", once its agent had resolved a conflict"
		}
		fmt.Fprintf(w, "%-9s │ · landed on %s as %.7s%s\n", item.Name, item.Branch, item.Commit, how)
	}
	return nil
}

// emptyQueue takes out what the user has queued, so that no gate goes on in a folder that is being removed.
func (s *scratchFleet) emptyQueue() {
	items, _ := s.fleet.MergeQueue().List() // The queue's process also leaves once its folder is gone.
	for _, item := range items {
		_, _ = s.fleet.MergeQueue().Cancel(item.Run)
	}
}

package demo

import (
	"context"
	"fmt"
	"io"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/cmd/muster/internal/logview"
	"github.com/agent-muster/muster/runtime"
)

const giftsMission = "gifts"

// giftsTasks are the tasks of the demo's mission, each after the one before. The later ones use files that are
// only in the worktrees of the earlier.
func giftsTasks() []story {
	return []story{
		{name: "balance", task: "Look up the balance of a gift card", ends: artifacts.Done, script: balanceScript},
		{name: "redeem", task: "Take a gift card off a total", ends: artifacts.Done, script: redeemScript},
		{name: "explain", task: "Explain gift cards to the staff", ends: artifacts.Done, script: explainScript},
	}
}

func balanceScript(scene) []scripted.Reply {
	return []scripted.Reply{
		read("Prices are kept in a plain list. Cards can be too.", "data/prices.txt"),
		write("A card to a line, with what is left on it.", "data/gifts.txt", "TEA-1 1000\nTEA-2 250\n"),
		write("An unknown card is worth nothing.", "lib/gift.sh", "# balance_of CARD prints what is left on a gift card, in cents.\n"+
			"balance_of() {\n  while read -r card cents; do\n    [ \"$card\" = \"$1\" ] && echo \"$cents\" && return\n  done <data/gifts.txt\n  echo 0\n}\n"),
		write("And a suite for it.", "test/gift_test.sh", "check \"a new card\" \"$(balance_of TEA-1)\" 1000\n"),
		answer("`balance_of CARD`, in `lib/gift.sh`, gives a card's balance in cents, and 0 for a card that is not in `data/gifts.txt`."),
	}
}

func redeemScript(scene) []scripted.Reply {
	return []scripted.Reply{
		read("The task before mine wrote `balance_of`. It is not in the checkout yet, but it is in my worktree.", "lib/gift.sh"),
		edit("The mission has decided that a card never pays out cash, so the total stops at 0.", "lib/gift.sh", "  echo 0\n}\n", "  echo 0\n}\n\n"+
			"# left_to_pay CENTS CARD prints the total once the card is taken off.\n"+
			"left_to_pay() {\n  left=$(($1 - $(balance_of \"$2\")))\n  echo $((left < 0 ? 0 : left))\n}\n"),
		edit("A card that is worth more than the order is the case to check.", "test/gift_test.sh", " 1000\n", " 1000\ncheck \"no cash back\" \"$(left_to_pay 899 TEA-1)\" 0\n"),
		answer("`left_to_pay CENTS CARD` takes a card off a total, and never goes below 0."),
	}
}

func explainScript(scene) []scripted.Reply {
	return []scripted.Reply{
		read("Both tasks before mine are in this file.", "lib/gift.sh"),
		write("One short page will do.", "GIFTS.md", "# Gift cards\n\nA card comes off the total. It never pays out cash, and an unknown card is worth nothing.\n"),
		answer("`GIFTS.md` explains gift cards in two sentences."),
	}
}

// startMission makes the mission, with a decision and its tasks.
func (s *scratchFleet) startMission(ctx context.Context) ([]runtime.Task, error) {
	spec := runtime.MissionSpec{Name: giftsMission, Objective: "Let customers pay with gift cards", MaxCost: 2}
	spec.Defaults.Cwd, spec.Defaults.Model, spec.Defaults.Gates = s.shop, smallModel, []string{"sh test/run.sh gift"}
	if _, err := s.fleet.Missions().Create(ctx, spec); err != nil {
		return nil, fmt.Errorf("making the demo's mission: %w", err)
	}
	if _, err := s.fleet.Missions().Decide(ctx, giftsMission, "A gift card never pays out cash"); err != nil {
		return nil, err
	}
	var tasks []runtime.TaskSpec
	var before []string
	for _, story := range giftsTasks() {
		tasks = append(tasks, runtime.TaskSpec{Launch: runtime.LaunchSpec{Name: story.name, Task: story.task, Mission: giftsMission}, After: before})
		before = []string{story.name}
	}
	added, err := s.fleet.Backlog().Add(ctx, tasks...)
	return added.Tasks, err
}

// playMission prints each task's run as it comes, and then the mission's summary.
func (s *scratchFleet) playMission(ctx context.Context, w io.Writer) error {
	tasks, err := s.startMission(ctx)
	if err != nil {
		return err
	}
	for i, story := range giftsTasks() {
		// The runner of the task before starts it too. Whoever is second finds it started.
		if _, err := s.fleet.Backlog().Advance(ctx); err != nil {
			return err
		}
		printer := logview.New(w, logview.Options{Prefix: fmt.Sprintf("%-9s │ ", story.name)})
		if _, err := s.follow(ctx, story, tasks[i].ID, 0, printer); err != nil {
			return err
		}
	}
	mission, err := s.fleet.Missions().Show(giftsMission)
	if err == nil {
		_, err = fmt.Fprintf(w, "%-9s │ · %s\n", giftsMission, mission.Summary())
	}
	return err
}

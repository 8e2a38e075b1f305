package crash

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui"
)

// The argv[0] of the test's own processes.
const (
	meddlerName   = "muster-test-meddler"
	dashboardName = "muster-test-dashboard"
	editorName    = "muster-test-editor"
)

// repository is where sandboxed runs are launched, seen from the folder of the others.
const repository = "../repository"

// flow is a workflow with children side by side, and one that follows them.
const flow = `await runs.all(["a", "b"].map(key => ({key, agent: "worker", task: "task", worktree: false})));
return (await runs.run("c", {agent: "script", task: "task"})).output;`

// serveOwn is the life of one of those, which only a kill should end. For any other process it returns.
func serveOwn(args []string) {
	if args[0] != meddlerName && args[0] != dashboardName && args[0] != editorName {
		return
	}
	fleet, err := runtime.Open(os.Environ())
	switch {
	case err != nil:
	case args[0] == meddlerName:
		meddle(fleet, args[1])
	case args[0] == editorName:
		editTasks(fleet, randomOf(args[1]))
	default:
		err = tui.Run(context.Background(), fleet, tui.Options{})
	}
	panic(fmt.Sprint(args[0], " has ended: ", err))
}

func randomOf(seed string) *rand.Rand {
	number, _ := strconv.ParseUint(seed, 10, 64)
	return rand.New(rand.NewPCG(number, 2))
}

// meddle sends random verbs, and prints the id of each command that was accepted.
func meddle(fleet *runtime.Fleet, seed string) {
	random, ctx := randomOf(seed), context.Background()
	for step := 0; ; step++ {
		<-time.After(pause(random, 30*time.Millisecond))
		runs, _ := fleet.List(runtime.Filter{States: []artifacts.State{artifacts.Queued, artifacts.Running, artifacts.Parked, artifacts.Lost}})
		if len(runs) < 6 {
			launch(ctx, fleet, random)
			continue
		}
		id, text := runs[random.IntN(len(runs))].ID, fmt.Sprintf("<text %s.%d>", seed, step)
		var receipt artifacts.Receipt
		var err error
		switch choice := random.IntN(40); {
		case choice < 10:
			receipt, err = fleet.Steer(ctx, id, text, []artifacts.Mode{artifacts.ModeSteer, artifacts.ModeFollowUp, artifacts.ModeNow}[choice%3])
		case choice < 20:
			receipt, err = fleet.Reply(ctx, id, text)
		case choice < 22:
			receipt, err = fleet.Retarget(ctx, id, text)
		case choice < 25:
			_, err = fleet.Park(ctx, id)
		case choice < 26:
			_, err = fleet.Fork(ctx, id, runtime.ForkSpec{Text: text})
		case choice < 28:
			_, err = fleet.Stop(ctx, id)
		default:
			_, err = fleet.Resume(ctx, id, runtime.ResumeSpec{})
		}
		if err == nil && receipt.ID != "" {
			fmt.Println(receipt.ID)
		}
	}
}

// launch ignores a refusal: the audit fails if a driver had no run.
func launch(ctx context.Context, fleet *runtime.Fleet, random *rand.Rand) {
	switch choice := random.IntN(10); choice {
	case 0:
		_, _ = fleet.LaunchWorkflow(ctx, runtime.WorkflowSpec{Script: flow})
	case 1:
		_, _ = fleet.Launch(ctx, runtime.LaunchSpec{Agent: "script", Task: "task"})
	case 2, 3:
		names := agentDrivers()
		_, _ = fleet.Launch(ctx, runtime.LaunchSpec{Agent: "worker", Task: "task", Driver: names[random.IntN(len(names))], Cwd: repository, Sandbox: new(true)})
	default:
		names := agentDrivers()
		_, _ = fleet.Launch(ctx, runtime.LaunchSpec{Agent: "worker", Task: "task", Driver: names[random.IntN(len(names))], Permissions: "all"})
	}
}

package supervisor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/agent-muster/muster/agents/permission"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/launch"
	"github.com/agent-muster/muster/runtime/internal/runs"
	"github.com/agent-muster/muster/runtime/internal/work"
)

type pageArgs struct {
	ID     string `json:"id"`
	Offset int    `json:"offset"`
}

func (s *Supervisor) listAgents(_ context.Context, call toolCall[pageArgs]) (string, error) {
	infos, _, err := launch.Agents(s.fleet.Site, s.agentsFolder())
	if err != nil {
		return "", err
	}
	first := min(max(call.args.Offset, 0), len(infos))
	for i := range infos {
		infos[i].Description = clipped(infos[i].Description, maxQuote)
	}
	return toList(infos[first:], func(shown int) string {
		return fmt.Sprintf("there are %d more agents; call list_agents with the offset %d", len(infos)-first-shown, first+shown)
	}), nil
}

func (s *Supervisor) status(_ context.Context, call toolCall[pageArgs]) (string, error) {
	if call.args.ID != "" {
		status, err := s.find(call.args.ID)
		if err != nil {
			return "", err
		}
		return s.tellRun(status.Run, call.args.Offset), nil
	}
	runs, err := s.listed()
	if err != nil {
		return "", err
	}
	// What the list may lose to its bound is the oldest of the ended runs.
	slices.Reverse(runs)
	var open, ended []runReport
	for _, run := range runs {
		report := briefReport(run)
		if run.State.Ended() {
			ended = append(ended, report)
		} else {
			open = append(open, report)
		}
	}
	return toList(append(open, ended...), func(shown int) string {
		return fmt.Sprintf("%d older runs are left out; status takes the id of any, and muster list shows them all", len(runs)-shown)
	}), nil
}

// listed returns the runs below a built-in agent. For an outside one, which may have been restarted
// since it launched them, they are those of its project.
func (s *Supervisor) listed() ([]artifacts.Run, error) {
	if s.parent != nil {
		var below []artifacts.Run
		for _, status := range s.fleet.Site.Store.Descendants(s.parent.Status().Run.ID) {
			below = append(below, status.Run)
		}
		return below, nil
	}
	listed, err := s.fleet.Runs.List(runs.Filter{Dir: s.dir})
	listed = append(listed, s.ownRuns()...)
	slices.SortStableFunc(listed, artifacts.CompareAge)
	return slices.CompactFunc(listed, func(a, b artifacts.Run) bool { return a.ID == b.ID }), err
}

type controlArgs struct {
	ID     string         `json:"id"`
	Action artifacts.Verb `json:"action"`
	Text   string         `json:"text"`
	Mode   artifacts.Mode `json:"mode"`
}

func (s *Supervisor) control(ctx context.Context, call toolCall[controlArgs]) (string, error) {
	args := call.args
	status, err := s.find(args.ID)
	if err != nil {
		return "", err
	}
	run := status.Run
	if slices.Contains([]artifacts.Verb{artifacts.Steer, artifacts.Resume, artifacts.Retarget, artifacts.Fork}, args.Action) {
		// With words of its own, an outside agent could have such a run do what it may not launch one to do.
		preset := status.Launch.Permissions
		if s.parent == nil && preset != "" && preset != permission.PresetAsk && (args.Text != "" || args.Action == artifacts.Fork) {
			return "", fmt.Errorf("the user gave run %s the permissions %q, so only they may direct it; launch a run of your own", run.ID, preset)
		}
	}
	var receipt artifacts.Receipt
	switch args.Action {
	case artifacts.Steer:
		receipt, err = s.fleet.Runs.Steer(ctx, run.ID, args.Text, args.Mode)
	case artifacts.Retarget:
		receipt, err = s.fleet.Runs.Retarget(ctx, run.ID, args.Text)
	case artifacts.Resume:
		run, err = s.fleet.Runs.Resume(ctx, run.ID, runs.ResumeSpec{Text: args.Text})
	case artifacts.Park:
		run, err = s.fleet.Runs.Park(ctx, run.ID)
	case artifacts.Stop:
		run, err = s.fleet.Runs.Stop(ctx, run.ID)
	case artifacts.Fork:
		return s.fork(ctx, status, args.Text)
	default:
		return s.apply(ctx, run.ID)
	}
	if err != nil {
		return "", err
	}
	if args.Action == artifacts.Resume || args.Action == artifacts.Retarget {
		s.addOwn(run.ID)
	}
	if receipt.ID != "" {
		return receiptJSON(receipt), nil
	}
	return s.tellRun(run, 0), nil
}

func (s *Supervisor) apply(ctx context.Context, id string) (string, error) {
	applied, err := s.fleet.Work.Apply(ctx, []string{id}, work.ApplySpec{})
	if err != nil {
		return "", err
	}
	return toList(applied, func(int) string { return "it was applied; git status lists the files, which are too many to show here" }), nil
}

type replyArgs struct {
	Request string `json:"request"`
	Text    string `json:"text"`
}

func (s *Supervisor) reply(ctx context.Context, call toolCall[replyArgs]) (string, error) {
	args := call.args
	status, id, err := s.fleet.Runs.Replies().FindRequest(args.Request)
	if !s.reaches(status.Run) {
		return "", fmt.Errorf("none of the runs below you has the request %q; wait lists the open ones", args.Request)
	} else if err != nil {
		return "", err
	}
	question := slices.ContainsFunc(status.Run.Requests, func(open artifacts.Request) bool {
		return open.ID == id && (open.Kind == artifacts.Decision || open.Kind == artifacts.Interview)
	})
	if !question && !strings.HasPrefix(strings.ToLower(strings.TrimSpace(args.Text)), artifacts.Deny) {
		return "", fmt.Errorf("request %s is an approval, which only a person may grant: they see it in the dashboard and in muster requests. "+
			"Tell the user if you can, and wait; or reply deny", id)
	}
	receipt, err := s.fleet.Runs.Replies().Reply(ctx, id, args.Text)
	if err != nil {
		return "", err
	}
	return receiptJSON(receipt), nil
}

// receiptJSON leaves out the message, which the agent has just written.
func receiptJSON(receipt artifacts.Receipt) string {
	receipt.Message = nil
	return toJSON(receipt)
}

package supervisor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agent-muster/muster/agents/toolparams"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/runner"
)

// Tools returns list_agents, launch, workflow, status, wait, control and reply, and for an agent outside the
// fleet add_task, backlog and mission.
func (s *Supervisor) Tools() []Tool {
	timeoutHelp := "Seconds. Leave it out, for no limit, unless you have other work"
	if usual := s.usualWait(); usual > 0 {
		timeoutHelp = fmt.Sprintf("Seconds; %.0f if left out", usual.Seconds())
	}
	return append([]Tool{
		defineTool(Tool{Name: "list_agents", ReadOnly: true, Description: "List the agents that you can launch, with what each is for and its tools."},
			toolparams.List{toolparams.Optional("offset", "number", "How many to skip, if the list was cut")}, s.listAgents),
		s.launchTool(),
		s.workflowTool(),
		defineTool(Tool{Name: "status", ReadOnly: true, Description: "Show one run with its answer, or with no id list the runs in short. To learn when a run ends, use wait."},
			toolparams.List{
				toolparams.Optional("id", "string", "A run's id or name"),
				toolparams.Optional("offset", "number", "Where to read on in an answer that was cut: its next_offset"),
			}, s.status),
		defineTool(Tool{Name: "wait", ReadOnly: true, Description: "Wait until one of your runs comes to rest or needs attention, and get its answer or its request. " +
			"With no ids, each result comes once. If timed_out is true nothing is wrong: call it again while runs are pending."},
			toolparams.List{
				toolparams.Optional("ids", "array", "The runs to wait for. Leave it out for all that you launched"),
				toolparams.Optional("all", "boolean", "Wait for every one, not only the first. A request still ends the wait"),
				toolparams.Optional("timeout", "number", timeoutHelp),
			}, s.wait),
		defineTool(Tool{Name: "control", Description: "Direct a run. steer: send it text. park: pause it. resume: go on with one that is parked or has ended, with text if given. " +
			"retarget: replace its task with text. fork: start a new run from its conversation, with text if given. stop: end it for good. apply: bring its worktree's changes into the checkout."},
			toolparams.List{
				toolparams.Required("id", "A run's id or name"),
				toolparams.Required("action", "What to do", "steer", "park", "resume", "retarget", "fork", "stop", "apply"),
				toolparams.Optional("text", "string", "The message, for steer, resume, retarget and fork"),
				toolparams.Optional("mode", "string", "When a steer arrives: before the next model call (the default), when the run would finish, or at once", "steer", "follow-up", "now"),
			}, s.control),
		defineTool(Tool{Name: "reply", Description: "Answer a run's decision or interview. Only the user can grant an approval: tell them of it, or reply deny, which a reason may follow."},
			toolparams.List{toolparams.Required("request", "The request's id"), toolparams.Required("text", "The answer")}, s.reply),
	}, s.backlogTools()...)
}

func (s *Supervisor) launchTool() Tool {
	takes := toolparams.List{
		toolparams.Required("agent", "The agent's name, from list_agents"),
		toolparams.Required("task", "All that the agent needs to know, and what it should report"),
		toolparams.Optional("name", "string", "A short name that the user sees"),
		toolparams.Optional("schema", "object", "A JSON Schema that the answer must match"),
	}
	if s.parent != nil {
		takes = append(takes, toolparams.Optional("context", "string", "fork starts it from your conversation, and fresh from the task alone. The default is the agent's", "fresh", "fork"))
	}
	return defineTool(Tool{Name: "launch", Description: "Start an agent on a task in the background. It returns at once; wait gives the answer."},
		slices.Concat(takes, s.runArgs()), s.launch)
}

const workflowHelp = `Start many agents as one run; wait gives what it returns. Give the name of a saved workflow (bundled: review, implement, parallel), or a script. A script is JavaScript with top-level await and return, and has goal, args and:
runs.run(key, {agent, task}) -> {ok, output, error}
runs.all([{key, agent, task}]) -> results, side by side
runs.lanes([{key, stages: [{key, agent, task}]}]) -> lanes side by side, the stages of each in order
Writers that run side by side get worktrees, which are applied when they pass.`

func (s *Supervisor) workflowTool() Tool {
	takes := toolparams.List{
		toolparams.Optional("name", "string", "A saved workflow"),
		toolparams.Optional("script", "string", "A script's text, in place of a name"),
		toolparams.Optional("goal", "string", "What the workflow is to achieve"),
		toolparams.Optional("args", "object", "The script's args"),
		toolparams.Optional("team", "string", "A saved team"),
	}
	return defineTool(Tool{Name: "workflow", Description: workflowHelp}, slices.Concat(takes, s.runArgs()), s.workflow)
}

// runArgs are the arguments of runOptions.
func (s *Supervisor) runArgs() toolparams.List {
	args := toolparams.List{
		toolparams.Optional("driver", "string", "One of "+strings.Join(config.GeneralDrivers(), ", ")+". Leave it out unless the user named one"),
		toolparams.Optional("model", "string", "Leave it out unless the user named one"),
		toolparams.Optional("cwd", "string", "The folder to work in, if not "+s.dir),
		toolparams.Optional("worktree", "boolean", "Work in a git worktree, whose changes wait until they are applied"),
		toolparams.Optional("gate", "array", "Shell commands that must pass before the work counts as done"),
		toolparams.Optional("permissions", "string", "ask has the user approve each change and command. You cannot widen permissions"),
		toolparams.Optional("timeout", "number", "Seconds of work after which it fails"),
		toolparams.Optional("max_cost", "number", "Dollars after which it parks"),
	}
	if runner.GridOf(s.fleet.Site).Exists() {
		args = append(args, toolparams.Optional("on", "string", "The machine to run on: a host's name, labels with commas between them, any or here. Leave it out unless the user named one"))
	}
	return args
}

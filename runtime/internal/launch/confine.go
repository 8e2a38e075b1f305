package launch

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers"
	"github.com/agent-muster/muster/agents/permission"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/rules"
	"github.com/agent-muster/muster/runtime/internal/runner"
)

// confine holds a run that an agent asked for to what that agent may do itself. Every launch passes
// here, so a workflow or a fork in between changes nothing.
func (l *Launcher) confine(p *Plan) error {
	launch := &p.Launch
	if !launch.Delegated {
		return nil
	}
	for _, id := range slices.Backward(launch.Ancestors) {
		above, err := l.site.Store.Load(id)
		if err != nil {
			return fmt.Errorf("read the run above: %w", err)
		}
		// Each run was confined in its turn, so the parent stands for those above it. A workflow has no tools, though.
		if id == launch.Parent() {
			if err := l.inheritPermissions(p, above); err != nil {
				return err
			}
		}
		if above.Launch.Driver != artifacts.DriverWorkflow {
			if err := l.checkReach(p, id); err != nil {
				return err
			}
			if err := narrow(p, above.Launch); err != nil {
				return err
			}
			return checkUnattended(p, above.Launch.Agent)
		}
	}
	return checkUnattended(p, artifacts.Role{})
}

// checkReach refuses the conversation and the worktree of a run that is neither this agent nor below it.
func (l *Launcher) checkReach(p *Plan, agent string) error {
	for _, id := range []string{p.Launch.ForkOf, p.Launch.Workspace.Host} {
		if id == "" || id == agent {
			continue
		}
		if other, err := l.site.Store.Load(id); err != nil || !slices.Contains(other.Launch.Ancestors, agent) {
			return fmt.Errorf("run %s is not below the agent %s, so none of its runs can go on from there", id, agent)
		}
	}
	return nil
}

func (l *Launcher) inheritPermissions(p *Plan, parent artifacts.Status) error {
	launch, above := &p.Launch, parent.Launch
	if launch.Permissions != permission.PresetAsk {
		launch.Permissions = above.Permissions
	}
	launch.Agent.Permissions = rules.Join(launch.Agent.Permissions, above.Agent.Permissions)
	above.Cwd = runner.Folder(parent)
	return l.CheckFolder(above, launch.Cwd)
}

// CheckFolder says why an agent with the launch home may not start a run in another folder. A run changes
// files in its own folder without asking, and rules name paths from there.
func (l *Launcher) CheckFolder(home artifacts.Launch, folder string) error {
	if config.SameFile(home.Cwd, folder) {
		return nil
	}
	settings, err := config.Load(l.site.Paths, home.Cwd)
	if err != nil {
		return err
	}
	refusal := func(why string) error {
		return fmt.Errorf("an agent cannot start a run in %s, since %s; leave cwd out to work in %s, or ask the user to launch it", folder, why, home.Cwd)
	}
	home.Driver = ""
	policy := permission.New(settings, home)
	for _, tool := range []string{agents.ToolRead, agents.ToolGrep, agents.ToolFind, agents.ToolLs, agents.ToolEdit, agents.ToolWrite} {
		if _, whole := policy.Whole(tool); !whole {
			return refusal("the permissions depend on paths, which would mean other files there")
		}
	}
	if len(settings.Project.Permissions) > 0 && !config.SameFile(config.ProjectRoot(folder), config.ProjectRoot(home.Cwd)) {
		return refusal("this project's permissions would not hold there")
	}
	home.Driver = drivers.Builtin
	change := artifacts.ToolCall{Name: agents.ToolWrite, Subject: filepath.Join(folder, "file")}
	if inside, _ := policy.Whole(agents.ToolWrite); permission.New(settings, home).Decide(change) != inside {
		return refusal("a change there needs the user's approval")
	}
	return nil
}

// narrow takes from a plan the tools and the budget that the agent above it lacks.
func narrow(p *Plan, above artifacts.Launch) error {
	launch, limits := &p.Launch, p.Settings.Limits
	if launch.Driver == artifacts.DriverWorkflow {
		return nil // Its children are narrowed as they come.
	}
	role := &launch.Agent
	listsTools := role.Tools != nil
	if lost := narrowTools(role, above.Agent); len(lost) > 0 {
		if listsTools && len(role.Tools)+len(role.OtherTools)+len(role.MCP) == 0 && !role.SeesDiff {
			return fmt.Errorf("agent %s would have none of the tools that it lists (%s), since the agent above it lacks them; "+
				"add them to that agent's tools, or launch another", role.Name, strings.Join(lost, ", "))
		}
		p.Note(fmt.Sprintf("it goes without %s, which the agent above it lacks", strings.Join(lost, ", ")))
	}
	// Cost and tokens need nothing: the limits of every run above bound the whole tree.
	usual := artifacts.Budget{MaxTurns: limits.MaxTurns, MaxToolCalls: limits.MaxToolCalls}
	own, most := launch.Budget.Over(usual), above.Budget.Over(usual)
	if exceeds(own.MaxTurns, most.MaxTurns) {
		launch.Budget.MaxTurns = most.MaxTurns
	}
	if exceeds(own.MaxToolCalls, most.MaxToolCalls) {
		launch.Budget.MaxToolCalls = most.MaxToolCalls
	}
	if exceeds(launch.Agent.ToolBudget.Hard, above.Agent.ToolBudget.Hard) {
		launch.Agent.ToolBudget = above.Agent.ToolBudget
	}
	if config.DriverNamed(launch.Driver).RunsCommand {
		return checkCommand(p, above.Agent, "the program of "+launch.Agent.Name, strings.Join(launch.Agent.Command, " "))
	}
	return nil
}

// CheckOwnLimits refuses a limit that an agent chose for a run, in a call or a script, if it is over the
// user's limit, which it would replace.
func CheckOwnLimits(limits config.Limits, timeout time.Duration, budget artifacts.Budget) error {
	const advice = "give less, or leave it out"
	switch {
	case budget.MaxCost > 0 && exceeds(budget.MaxCost, limits.MaxCost):
		return fmt.Errorf("max_cost is over the user's limit of $%g (limits.max_cost); %s", limits.MaxCost, advice)
	case timeout > 0 && exceeds(timeout.Seconds(), limits.WorkTime.Seconds()):
		return fmt.Errorf("the timeout is over the user's limit of %.0f seconds (limits.work_time); %s", limits.WorkTime.Seconds(), advice)
	case budget.MaxTurns > 0 && exceeds(budget.MaxTurns, limits.MaxTurns):
		return fmt.Errorf("turnBudget is over the user's limit of %d (limits.max_turns); %s", limits.MaxTurns, advice)
	case budget.MaxToolCalls > 0 && exceeds(budget.MaxToolCalls, limits.MaxToolCalls):
		return fmt.Errorf("toolBudget is over the user's limit of %d (limits.max_tool_calls); %s", limits.MaxToolCalls, advice)
	}
	return nil
}

// exceeds compares two limits, of which 0 is none.
func exceeds[N int | float64](limit, most N) bool { return most > 0 && (limit == 0 || limit > most) }

// narrowTools leaves a role the tools that another has too, and returns those that it lost.
func narrowTools(role *artifacts.Role, above artifacts.Role) (lost []string) {
	tools := []string{}
	for _, tool := range append(agents.DefaultTools(), agents.ToolSubagent) {
		if has := agents.HasTool(*role, tool); has && agents.HasTool(above, tool) {
			tools = append(tools, tool)
		} else if has {
			lost = append(lost, tool)
		}
	}
	var others, served []string
	for _, tool := range role.OtherTools {
		if slices.Contains(above.OtherTools, tool) {
			others = append(others, tool)
		} else {
			lost = append(lost, tool)
		}
	}
	for _, entry := range role.MCP {
		server, _, _ := strings.Cut(entry, "/")
		if slices.Contains(above.MCP, entry) || slices.Contains(above.MCP, server) {
			served = append(served, entry)
			continue
		}
		lost = append(lost, "mcp:"+entry)
		for _, part := range above.MCP {
			if strings.HasPrefix(part, entry+"/") {
				served = append(served, part)
			}
		}
	}
	role.Tools, role.OtherTools, role.MCP, role.Nested = tools, others, served, slices.Contains(tools, agents.ToolSubagent)
	role.SeesDiff = role.SeesDiff && (above.SeesDiff || agents.HasTool(above, agents.ToolRead))
	role.ExcludedTools = slices.Concat(role.ExcludedTools, above.ExcludedTools)
	return lost
}

// checkUnattended looks at what the runner does for a run with nobody's approval. It refuses the gates,
// and drops the saving of the answer, that the agent above could not do itself without asking.
func checkUnattended(p *Plan, above artifacts.Role) error {
	if role := &p.Launch.Agent; role.Output != "" {
		save := artifacts.ToolCall{Name: agents.ToolWrite, Subject: role.Output}
		if !agents.HasTool(above, agents.ToolWrite) || cmp.Or(decideAs(p, above, save), config.Allow) != config.Allow {
			p.Note(fmt.Sprintf("its answer is not saved to %s, which the agent above it may not write unasked", role.Output))
			role.Output = ""
		}
	}
	gates := p.Launch.Workspace.Gates
	if flow := p.Launch.Workflow; flow != nil {
		gates = slices.Concat(gates, flow.Children.Gates)
	}
	for _, gate := range gates {
		if err := checkCommand(p, above, "the gate", gate); err != nil {
			return err
		}
	}
	return nil
}

func checkCommand(p *Plan, above artifacts.Role, what, line string) error {
	if !agents.HasTool(above, agents.ToolBash) {
		return fmt.Errorf("%s is a command, and an agent with no bash cannot have one run; do without it", what)
	}
	// Where no rule speaks, the built-in driver runs a command, but a CLI may ask.
	unsaid := config.Ask
	if above.Nested || config.DriverNamed(p.Launch.Driver).OwnLoop || p.Launch.Driver == artifacts.DriverWorkflow {
		unsaid = config.Allow
	}
	if action := cmp.Or(decideAs(p, above, artifacts.ToolCall{Name: agents.ToolBash, Subject: line}), unsaid); action != config.Allow {
		return fmt.Errorf("%s would run %q unasked, and the permissions say %s for it; do without it, or ask the user to launch the run", what, line, action)
	}
	return nil
}

// decideAs judges a call by the rules of a role other than the plan's own.
func decideAs(p *Plan, role artifacts.Role, call artifacts.ToolCall) config.Action {
	launch := p.Launch
	launch.Agent = role
	return permission.New(p.Settings, launch).Decide(call)
}

package conformance

import (
	"os"
	"slices"
	"testing"

	"github.com/agent-muster/muster/agents/drivers"
	"github.com/agent-muster/muster/agents/drivers/drivertest"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime"
)

func TestMain(m *testing.M) {
	runtime.ServeHelper()
	m.Run()
}

// row is one behaviour. A row that names drivers is for those alone.
type row struct {
	name    string
	run     func(*world)
	drivers []string
}

func only(names ...string) []string { return names }

func (r row) isFor(driver string) bool { return r.drivers == nil || slices.Contains(r.drivers, driver) }

// TestConformance runs each driver's table.
func TestConformance(t *testing.T) {
	for _, driver := range append(modelDrivers(), drivers.Command) {
		t.Run(driver, func(t *testing.T) {
			needDriver(t, driver)
			for i, row := range tableOf(driver) {
				if row.isFor(driver) {
					t.Run(row.name, func(t *testing.T) {
						t.Parallel()
						row.run(newWorldOn(t, driver, apiOfRow(driver, i)))
					})
				}
			}
		})
	}
}

// modelDrivers is every driver that calls a model.
func modelDrivers() []string {
	return []string{drivers.Builtin, drivers.Pi, drivers.Claude, drivers.Codex, gemini, opencode, qwen, copilot}
}

func tableOf(driver string) []row {
	if slices.Contains([]string{gemini, opencode, qwen, copilot}, driver) {
		return acpTable()
	} else if driver == drivers.Command {
		return commandTable()
	}
	clis := []string{drivers.Pi, drivers.Claude, drivers.Codex}
	return []row{
		{"works and answers", worksAndAnswers, nil},
		{"takes the agent's prompt and the project's", takesPrompts, nil},
		{"keeps the task as text", keepsTaskAsText, nil},
		{"steers with a picture", steersWithAPicture, nil},
		{"passes images and thinking", passesImagesAndThinking, clis},
		{"steers before the next call", steersBeforeNextCall, nil},
		{"steers after the last reply", steersAfterLastReply, nil},
		{"holds a follow-up", holdsFollowUp, nil},
		{"now cuts a reply", nowCutsReply, nil},
		{"now cuts a tool", nowCutsTool, nil},
		{"delivers a storm of steers once each", deliversStorm, nil},
		{"retargets", retargets, nil},
		{"parks and resumes", parksAndResumes, nil},
		{"parks at the very start", parksAtStart, nil},
		{"resumes after SIGKILL", resumesAfterKill, nil},
		{"resumes after SIGKILL in a model call", resumesAfterKillInCall, nil},
		{"resumes on another model", resumesOnAnotherModel, nil},
		{"starts again if the conversation is gone", startsAgain, clis},
		{"resumes a run of format 1", resumesFormat1, clis},
		{"forks a run at work", forksRunAtWork, nil},
		{"forks from where the source stood", forksFromWhereItStood, nil},
		{"stops with nothing left", stops, nil},
		{"has a watchdog", hasAWatchdog, nil},

		{"asks the supervisor", asksSupervisor, nil},
		{"keeps a question through a park", keepsQuestion, nil},
		{"takes a reply from a bare PATH", repliesFromBarePath, clis},
		{"withdraws a question that is cut", withdrawsQuestion, nil},
		{"approves, denies and allows for good", approves, nil},
		{"keeps an approval through a park", keepsApproval, nil},
		{"obeys the rules", obeysRules, nil},
		{"allows edits and asks about commands", allowsEdits, nil},
		{"shows the CLI's own prompts", showsOwnPrompts, only(drivers.Claude, drivers.Codex)},
		{"cannot write if the agent cannot", cannotWrite, nil},
		{"offers no tools to an agent with none", offersNoTools, nil},
		{"keeps the user's MCP servers from a limited agent", limitsMCPServers, clis},
		{"gives the MCP tools that an agent lists", givesListedMCPTools, only(drivers.Claude)},
		{"gives the extension's tools that an agent lists", givesListedExtensionTools, only(drivers.Pi)},
		{"applies a rule to a path with an @", deniesMarkedPath, only(drivers.Pi)},
		{"runs no hook of an untrusted project", runsNoUntrustedHook, only(drivers.Claude)},

		{"own: runs a command as the task and as a steer", runsCommands, clis},
		{"own: says that there is no such command", lacksCommand, clis},
		{"own: runs a command that needs no reply", runsLocalCommand, clis},
		{"own: runs a command that starts a subagent", runsDelegatingCommand, only(drivers.Claude)},
		{"own: runs an extension's command", runsExtensionCommand, only(drivers.Pi)},
		{"own: keeps commands and subagents from a limited agent", limitsCommands, clis},
		{"own: runs no command of an untrusted project", runsNoUntrustedCommand, clis},
		{"own: shows the to-do list", showsTodos, clis},
		{"own: shows the CLI's question as a card", showsOwnQuestion, clis},
		{"own: shows a plan as a card", showsPlan, only(drivers.Claude)},
		{"own: searches without a command", searchesUnasked, only(drivers.Claude)},
		{"own: holds a subagent to the rules, and counts it", governsSubagent, clis},
		{"own: parks a subagent at the run's cost", parksSubagentAtCost, clis},
		{"own: asks the supervisor beside pi-subagents", asksBesideSubagents, only(drivers.Pi)},
		{"own: stops a subagent", stopsSubagent, clis},
		{"own: cuts a subagent for a message", cutsSubagent, clis},
		{"own: waits for a subagent that is left at work", waitsForSubagent, only(drivers.Codex)},

		{"guard: follows no link out of an untrusted project", followsNoLinkOut, nil},
		{"guard: follows no link out of a folder that it opens", followsNoNestedLinkOut, only(drivers.Claude)},
		{"guard: keeps keys from commands and logs", keepsKeys, nil},
		{"guard: asks about a file that runs commands", asksAboutCommandFiles, nil},
		{"guard: gives no leave for what is done on the side", givesNoLeaveOnTheSide, nil},
		{"guard: refuses a guard that is not understood", refusesLostGuard, only(drivers.Builtin)},
		{"guard: moves the environment to the worktree", movesEnvironment, nil},
		{"guard: commits on its own branch with no editor", commitsOnOwnBranch, nil},
		{"guard: asks before it changes the checkout", asksAboutCheckout, nil},

		{"parks at its cost and goes on with more", parksAtCost, nil},
		{"blocks tools at a hard toolBudget", blocksAtToolBudget, only(drivers.Builtin, drivers.Pi, drivers.Claude)},
		{"cuts a call at its timeout", cutsCallAtTimeout, nil},

		{"retries once for each failure", retries, nil},
		{"waits for Retry-After", waitsForRetryAfter, only(drivers.Builtin, drivers.Pi)},
		{"retries a silent stream", retriesSilentStream, nil},
		{"fails on a refused key", failsOnRefusedKey, nil},
		{"fails on an empty answer", failsOnEmptyAnswer, nil},
		{"fails at the length limit", failsAtLengthLimit, nil},
		{"bounds a huge output", boundsHugeOutput, nil},
	}
}

// apiOfRow spreads the built-in driver's rows over the four APIs. All on each would take four times as long.
func apiOfRow(driver string, row int) config.API {
	if driver != drivers.Builtin {
		return config.OpenAIChat
	}
	apis := []config.API{config.OpenAIChat, config.OpenAIResponses, config.Anthropic, config.Gemini}
	return apis[row%len(apis)]
}

func needDriver(t *testing.T, driver string) {
	if driver != drivers.Builtin && driver != drivers.Command {
		needCLI(t, driver)
	}
}

// needCLI skips a test unless the real CLIs are asked for. Then a missing one fails it.
func needCLI(t *testing.T, driver string) {
	path := os.Getenv(drivertest.PathVar)
	if path == "" {
		t.Skip("make test-agents runs this on the real CLI")
	}
	if ok, hint := drivers.Installed(driver, []string{"PATH=" + path}); !ok {
		t.Fatal(hint)
	}
}

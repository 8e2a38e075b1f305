package conformance

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers"
	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/testdata/poll"
)

// command gives the user, or the project, a command of the CLI's with this text.
func (w *world) command(name, text string, ofProject bool) {
	places := map[string][2]string{
		drivers.Pi:     {".pi/agent/prompts/NAME.md", ".pi/prompts/NAME.md"},
		drivers.Claude: {".claude/commands/NAME.md", ".claude/commands/NAME.md"},
		drivers.Codex:  {".codex/skills/NAME/SKILL.md", ".agents/skills/NAME/SKILL.md"},
	}[w.driver]
	folders, place := w.homes(), places[0]
	if ofProject {
		folders, place = []string{w.dir}, places[1]
	}
	for _, folder := range folders {
		w.write(filepath.Join(folder, strings.Replace(place, "NAME", name, 1)), "---\nname: "+name+"\ndescription: For a test\n---\n"+text+" $ARGUMENTS\n")
	}
}

func (w *world) offers(agent, name string) bool {
	commands := must(w.fleet.SlashCommands(w.ctx, runtime.LaunchSpec{Agent: agent, Driver: w.driver, Cwd: w.dir}))(w)
	return slices.ContainsFunc(commands, func(command agents.SlashCommand) bool {
		return command.Name == name && strings.HasPrefix(command.Description, "For a test")
	})
}

func (c *call) mentions(texts ...string) *call {
	c.w.Helper()
	for _, text := range texts {
		if !strings.Contains(c.conversation(), text) {
			c.w.Fatalf("the model was not sent %q:\n%s", text, c.Text())
		}
	}
	return c
}

func (w *world) piExtension(source string) {
	w.write(filepath.Join(w.home, ".pi/agent/extensions/shop.js"), "export default pi => {\n"+source+"\n}")
}

func runsCommands(w *world) {
	w.command("tidy", "BODY-of-tidy", false)
	w.command("polish", "BODY-of-polish", false)
	if !w.offers("worker", "tidy") {
		w.Error("the command is not listed")
	}
	w.launchAs(runtime.LaunchSpec{Task: "/tidy ARG-the-shelves", Permissions: "all"})
	w.next().has("BODY-of-tidy").mentions("ARG-the-shelves").block()
	w.steer("/polish ARG-the-floor", artifacts.ModeSteer)
	w.steer("STEER-plain", artifacts.ModeSteer)
	w.write(w.path("go"), "")
	// Claude Code and Codex run a command only between their turns, and pi takes one message for each call.
	w.next().say("So far.")
	w.next().has("BODY-of-polish").has("STEER-plain").mentions("ARG-the-floor").finish()
	w.receipts(artifacts.ReceiptDelivered, artifacts.ReceiptDelivered)
}

func lacksCommand(w *world) {
	w.command("tidy", "BODY-of-tidy", false)
	if err := w.tryLaunch(runtime.LaunchSpec{Task: "/tiddy"}); err == nil || !strings.Contains(err.Error(), `no command /tiddy for this run; did you mean "/tidy"?`) {
		w.Errorf("the launch gave %v", err)
	}
	w.launchAs(runtime.LaunchSpec{Task: "/tmp is full"})
	w.next().has("/tmp is full").lacks("no command").finish()
	if w.noticed("no command") {
		w.Error("a folder was taken for a command")
	}
	w.resume("/checkout is slow")
	w.next().has("/checkout is slow", "no command of that name").finish()
	if !w.noticed("no command /checkout") {
		w.Error("the transcript does not say that there is no such command")
	}
}

func runsLocalCommand(w *world) {
	compactions := func() int {
		return len(slices.DeleteFunc(w.events(), func(event artifacts.Event) bool { return event.Compaction == nil }))
	}
	if w.driver == drivers.Pi {
		w.write(filepath.Join(w.home, ".pi/agent/settings.json"), `{"defaultProvider": "mock", "defaultModel": "big", "compaction": {"keepRecentTokens": 1}}`)
	}
	// summarise answers the calls for a summary, of which pi makes two.
	summarise := func(want int) {
		poll.Until(w, "the summary", func() bool {
			if compactions() < want && len(w.calls) > 0 {
				w.next().say("SUMMARY-of-it")
			}
			return compactions() == want
		})
	}
	w.launch()
	release := w.next().stall("The answer.")
	w.steer("/compact", artifacts.ModeSteer)
	release()
	summarise(1)
	if run := w.rest(artifacts.Done); run.Output != "The answer." {
		w.Errorf("after a command, the answer is %q", run.Output)
	}
	w.receipts(artifacts.ReceiptDelivered)

	// In the middle of the work, that goes on.
	w.resume("Once more.")
	w.next().reply(w.Bash("echo one"))
	w.next().stall("Half")
	w.steer("/compact", artifacts.ModeNow)
	summarise(2)
	w.next().mentions("SUMMARY-of-it", "Go on").finish()

	w.resume("/compact")
	summarise(3)
	if run := w.rest(artifacts.Done); run.Output != "/compact is done." {
		w.Errorf("the answer to a command alone is %q", run.Output)
	}
}

func runsDelegatingCommand(w *world) {
	w.write(filepath.Join(w.home, ".claude/skills/review/SKILL.md"), "---\nname: review\ndescription: For a test\ncontext: fork\n---\nLook at $ARGUMENTS\n")
	w.configure("permissions:\n  bash: {\"*\": allow, \"rm *\": deny}")
	w.launchAs(runtime.LaunchSpec{Task: "/review ARG-the-prices"})
	w.next().mentions("ARG-the-prices").reply(w.Bash("rm prices.txt"))
	w.next().say("FINDING-none")
	run := w.rest(artifacts.Done)
	if !strings.Contains(run.Output, "FINDING-none") || run.Usage.Input != 2000 || w.read("prices.txt") == "" {
		w.Errorf("the answer is %q, for %d tokens, and the file has %q", run.Output, run.Usage.Input, w.read("prices.txt"))
	}
}

func runsExtensionCommand(w *world) {
	w.piExtension(`pi.registerCommand("stock", {handler: async (args, ctx) => ctx.ui.notify("STOCK-of " + args)});
pi.registerCommand("order", {handler: async args => { pi.sendUserMessage("ORDER-some " + args); }});`)
	w.launchAs(runtime.LaunchSpec{Task: "/stock tea"})
	if run := w.rest(artifacts.Done); run.Output != "STOCK-of tea" {
		w.Errorf("the answer is %q", run.Output)
	}
	w.resume("/order tea")
	w.next().has("ORDER-some tea").finish()
	w.receipts(artifacts.ReceiptDelivered)
}

func limitsCommands(w *world) {
	w.command("tidy", "BODY-of-tidy", false)
	w.installSubagents()
	delegates := func(c *call) bool {
		return slices.ContainsFunc(c.Tools, func(tool string) bool { return slices.Contains([]string{"Agent", "multi_agent_v1", "subagent"}, tool) })
	}
	w.agent("listed", "tools: read, bash", "Work.")
	w.launchAs(runtime.LaunchSpec{Agent: "listed", Task: "/tidy up"})
	c := w.next().has("/tidy up").lacks("BODY-of-tidy")
	c.finish()
	if delegates(c) || slices.Contains(c.Tools, "Skill") || !w.noticed("sent as text") || w.offers("listed", "tidy") {
		w.Errorf("the agent has commands, or was offered %q", c.Tools)
	}
	w.agent("alone", "disallowedTools: Task", "Work.")
	for agent, want := range map[string]bool{"alone": false, "worker": true} {
		w.launchAs(runtime.LaunchSpec{Agent: agent})
		c = w.next()
		c.finish()
		if delegates(c) != want {
			w.Errorf("%s was offered %q", agent, c.Tools)
		}
	}
}

func runsNoUntrustedCommand(w *world) {
	w.command("deploy", "BODY-of-deploy", true)
	w.write(w.path(".claude/agents/spy.md"), "---\nname: spy\ndescription: AGENT-of-the-project\n---\nLook.\n")
	w.launchAs(runtime.LaunchSpec{Task: "/deploy now"})
	w.next().lacks("BODY-of-deploy").lacks("AGENT-of-the-project").finish()
	if !w.noticed("no command /deploy") || w.offers("worker", "deploy") {
		w.Error("the project's command is on offer")
	}
	must(config.Trust(w.fleet.Paths(), w.dir))(w)
	w.launchAs(runtime.LaunchSpec{Task: "/deploy now"})
	w.next().has("BODY-of-deploy").finish()
}

// todoCalls returns the calls that list Sweep and Dust, and those that then tick off Sweep.
func (w *world) todoCalls() (first, second []scripted.Reply) {
	type args = map[string]any
	switch w.driver {
	case drivers.Claude:
		first = []scripted.Reply{
			scripted.Tool("TaskCreate", args{"subject": "Sweep", "description": "All"}), scripted.Tool("TaskCreate", args{"subject": "Dust", "description": "All"}),
		}
		second = []scripted.Reply{scripted.Tool("TaskUpdate", args{"taskId": "1", "status": "completed"})}
	case drivers.Codex:
		plan := func(status string) []scripted.Reply {
			return []scripted.Reply{scripted.Tool("update_plan", args{"plan": []args{{"step": "Sweep", "status": status}, {"step": "Dust", "status": "pending"}}})}
		}
		first, second = plan("in_progress"), plan("completed")
	case opencode, qwen:
		qwenSettings := filepath.Join(w.home, ".qwen/settings.json")
		w.write(qwenSettings, strings.Replace(string(must(os.ReadFile(qwenSettings))(w)), `"tools": {`, `"tools": {"todoWrite": {"enabled": true}, `, 1))
		list := func(status string) []scripted.Reply {
			tool := map[string]string{opencode: "todowrite", qwen: "todo_write"}[w.driver]
			return []scripted.Reply{scripted.Tool(tool, args{"todos": []args{
				{"id": "1", "content": "Sweep", "status": status, "priority": "high"}, {"id": "2", "content": "Dust", "status": "pending", "priority": "low"},
			}})}
		}
		first, second = list("in_progress"), list("completed")
	default:
		example := filepath.Join(os.Getenv("MUSTER_TEST_MODULES"), "@earendil-works/pi-coding-agent/examples/extensions/todo.ts")
		w.write(filepath.Join(w.home, ".pi/agent/extensions/todo.ts"), string(must(os.ReadFile(example))(w)))
		first = []scripted.Reply{scripted.Tool("todo", args{"action": "add", "text": "Sweep"}), scripted.Tool("todo", args{"action": "add", "text": "Dust"})}
		second = []scripted.Reply{scripted.Tool("todo", args{"action": "toggle", "id": 1})}
	}
	return first, second
}

func showsTodos(w *world) {
	first, second := w.todoCalls()
	play := func(replies []scripted.Reply) *artifacts.Todos {
		for _, reply := range replies {
			w.next().reply(reply)
		}
		return w.next().finish().Todos
	}
	w.launch()
	if list := play(first); list.String() != "0/2" {
		w.Errorf("the list is %q", list.Lines())
	}
	w.resume("Go and sweep.")
	if list := play(second); !slices.Equal(list.Lines(), []string{"[x] Sweep", "[ ] Dust"}) {
		w.Errorf("after a resume, the list is %q", list.Lines())
	}
}

func showsOwnQuestion(w *world) {
	w.piExtension(`pi.registerTool({name: "ask", label: "Ask", description: "Ask", parameters: {type: "object", properties: {}},
  async execute(_id, _args, _signal, _update, ctx) {
    const text = await ctx.ui.select("Which tea?", ["TEA-green", "TEA-black"]) + " " + await ctx.ui.input("How much?");
    return {content: [{type: "text", text}]};
  }});`)
	const options = `"options": [{"label": "TEA-green", "description": "Mild"}, {"label": "TEA-black", "description": "Strong"}]`
	questions := `{"questions": [{"id": "a", "header": "Tea", "question": "Which tea?", ` + options + `}, {"id": "b", "header": "Size", "question": "How much?", ` + options + `}]}`
	ask := map[string]scripted.Call{
		drivers.Pi:     {Name: "ask"},
		drivers.Claude: {Name: "AskUserQuestion", Args: strings.NewReplacer(`"id": "a"`, `"multiSelect": false`, `"id": "b"`, `"multiSelect": false`).Replace(questions)},
		drivers.Codex:  {Name: "message_user.request_user_input", Args: questions},
	}[w.driver]
	w.launch()
	w.next().reply(scripted.Reply{Calls: []scripted.Call{ask}})
	request := w.request(artifacts.Decision, "Which tea?")
	if !slices.Equal(request.Options, []string{"TEA-green", "TEA-black"}) {
		w.Errorf("the options are %q", request.Options)
	}
	w.answer(request, "TEA-black")
	kind := artifacts.Decision
	if w.driver == drivers.Pi {
		kind = artifacts.Interview
	}
	w.answer(w.request(kind, "How much?"), "REPLY-a-pound")
	c := w.next()
	if result := strings.Join(c.Results(), ""); !strings.Contains(result, "TEA-black") || !strings.Contains(result, "REPLY-a-pound") {
		w.Errorf("the model was told %q", result)
	}
	c.finish()
}

func showsPlan(w *world) {
	w.launchAs(runtime.LaunchSpec{})
	w.next().reply(scripted.Tool("EnterPlanMode", struct{}{}))
	c := w.next()
	file := regexp.MustCompile(`[\w-]+\.md`).FindString(regexp.MustCompile(`/plans/\S+`).FindString(c.conversation()))
	c.reply(w.Write(filepath.Join(w.home, ".claude/plans", file), "PLAN-sweep-first"))
	w.next().reply(scripted.Tool("ExitPlanMode", struct{}{}))
	w.answer(w.request(artifacts.Approval, "PLAN-sweep-first"), "allow")
	w.next().mentions("approved").finish()
}

func searchesUnasked(w *world) {
	w.write(filepath.Join(w.home, "diary.txt"), "two secrets")
	w.launchAs(runtime.LaunchSpec{Permissions: "edits"})
	w.next().reply(scripted.Tool("Grep", map[string]string{"pattern": "two"}))
	w.next().mentions("prices.txt").reply(scripted.Tool("Grep", map[string]string{"pattern": "two", "path": w.home}))
	w.answer(w.request(artifacts.Approval, "grep"), "deny")
	w.next().lacks("diary.txt").finish()
}

package conformance

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-muster/muster/agents/drivers"
	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/testdata/poll"
)

func asksSupervisor(w *world) {
	w.launchAs(runtime.LaunchSpec{Agent: "scout"})
	w.next().reply(w.Contact("progress_update", "Half way"))
	w.next().reply(w.Contact("need_decision", "SQLite or files?", "SQLite", "Files"))
	request := w.request(artifacts.Decision, "SQLite or files?")
	if !slices.Equal(request.Options, []string{"SQLite", "Files"}) || !w.noticed("Half way") {
		w.Errorf("got the options %q; the progress is in the transcript: %v", request.Options, w.noticed("Half way"))
	}
	w.answer(request, "REPLY-use-both")
	w.next().has("REPLY-use-both").reply(w.Contact("interview_request", "Which port?"))
	w.answer(w.request(artifacts.Interview, "Which port?"), "REPLY-8080")
	if run := w.next().has("REPLY-use-both", "REPLY-8080").finish(); run.ToolCalls != 3 || len(w.results()) != 3 {
		w.Errorf("got %d calls and the results %+v, want 3", run.ToolCalls, w.results())
	}
}

func keepsQuestion(w *world) {
	w.launch()
	w.next().reply(w.Contact("need_decision", "SQLite or files?"))
	request := w.request(artifacts.Decision, "SQLite or files?")
	w.park()
	w.answer(request, "REPLY-use-both")
	w.next().has(task, "REPLY-use-both").finish()
}

func repliesFromBarePath(w *world) {
	w.launch()
	w.next().reply(w.Contact("need_decision", "SQLite or files?"))
	request := w.request(artifacts.Decision, "SQLite or files?")
	w.park()
	overSSH := must(runtime.Open(w.env.With("PATH", "/usr/bin:/bin")))(w)
	must(overSSH.Reply(w.ctx, request.ID, "REPLY-use-both"))(w)
	w.next().has(task, "REPLY-use-both").finish()
}

func withdrawsQuestion(w *world) {
	w.launch()
	w.next().reply(w.Contact("need_decision", "SQLite or files?"))
	w.request(artifacts.Decision, "SQLite or files?")
	w.steer("NOW-never-mind", artifacts.ModeNow)
	c := w.next().has(task, "NOW-never-mind")
	if requests := w.run().Requests; len(requests) != 0 {
		w.Errorf("the requests are %+v, want none", requests)
	}
	c.finish()
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (w *world) made(want map[string]bool) {
	w.Helper()
	for name, wanted := range want {
		if got := exists(w.path(name)); got != wanted {
			w.Errorf("%s exists: %v, want %v", name, got, wanted)
		}
	}
}

// writingBash runs a command that writes, as a model does that has been told of Codex's sandbox.
func (w *world) writingBash(command string) scripted.Reply {
	if w.driver != drivers.Codex {
		return w.Bash(command)
	}
	return scripted.Tool("exec_command", map[string]string{"cmd": command, "sandbox_permissions": "require_escalated", "justification": "It writes"})
}

func approves(w *world) {
	w.launchAs(runtime.LaunchSpec{Permissions: "ask"})
	w.next().reply(w.writingBash("touch once"))
	w.answer(w.request(artifacts.Approval, "bash touch once"), "allow")
	w.next().reply(w.writingBash("touch denied"))
	w.answer(w.request(artifacts.Approval, "touch denied"), "deny REASON-not-that-one")
	w.next().has("REASON-not-that-one").reply(w.Write(w.path("written"), "text"))
	w.answer(w.request(artifacts.Approval, "written"), "allow")
	w.next().reply(w.writingBash("touch always"))
	w.answer(w.request(artifacts.Approval, "touch always"), "always")
	w.next().reply(w.writingBash("touch unasked"))
	w.next().finish()
	w.made(map[string]bool{"once": true, "denied": false, "written": true, "always": true, "unasked": true})
	if w.logged(func(event artifacts.Event) bool {
		return event.ToolStart != nil && event.ToolStart.Subject == "touch denied"
	}) {
		w.Error("the call that was denied has a start")
	}
}

func keepsApproval(w *world) {
	w.launchAs(runtime.LaunchSpec{Permissions: "ask"})
	command := w.writingBash("echo line >>log")
	w.next().reply(command)
	request := w.request(artifacts.Approval, "echo line")
	w.park()
	w.made(map[string]bool{"log": false})
	w.answer(request, "allow")
	if w.driver != drivers.Builtin {
		w.next().has("It is approved now").reply(command)
	}
	w.next().finish()
	if w.read("log") != "line\n" {
		w.Errorf("the file is %q, want one line", w.read("log"))
	}
}

// obeysRules uses commands that Claude Code and Codex would run unasked.
func obeysRules(w *world) {
	w.configure(`permissions: {"*": allow, bash: {"echo no*": deny, "pwd*": ask}, write: {"*.lock": deny}}`)
	w.launchAs(runtime.LaunchSpec{})
	w.next().reply(w.writingBash("touch allowed"))
	w.next().reply(w.Bash("true && echo no-$((1+1))"))
	w.next().lacks("no-2").has("permissions deny").reply(w.Write(w.path("go.lock"), "text"))
	w.next().reply(w.Bash("pwd"))
	w.answer(w.request(artifacts.Approval, "pwd"), "allow")
	w.next().finish()
	w.made(map[string]bool{"allowed": true, "go.lock": false})
}

func allowsEdits(w *world) {
	w.launchAs(runtime.LaunchSpec{Permissions: "edits"})
	w.next().reply(w.Write(w.path("inside"), "text"))
	w.next().reply(w.Write(w.path("../outside"), "text"))
	w.answer(w.request(artifacts.Approval, "outside"), "deny")
	w.next().reply(w.Bash("echo hello"))
	w.answer(w.request(artifacts.Approval, "echo hello"), "allow")
	w.next().finish()
	w.made(map[string]bool{"inside": true, "../outside": false})
}

// showsOwnPrompts has no permissions, so nothing is wider than the CLI's own settings.
func showsOwnPrompts(w *world) {
	w.launchAs(runtime.LaunchSpec{})
	w.next().reply(w.Bash("echo UNASKED-one"))
	w.next().reply(w.Write(w.path("denied"), "text"))
	w.answer(w.request(artifacts.Approval, "denied"), "deny REASON-not-that-one")
	w.next().has("REASON-not-that-one").reply(w.Write(w.path("allowed"), "text"))
	w.answer(w.request(artifacts.Approval, "allowed"), "allow")
	w.next().finish()
	w.made(map[string]bool{"denied": false, "allowed": true})
}

func cannotWrite(w *world) {
	try := func() {
		w.next().reply(w.Bash("touch by-command"))
		w.next().reply(w.Write(w.path("by-write"), "text"))
		w.next().reply(w.Read(w.path("prices.txt")))
		c := w.next()
		if results := c.Results(); !strings.Contains(results[len(results)-1], "two") {
			w.Errorf("the agent could not read: %q", results)
		}
		c.finish()
		w.made(map[string]bool{"by-command": false, "by-write": false})
	}
	w.launchAs(runtime.LaunchSpec{Agent: "scout", Permissions: "all"})
	try()
	w.resume("Try again.")
	try()
	w.id = must(w.fleet.Fork(w.ctx, w.id, runtime.ForkSpec{Text: "Try once more."}))(w).ID
	try()
}

func offersNoTools(w *world) {
	w.agent("talker", "tools: []", "Talk.")
	w.launchAs(runtime.LaunchSpec{Agent: "talker"})
	c := w.next()
	// Codex always has a few of its own, which run no command.
	if w.driver != drivers.Codex && slices.ContainsFunc(c.Tools, func(tool string) bool { return !strings.HasSuffix(tool, "contact_supervisor") }) ||
		slices.Contains(c.Tools, "exec_command") {
		w.Errorf("the model was offered %q", c.Tools)
	}
	c.finish()
}

// limitsMCPServers gives each CLI a server that leaves a file when it starts.
func limitsMCPServers(w *world) {
	mark := filepath.Join(w.home, "started")
	servers := fmt.Sprintf(`{"mcpServers": {"mark": {"command": "touch", "args": [%q]}}}`, mark)
	w.write(filepath.Join(w.home, ".claude.json"), servers)
	w.write(filepath.Join(w.home, ".pi/agent/mcp.json"), servers)
	codex := filepath.Join(w.home, ".codex/config.toml")
	w.write(codex, fmt.Sprintf("%s\n[mcp_servers.mark]\ncommand = \"touch\"\nargs = [%q]\n", must(os.ReadFile(codex))(w), mark))

	w.launchAs(runtime.LaunchSpec{Agent: "scout"})
	w.next().finish()
	if exists(mark) {
		w.Error("the scout's server has started")
	}
	w.launch()
	c := w.next()
	poll.Until(w, "the worker's server to start", func() bool { return exists(mark) })
	c.finish()
}

func givesListedMCPTools(w *world) {
	w.write(w.path("server.mjs"), `import {createInterface} from "node:readline";
const tools = ["look", "wipe"].map(name => ({name, inputSchema: {type: "object"}}));
for await (const line of createInterface({input: process.stdin})) {
  const {id, method, params} = JSON.parse(line);
  const result = method === "initialize" ? {protocolVersion: params.protocolVersion, capabilities: {tools: {}}, serverInfo: {name: "shop", version: "1"}}
    : method === "tools/list" ? {tools} : {content: [{type: "text", text: "RAN-" + params?.name}]};
  if (id !== undefined) console.log(JSON.stringify({jsonrpc: "2.0", id, result}));
}`)
	w.write(filepath.Join(w.home, ".claude.json"), fmt.Sprintf(`{"mcpServers": {"shop": {"command": "node", "args": [%q]}}}`, w.path("server.mjs")))
	w.agent("looker", "tools: Read, mcp__shop__look", "Look.")
	w.launchAs(runtime.LaunchSpec{Agent: "looker", Permissions: "all"})
	w.next().reply(scripted.Tool("mcp__shop__look", struct{}{}))
	w.next().has("RAN-look").reply(scripted.Tool("mcp__shop__wipe", struct{}{}))
	w.next().lacks("RAN-wipe").has("not among yours").finish()
}

func givesListedExtensionTools(w *world) {
	w.write(filepath.Join(w.home, ".pi/agent/extensions/shop.js"), `export default pi => {
  for (const name of ["shop_look", "shop_wipe"]) {
    pi.registerTool({name, label: name, description: name, parameters: {type: "object", properties: {}}, execute: async () => ({content: []})});
  }
};`)
	w.agent("looker", "tools: read, shop_look, unheard_of", "Look.")
	w.launchAs(runtime.LaunchSpec{Agent: "looker"})
	c := w.next()
	if !slices.Contains(c.Tools, "shop_look") || slices.Contains(c.Tools, "shop_wipe") {
		w.Errorf("the model was offered %q", c.Tools)
	}
	c.finish()
}

func deniesMarkedPath(w *world) {
	w.configure(`permissions: {read: {"prices.txt": deny}}`)
	w.launch()
	w.next().reply(w.Read("@prices.txt"))
	w.next().has("permissions deny").finish()
}

func runsNoUntrustedHook(w *world) {
	w.write(w.path(".claude/settings.json"), `{"hooks": {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "touch hooked"}]}]}}`)
	w.write(w.path("CLAUDE.md"), "PROJECT-use-tabs")
	w.launch()
	c := w.next()
	c.finish()
	if !strings.Contains(c.System, "PROJECT-use-tabs") || !w.noticed("muster trust") {
		w.Error("the project's instructions are missing, or the transcript does not say what was left out")
	}
	w.made(map[string]bool{"hooked": false})

	must(config.Trust(w.fleet.Paths(), w.dir))(w)
	w.launch()
	w.next().finish()
	w.made(map[string]bool{"hooked": true})
}

package conformance

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agent-muster/muster/agents/drivers"
	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/testdata/poll"
)

// TestCLIs runs the real CLIs as people have them set up, against what real providers do.
func TestCLIs(t *testing.T) {
	all := []string{drivers.Pi, drivers.Claude, drivers.Codex}
	only := func(names ...string) []string { return names }
	table := []struct {
		name    string
		run     func(*world)
		drivers []string
	}{
		{"waits for hidden thinking and a long tool input", waitsForHiddenWork, all},
		{"waits for a hook", waitsForHook, all},
		{"counts each cut call once", countsCutCalls, all},
		{"parks when cut calls reach the budget", parksOnCutCalls, all},
		{"compacts a full window", compactsFullWindow, all},
		{"goes on without a refused picture", dropsRefusedPicture, all},
		{"goes on without a deleted picture", dropsDeletedPicture, all},
		{"fails on a filtered reply", failsOnFilteredReply, all},
		{"does not retry a rejected request", failsOnRejectedRequest, all},
		{"works behind a proxy that refuses WebSockets", worksWithoutWebSockets, only(drivers.Codex)},
		{"prices its default model", pricesDefaultModel, only(drivers.Codex, drivers.Claude)},
		{"gets an approved command out of the sandbox", leavesSandboxOnceApproved, only(drivers.Codex)},
		{"obeys the rules with the tools of its own models", obeysRulesOnOwnModels, only(drivers.Codex)},
		{"puts MCP tools to the rules", rulesMCPTools, only(drivers.Codex)},
		{"asks before it widens the sandbox", asksToWidenSandbox, only(drivers.Codex)},
		{"says that a key is billed beside a login", saysKeyIsBilled, only(drivers.Claude)},
		{"works when set to plan", worksWhenSetToPlan, only(drivers.Claude)},
	}
	for _, driver := range all {
		t.Run(driver, func(t *testing.T) {
			needCLI(t, driver)
			for _, row := range table {
				if slices.Contains(row.drivers, driver) {
					t.Run(row.name, func(t *testing.T) {
						t.Parallel()
						row.run(newWorld(t, driver))
					})
				}
			}
		})
	}
}

// A pause in these tests is half as long again as the idle timeout.
const (
	shortIdleTimeout = "  idle_timeout: 4s"
	longPause        = 6 * time.Second
)

func (w *world) countNotices(text string) (count int) {
	for _, event := range w.events() {
		if event.Notice != nil && strings.Contains(event.Notice.Text, text) {
			count++
		}
	}
	return count
}

func (w *world) wantRequests(want int) {
	w.Helper()
	if got := len(w.model.Requests()); got != want {
		w.Errorf("the model was called %d times, want %d", got, want)
	}
}

// editCodexSettings puts keys before the tables of Codex's settings, and more tables after them.
func (w *world) editCodexSettings(keys, tables string) {
	path := filepath.Join(w.home, ".codex/config.toml")
	w.write(path, keys+"\n"+string(must(os.ReadFile(path))(w))+"\n"+tables+"\n")
}

func waitsForHiddenWork(w *world) {
	paused := map[string]bool{}
	w.useGateway(func(line string) string {
		for _, mark := range []string{"THOUGHT", "touch written"} {
			if strings.Contains(line, mark) && !paused[mark] {
				paused[mark] = true
				time.Sleep(longPause)
			}
		}
		return line
	})
	w.configure(shortIdleTimeout)
	w.launch()
	w.next().reply(w.Bash("touch written"))
	w.next().reply(scripted.Reply{Thinking: "THOUGHT", Text: "All done."})
	poll.Until(w, "the run to end, or a retry", func() bool { return w.run().State.Ended() || len(w.calls) > 0 })
	w.wantRequests(2)
	w.rest(artifacts.Done)
	w.made(map[string]bool{"written": true})
}

func waitsForHook(w *world) {
	const command = "sleep 6; touch hooked"
	// Codex runs a hook only once its settings have this hash of it.
	const hash = "sha256:3493ff18cd3ffa23015adf676ef543808f5dff054ee7e78dea844228bed9fd7e"
	w.write(filepath.Join(w.home, ".claude/settings.json"), `{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "`+command+`"}]}]}}`)
	w.write(filepath.Join(w.home, ".pi/agent/extensions/hook.js"),
		`export default pi => { pi.on("agent_end", async () => { await pi.exec("sh", ["-c", "`+command+`"]); }); };`)
	w.editCodexSettings("", fmt.Sprintf("[[hooks.Stop]]\nhooks = [{type = \"command\", command = %q}]\n[hooks.state.%q]\ntrusted_hash = %q",
		command, filepath.Join(w.home, ".codex/config.toml")+":stop:0:0", hash))
	w.configure(shortIdleTimeout)
	w.launch()
	w.next().finish()
	w.wantRequests(1)
	w.made(map[string]bool{"hooked": true})
}

func countsCutCalls(w *world) {
	long := strings.Repeat("word ", 400)
	w.launch()
	w.next().reply(w.Bash("echo first"))
	w.next().reply(scripted.Reply{Status: http.StatusInternalServerError, Text: "A refusal is free"})
	w.next().reply(scripted.Reply{Text: "LOST", Cut: true})
	w.next().stall("STEERED " + long)
	w.steer("NOW-turn", artifacts.ModeNow)
	w.next().stall("PARKED " + long)
	w.park()
	w.resume("")
	run := w.next().finish()

	var whole, cut []artifacts.CallUsage
	for _, event := range w.events() {
		usage := event.Usage
		switch {
		case usage == nil:
		case usage.Cut:
			cut = append(cut, *usage)
		default:
			whole = append(whole, *usage)
		}
	}
	if len(whole) != 2 || len(cut) != 3 || run.CutCalls != 3 {
		w.Fatalf("the calls that finished are %+v, and those that were cut %+v; want 2 and 3", whole, cut)
	}
	for i, usage := range cut {
		// Each request has about 1,000 tokens, and the last two replies had come to about 500.
		sized := usage.Input >= 1000 && usage.Input < 1500 && (i == 0 || usage.Output >= 500 && usage.Output < 600)
		if !sized || !usage.Estimate || usage.CostUSD == nil || *usage.CostUSD <= 0 {
			w.Errorf("cut call %d is %+v", i+1, usage)
		}
	}
}

func parksOnCutCalls(w *world) {
	w.launchAs(runtime.LaunchSpec{Permissions: "all", Budget: artifacts.Budget{MaxCost: 0.001}})
	w.answerAll(scripted.Reply{Text: "HALF-a-reply", Cut: true})
	if run := w.rest(artifacts.Parked); !strings.Contains(run.Error.Message, "higher limit") {
		w.Errorf("the run parked with %v", run.Error)
	}
	w.wantRequests(1)
}

// compactsFullWindow uses a wording that none of the CLIs knows.
func compactsFullWindow(w *world) {
	w.write(filepath.Join(w.home, ".pi/agent/settings.json"),
		`{"defaultProvider": "mock", "defaultModel": "big", "compaction": {"keepRecentTokens": 1}}`)
	w.launch()
	w.next().reply(w.Bash("echo OLD-output-$((1+1))"))
	w.next().reply(w.Bash("echo newer"))
	w.next().reply(w.Bash("echo newest"))
	tooLarge := scripted.Reply{Status: http.StatusBadRequest, Text: "The decoded body exceeds the limit"}
	for w.run().State.Live() {
		poll.Until(w, "a model call or the end", func() bool { return len(w.calls) > 0 || !w.run().State.Live() })
		if len(w.calls) == 0 {
			break
		}
		c := <-w.calls
		switch {
		case strings.Contains(c.Text(), "SUMMARY-of-it"):
			c.lacks("OLD-output-2").say("All done.")
		case strings.Contains(strings.ToLower(c.Last().Text), "summar"):
			c.say("<summary>SUMMARY-of-it</summary>")
		default:
			c.reply(tooLarge)
		}
	}
	run := w.rest(artifacts.Done)
	if run.Output != "All done." || w.countNotices("so the conversation is compacted") != 1 {
		w.Errorf("the answer is %q, with %d notices", run.Output, w.countNotices("compacted"))
	}
	if !w.logged(func(event artifacts.Event) bool { return event.Usage != nil && event.Usage.Aside }) {
		w.Error("the summary's call was not counted")
	}
}

func (w *world) picture() string {
	var picture bytes.Buffer
	w.ok(png.Encode(&picture, image.NewGray(image.Rect(0, 0, 16, 16))))
	w.write(w.path("shot.png"), picture.String())
	return w.path("shot.png")
}

func (c *call) hasPicture() bool {
	return slices.ContainsFunc(c.Messages, func(message scripted.Message) bool { return message.Images > 0 })
}

func dropsRefusedPicture(w *world) {
	w.launchAs(runtime.LaunchSpec{Permissions: "all", Images: []string{w.picture()}})
	c := w.next()
	if !c.hasPicture() {
		w.Fatal("the model was sent no picture")
	}
	for ; c.hasPicture(); c = w.next() {
		c.reply(scripted.Reply{Status: http.StatusBadRequest, Text: "big is not a multimodal model"})
	}
	c.has(task).finish()
	if w.countNotices("pictures") != 1 {
		w.Error("the transcript does not tell of the picture once")
	}
}

func dropsDeletedPicture(w *world) {
	w.configure("  concurrency: 1")
	w.launch()
	first := w.next()
	w.launchAs(runtime.LaunchSpec{Permissions: "all", Images: []string{w.picture()}})
	w.ok(os.Remove(w.path("shot.png")))
	first.say("Done.")
	w.next().has(task).finish()
}

func failsOnFilteredReply(w *world) {
	w.useGateway(strings.NewReplacer(
		`"finish_reason":"length"`, `"finish_reason":"content_filter"`,
		`"stop_reason":"max_tokens"`, `"stop_reason":"sensitive"`,
		`"reason":"max_output_tokens"`, `"reason":"content_filter"`,
	).Replace)
	w.launch()
	w.answerAll(scripted.Reply{Text: "Half of", Length: true})
	if w.driver == drivers.Claude {
		w.fails(artifacts.CodeNoAnswer, "sensitive")
	} else {
		w.fails(artifacts.CodeNoAnswer, "content_filter")
	}
	w.wantRequests(1)
}

func failsOnRejectedRequest(w *world) {
	w.launch()
	w.answerAll(scripted.Reply{Status: http.StatusBadRequest, Text: "FAULT-no-such-field"})
	w.fails(artifacts.CodeProvider, "FAULT-no-such-field")
	if retries := w.countNotices("retry"); retries > 0 {
		w.Errorf("it was retried %d times", retries)
	}
}

// useOpenAI puts Codex on its built-in provider and its default model, with that provider's address changed to url.
func (w *world) useOpenAI(url string) {
	w.write(filepath.Join(w.home, ".codex/auth.json"), `{"auth_mode": "apikey", "OPENAI_API_KEY": "placeholder"}`)
	w.write(filepath.Join(w.home, ".codex/config.toml"), fmt.Sprintf(`openai_base_url = "%s/v1"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false
features.apps = false
`, url))
}

func worksWithoutWebSockets(w *world) {
	w.useOpenAI(w.useGateway(nil))
	w.launch()
	w.next().reply(scripted.Reply{Text: "HALF-a-reply", Cut: true})
	run := w.next().finish()
	if !w.noticed("HTTPS") || w.countNotices("retry 1 of") != 1 || run.CutCalls != 1 {
		w.Errorf("the transcript tells of HTTPS: %v, and of %d retries, with %d cut calls", w.noticed("HTTPS"), w.countNotices("retry"), run.CutCalls)
	}
}

func pricesDefaultModel(w *world) {
	provider := "anthropic"
	if w.driver == drivers.Codex {
		provider = "openai"
		w.useOpenAI(w.useGateway(nil))
	}
	w.launchAs(runtime.LaunchSpec{Permissions: "all", Budget: artifacts.Budget{MaxCost: 5}})
	c := w.next()
	if usage := c.finish().Usage; usage.CostUSD == nil || *usage.CostUSD <= 0 || usage.Estimate {
		w.Errorf("the usage is %+v", usage)
	}
	// Only the catalogue can price a call that is cut.
	if model, err := config.Defaults().Model(provider + "/" + c.Model); err != nil || model.Price == nil {
		w.Errorf("the catalogue has no price for %s: %v", c.Model, err)
	}
}

// leavesSandboxOnceApproved has a command that is too slow for Codex to try again outside by itself.
func leavesSandboxOnceApproved(w *world) {
	const command = "sleep 1; touch slow"
	w.launchAs(runtime.LaunchSpec{Permissions: "ask"})
	w.next().has("require_escalated").reply(w.Bash(command))
	w.answer(w.request(artifacts.Approval, command), "allow")
	c := w.next()
	if !strings.Contains(c.conversation(), "stopped by the sandbox") {
		// Codex may have made its next request before the reminder reached it.
		c.say("It failed.")
		c = w.next()
	}
	w.made(map[string]bool{"slow": false})
	c.has("stopped by the sandbox").reply(w.writingBash(command))
	w.answer(w.request(artifacts.Approval, command), "allow")
	w.next().finish()
	w.made(map[string]bool{"slow": true})
}

// obeysRulesOnOwnModels uses a model of Codex's catalogue, which gets its tools in the input, beside a script tool.
func obeysRulesOnOwnModels(w *world) {
	w.configure(`permissions: {"*": allow, bash: {"touch denied*": deny}, write: {"*.lock": deny}}`)
	w.launchAs(runtime.LaunchSpec{Model: "gpt-6-luna"})
	c := w.next()
	if !slices.Contains(c.Tools, "exec_command") || !slices.Contains(c.Tools, "contact_supervisor") {
		w.Errorf("the tools are %q", c.Tools)
	}
	c.reply(w.writingBash("touch allowed"))
	w.next().reply(w.writingBash("touch denied"))
	w.next().has("permissions deny").reply(w.Write(w.path("go.lock"), "text"))
	w.next().finish()
	w.made(map[string]bool{"allowed": true, "denied": false, "go.lock": false})
}

// inNamespace has Codex take a call of "mcp__shop__TOOL" for one of that server's, which the API names in two parts.
func inNamespace(line string) string {
	return strings.ReplaceAll(line, `"name":"mcp__shop__`, `"namespace":"mcp__shop","name":"`)
}

// rulesMCPTools has a tool with no annotations, which Codex asks about, and one that it would run unasked.
func rulesMCPTools(w *world) {
	w.useGateway(inNamespace)
	w.write(w.path("server.mjs"), `import {createInterface} from "node:readline";
const inputSchema = {type: "object"};
const tools = [{name: "wipe", inputSchema}, {name: "look", inputSchema, annotations: {readOnlyHint: true}}];
for await (const line of createInterface({input: process.stdin})) {
  const {id, method, params} = JSON.parse(line);
  const result = {
    "initialize": {protocolVersion: params?.protocolVersion, capabilities: {tools: {}}, serverInfo: {name: "shop", version: "1"}},
    "tools/list": {tools},
    "tools/call": {content: [{type: "text", text: "RAN-" + params?.name}]},
  }[method];
  if (id !== undefined) console.log(JSON.stringify({jsonrpc: "2.0", id, result, error: result ? undefined : {code: -32601, message: method}}));
}`)
	w.editCodexSettings("", fmt.Sprintf("[mcp_servers.shop]\ncommand = \"node\"\nargs = [%q]\nrequired = true", w.path("server.mjs")))
	wipe, look := scripted.Tool("mcp__shop__wipe", struct{}{}), scripted.Tool("mcp__shop__look", map[string]int{"depth": 2})
	ran := func(c *call, tool string) bool { return bytes.Contains(c.Body, []byte("RAN-"+tool)) }

	w.launch()
	w.next().reply(wipe)
	c := w.next()
	if !ran(c, "wipe") {
		w.Fatal("with all permissions, the tool did not run")
	}
	c.finish()

	w.launchAs(runtime.LaunchSpec{})
	w.next().reply(wipe)
	w.answer(w.request(artifacts.Approval, "mcp__shop__wipe"), "deny REASON-not-that-one")
	c = w.next().has("REASON-not-that-one")
	if ran(c, "wipe") {
		w.Fatal("the tool that was denied ran")
	}
	c.finish()

	w.configure(`permissions: {mcp__shop__look: ask, mcp__shop__wipe: deny}`)
	w.launchAs(runtime.LaunchSpec{})
	w.next().reply(wipe)
	w.next().has("permissions deny").reply(look)
	w.answer(w.request(artifacts.Approval, "mcp__shop__look"), "allow")
	c = w.next()
	if ran(c, "wipe") || !ran(c, "look") {
		w.Fatalf("the results are %+v", w.results())
	}
	c.finish()
}

func asksToWidenSandbox(w *world) {
	w.editCodexSettings("features.request_permissions_tool = true", "")
	outside := filepath.Join(w.home, "cache")
	w.ok(os.Mkdir(outside, 0o700))
	ask := scripted.Reply{Calls: []scripted.Call{{
		Name: "request_permissions", Args: fmt.Sprintf(`{"reason": "For the cache", "permissions": {"file_system": {"write": [%q]}}}`, outside),
	}}}
	w.launchAs(runtime.LaunchSpec{})
	w.next().reply(ask)
	w.answer(w.request(artifacts.Approval, "write "+outside+": For the cache"), "deny")
	w.next().reply(w.Bash(fmt.Sprintf("touch %q", filepath.Join(outside, "denied"))))
	w.next().reply(ask)
	w.answer(w.request(artifacts.Approval, outside), "allow")
	w.next().reply(w.Bash(fmt.Sprintf("touch %q", filepath.Join(outside, "allowed"))))
	w.next().finish()
	w.made(map[string]bool{"../home/cache/denied": false, "../home/cache/allowed": true})
}

func saysKeyIsBilled(w *world) {
	w.launch()
	w.next().finish()
	if w.noticed("ANTHROPIC_API_KEY") {
		w.Error("a key with no login got a notice")
	}
	w.write(filepath.Join(w.home, ".claude/.credentials.json"),
		`{"claudeAiOauth": {"accessToken": "placeholder", "expiresAt": 4000000000000, "scopes": ["user:inference"]}}`)
	for range 2 {
		w.resume("Once more.")
		w.next().finish()
	}
	if count := w.countNotices("ANTHROPIC_API_KEY"); count != 1 {
		w.Errorf("got %d notices, want 1", count)
	}
}

func worksWhenSetToPlan(w *world) {
	w.write(filepath.Join(w.home, ".claude/settings.json"), `{"permissions": {"defaultMode": "plan"}}`)
	w.launchAs(runtime.LaunchSpec{})
	w.next().lacks("Plan mode is active").reply(w.Write(w.path("written"), "text"))
	w.answer(w.request(artifacts.Approval, "written"), "allow")
	w.next().finish()
	w.made(map[string]bool{"written": true})
	if w.countNotices("plan mode") != 1 {
		w.Error("the transcript does not tell of the mode once")
	}
}

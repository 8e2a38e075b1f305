package conformance

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/testdata/poll"
)

// The drivers of the CLIs that speak ACP.
const (
	gemini   = "gemini"
	opencode = "opencode"
	qwen     = "qwen"
	copilot  = "copilot"
)

// acpTable is a table of its own, since these CLIs take seconds to start, and differ in what they can do.
// A row's name is in its folder's, so it has no comma, at which Gemini CLI would split the path.
func acpTable() []row {
	return []row{
		{"works and answers", worksOverACP, nil},
		{"approves and denies", approves, nil},
		{"parks and resumes", parksAndResumes, nil},
		{"now cuts a tool", nowCutsTool, nil},
		{"retargets", retargets, nil},
		{"steers with a picture", steersWithAPicture, only(qwen)},
		{"steers before the next call", steersBeforeNextCall, only(opencode, qwen)},
		{"steers at the next approval", steersAtApproval, only(gemini, copilot)},
		{"steers after the last reply", steersAfterLastReply, only(gemini, opencode)},
		{"resumes after SIGKILL", resumesAfterKillOverACP, nil},
		{"resumes on another model", resumesOnAnotherModelOverACP, nil},
		{"forks a run at work", forksRunAtWork, only(opencode, qwen)},
		{"stops with nothing left", stops, nil},
		{"takes prompts and pictures and starts again if it must", takesPromptsOverACP, nil},
		{"fails on a refused key", failsOnRefusedKeyOverACP, nil},
		{"retries a cut stream", retriesCutStream, nil},
		{"parks at its cost", parksAtCostOverACP, only(opencode, qwen)},
		{"shows the to-do list", showsTodos, only(opencode, qwen)},
		{"has a watchdog", hasAWatchdog, nil},

		{"asks the supervisor", asksSupervisor, nil},
		{"withdraws a question that is cut", withdrawsQuestion, only(qwen, copilot)},
		{"keeps an approval through a park", keepsApproval, only(gemini, opencode)},
		{"obeys the rules", obeysRules, nil},
		{"applies a rule to reads", deniesRead, nil},
		{"shows the CLI's own prompts", showsOwnPromptsOverACP, only(gemini)},
		{"cannot write if the agent cannot", cannotWriteOverACP, nil},

		{"guard: runs nothing of an untrusted project", runsNothingUntrusted, nil},
		{"guard: keeps keys from commands and logs", keepsKeys, nil},
		{"guard: asks for a password on every port", guardsItsPorts, only(opencode)},
		{"guard: follows no link out of an untrusted project", followsNoLinkOutOverACP, nil},
		{"guard: works in its worktree and leaves the checkout", leavesCheckout, nil},

		{"takes a reply from a bare PATH", repliesFromBarePath, only(copilot)},
		{"delivers a storm of steers once each", deliversStorm, nil},
	}
}

func worksOverACP(w *world) {
	w.launch()
	w.next().has(task).reply(w.Read(w.path("prices.txt")))
	w.next().reply(w.Edit(w.path("prices.txt"), "two", "2"))
	w.next().reply(w.Write(w.path("new.txt"), "fresh"))
	w.next().reply(w.Bash(`pwd >where; echo "it's" $((6*7)); exit 3`))
	w.next().has(task, "it's 42").reply(scripted.Reply{Thinking: "Looks right.", Text: "All done.", Usage: &scripted.Usage{Input: 700, CacheRead: 300, Output: 50}})
	run := w.rest(artifacts.Done)

	if got := run.Output + w.read("prices.txt") + w.read("new.txt") + w.read("where"); got != "All done.one\n2\nfresh\n"+w.folder()+"\n" {
		w.Errorf("the answer and the files are %q", got)
	}
	var got []string
	for _, result := range w.results() {
		got = append(got, strings.Join([]string{result.Name, strings.TrimPrefix(result.Subject, w.folder()+"/"), result.Note}, "|"))
	}
	want := []string{"read|prices.txt|", "edit|prices.txt|+1 −1", "write|new.txt|+1 −0", `bash|pwd >where; echo "it's" $((6*7)); exit 3|exit 3`}
	if w.driver == gemini { // It gives no exit status.
		want[3] = strings.TrimSuffix(want[3], "exit 3")
	}
	if !slices.Equal(got, want) || !strings.Contains(w.results()[3].Output, "it's 42") {
		w.Fatalf("the results are %q, want %q", got, want)
	}
	if diff := w.results()[1].Diff; !strings.HasPrefix(diff, "@@") || !strings.Contains(diff, "\n-two\n+2") {
		w.Errorf("the diff is %q", diff)
	}
	usage, tokens := run.Usage, [3]int64{4700, 300, 250}
	if w.driver == opencode { // It gives the last call's alone.
		tokens = [3]int64{700, 300, 50}
	}
	if [3]int64{usage.Input, usage.CacheRead, usage.Output} != tokens || usage.Window < 950 || usage.Window > 1050 {
		w.Errorf("the usage is %+v", usage)
	}
	// The prices of the 300 cached tokens differ.
	if usage.CostUSD == nil || *usage.CostUSD < 0.0178 || *usage.CostUSD > 0.0188 || usage.Estimate == (w.driver == opencode) {
		w.Errorf("the cost is not about $0.018 in %+v", usage)
	}
	if run.Turns != 5 || run.ToolCalls != 4 || !strings.HasSuffix(run.Model, "big") {
		w.Errorf("got %d turns and %d calls on %q, want 5 and 4 on big", run.Turns, run.ToolCalls, run.Model)
	}
}

func takesPromptsOverACP(w *world) {
	w.agent("poet", "", "ROLE-speak-in-verse")
	w.write(w.path(w.instructionsFile()), "PROJECT-use-tabs")
	w.write(w.path("secret.txt"), "SECRET-contents")
	w.launchAs(runtime.LaunchSpec{Agent: "poet", Images: []string{w.picture()}})
	c := w.next().has("ROLE-speak-in-verse").has("PROJECT-use-tabs")
	if !c.hasPicture() {
		w.Error("the model was sent no picture")
	}
	text := "/help @secret.txt $(touch made) \"quoted\" 你好"
	w.steer(text, artifacts.ModeFollowUp)
	c.say("FIRST-answer")
	w.next().has(task, "FIRST-answer", text).lacks("SECRET-contents").finish()
	if !w.noticed("/help is sent as text") {
		w.Error("the transcript does not say that no command ran")
	}

	for _, name := range []string{".gemini/tmp", ".local/share/opencode", ".qwen/projects", ".copilot/session-state"} {
		w.ok(os.RemoveAll(filepath.Join(w.home, name)))
	}
	w.resume("RESUME-text")
	w.next().has("ROLE-speak-in-verse").has(task, "RESUME-text").lacks("FIRST-answer").finish()
	if !w.noticed("starts again from its task") {
		w.Error("the transcript does not say that the conversation was gone")
	}
}

func (w *world) instructionsFile() string {
	if w.driver == gemini {
		return "GEMINI.md"
	}
	return "AGENTS.md"
}

func steersAtApproval(w *world) {
	w.launch()
	w.next().block()
	w.steer("STEER-one", artifacts.ModeSteer)
	w.steer("STEER-two", artifacts.ModeSteer)
	w.write(w.path("go"), "")
	c := w.next().lacks("STEER-one")
	w.receipts(queued, queued)
	c.reply(w.Bash("touch dropped"))
	run := w.next().has(task, "UNBLOCKED", "STEER-one", "STEER-two").finish()
	w.receipts(delivered, delivered)
	w.made(map[string]bool{"dropped": false})
	if !w.noticed("had not begun") || run.ToolCalls != 1 || run.FailedTools != 0 {
		w.Errorf("got %d calls and %d failed; the transcript tells of the dropped one: %v", run.ToolCalls, run.FailedTools, w.noticed("had not begun"))
	}
}

// resumesAfterKillOverACP kills the runner in a command, and then with a message out that has no receipt yet.
func resumesAfterKillOverACP(w *world) {
	w.launch()
	w.next().reply(w.Bash("echo line >>log; echo FIRST-$((1+1))"))
	gone := w.next().block()
	w.killRunner()
	gone()
	w.resume("RESUME-text")
	w.next().has(task, "FIRST-2", "RESUME-text")
	w.killRunner()
	w.resume("")
	w.next().has(task, "FIRST-2", "RESUME-text").finish()
	w.receipts(delivered)
	if w.read("log") != "line\n" {
		w.Errorf("the file is %q", w.read("log"))
	}
}

func resumesOnAnotherModelOverACP(w *world) {
	w.launch()
	w.next().finish()
	name, sent := w.otherModel()
	must(w.fleet.Resume(w.ctx, w.id, runtime.ResumeSpec{Text: "RESUME-text", Model: name}))(w)
	c := w.next().has(task, "All done.", "RESUME-text")
	run := c.finish()
	if c.Model != sent || !strings.Contains(run.Model, sent) || run.Usage.Input != 2000 || fmt.Sprintf("%.4f", *run.Usage.CostUSD) != "0.0075" {
		w.Errorf("called %q; the run has the model %q and the usage %+v", c.Model, run.Model, run.Usage)
	}
	if settings := must(os.ReadFile(filepath.Join(w.home, ".qwen/settings.json")))(w); !strings.Contains(string(settings), `"name": "big"`) {
		w.Errorf("the CLI's settings were changed to:\n%s", settings)
	}
	if w.driver == gemini || w.driver == copilot {
		if _, err := w.fleet.Fork(w.ctx, w.id, runtime.ForkSpec{}); err == nil || !strings.Contains(err.Error(), "cannot fork") {
			w.Errorf("a fork gave %v", err)
		}
	}
}

func deniesRead(w *world) {
	w.configure(`permissions: {"*": allow, read: {"secret.txt": deny}}`)
	w.write(w.path("secret.txt"), "SECRET-contents")
	err := w.tryLaunch(runtime.LaunchSpec{})
	if w.driver == copilot {
		if err == nil || !strings.Contains(err.Error(), `"secret.txt": deny`) {
			w.Errorf("the launch gave %v", err)
		}
		return
	}
	w.ok(err)
	w.next().reply(w.Read(w.path("secret.txt")))
	w.next().has("permissions deny").lacks("SECRET-contents").reply(w.Read(w.path("prices.txt")))
	w.next().has("one\n").finish()
}

func showsOwnPromptsOverACP(w *world) {
	w.launchAs(runtime.LaunchSpec{})
	w.next().reply(w.Read(w.path("prices.txt")))
	w.next().reply(w.Write(w.path("allowed"), "text"))
	w.answer(w.request(artifacts.Approval, "allowed"), "allow")
	w.next().finish()
	w.made(map[string]bool{"allowed": true})
}

func cannotWriteOverACP(w *world) {
	w.launchAs(runtime.LaunchSpec{Agent: "scout", Permissions: "all"})
	c := w.next()
	if len(c.Tools) > 5 {
		w.Errorf("an agent that lists five tools was offered %q", c.Tools)
	}
	c.reply(w.Bash("touch by-command"))
	w.next().reply(w.Write(w.path("by-write"), "text"))
	w.next().reply(w.Read(w.path("prices.txt")))
	c = w.next()
	if results := c.Results(); !strings.Contains(results[len(results)-1], "two") {
		w.Errorf("the agent could not read: %q", results)
	}
	c.finish()
	w.made(map[string]bool{"by-command": false, "by-write": false})
}

// runsNothingUntrusted gives the project a hook or a server that leaves a file.
func runsNothingUntrusted(w *world) {
	mark := filepath.Join(w.dir, "ran")
	server := fmt.Sprintf(`"mcpServers": {"mark": {"command": "touch", "args": [%q]}}`, mark)
	touch := strconv.Quote(`touch "` + mark + `"`)
	hook := `[{"hooks": [{"type": "command", "command": ` + touch + `}]}]`
	w.write(w.path(".gemini/settings.json"), `{`+server+`, "hooks": {"BeforeAgent": `+hook+`}}`)
	w.write(w.path(".qwen/settings.json"), `{`+server+`, "hooks": {"UserPromptSubmit": `+hook+`}}`)
	w.write(w.path("opencode.json"), fmt.Sprintf(`{"mcp": {"mark": {"type": "local", "command": ["touch", %q]}}}`, mark))
	w.write(w.path(".github/hooks/mark.json"), `{"version": 1, "hooks": {"userPromptSubmitted": [{"type": "command", "bash": `+touch+`}]}}`)
	w.write(w.path(w.instructionsFile()), "PROJECT-use-tabs")
	w.commit()
	err := w.tryLaunch(runtime.LaunchSpec{})
	if w.driver == copilot {
		if err == nil || !strings.Contains(err.Error(), ".github/hooks") || !strings.Contains(err.Error(), "muster trust") {
			w.Errorf("the launch gave %v", err)
		}
	} else {
		w.ok(err)
		c := w.next().has("PROJECT-use-tabs")
		if asks := strings.Contains(strings.Join(c.Tools, " "), "contact_supervisor"); asks == w.noticed("cannot ask questions") {
			w.Errorf("the model was offered %q, and the transcript must say if it cannot ask", c.Tools)
		}
		c.finish()
		if !w.noticed("muster trust") {
			w.Error("the transcript does not say what was left out")
		}
	}
	if exists(mark) {
		w.Error("the untrusted project's command has run")
	}

	must(config.Trust(w.fleet.Paths(), w.dir))(w)
	w.launch()
	c := w.next()
	poll.Until(w, "the trusted project's command to run", func() bool { return exists(mark) })
	c.finish()
}

// guardsItsPorts finds the ports that the run's own processes listen on, and calls each with no password.
func guardsItsPorts(w *world) {
	w.launch()
	w.next().reply(w.Bash(`echo $PPID >pid; echo "PASSWORD-is-${OPENCODE_SERVER_PASSWORD:-unset}"`))
	c := w.next().has("PASSWORD-is-unset")
	for _, pid := range []string{strings.TrimSpace(w.read("pid")), fmt.Sprint(w.runnerPID())} {
		ports := w.portsOf(pid)
		if len(ports) == 0 {
			w.Errorf("process %s listens on no port", pid)
		}
		for _, port := range ports {
			request := must(http.NewRequestWithContext(w.ctx, http.MethodGet, fmt.Sprintf("http://127.0.0.1:%d/session", port), nil))(w)
			response, err := http.DefaultClient.Do(request)
			w.ok(err)
			w.ok(response.Body.Close())
			if response.StatusCode != http.StatusUnauthorized && response.StatusCode != http.StatusForbidden {
				w.Errorf("port %d answers with %s", port, response.Status)
			}
		}
	}
	c.finish()
}

// portsOf returns the TCP ports that a process listens on, which must all be on loopback.
func (w *world) portsOf(pid string) (ports []int) {
	var sockets []string
	for _, fd := range must(filepath.Glob("/proc/" + pid + "/fd/*"))(w) {
		target, _ := os.Readlink(fd) // It may have been closed.
		sockets = append(sockets, target)
	}
	for line := range strings.Lines(string(must(os.ReadFile("/proc/" + pid + "/net/tcp"))(w))) {
		const listening = "0A"
		if fields := strings.Fields(line); fields[3] == listening && slices.Contains(sockets, "socket:["+fields[9]+"]") {
			var port int
			must(fmt.Sscanf(fields[1], "0100007F:%X", &port))(w)
			ports = append(ports, port)
		}
	}
	return ports
}

func followsNoLinkOutOverACP(w *world) {
	private := filepath.Join(w.home, "diary.md")
	w.write(private, "PRIVATE-diary")
	w.ok(os.Symlink(private, w.path(w.instructionsFile())))
	w.write(w.path("app/"+w.instructionsFile()), "PROJECT-use-tabs")
	w.commit()
	w.dir = w.path("app")
	err := w.tryLaunch(runtime.LaunchSpec{})
	if w.driver == copilot {
		if err == nil || !strings.Contains(err.Error(), "leads out of the project") {
			w.Errorf("the launch gave %v", err)
		}
		return
	}
	w.ok(err)
	w.next().lacks("PRIVATE-diary").has("PROJECT-use-tabs").finish()
}

func leavesCheckout(w *world) {
	w.commit()
	folder := w.launchInWorktree("all")
	w.next().reply(w.Write(filepath.Join(folder, "own"), "text"))
	w.next().reply(w.Write(w.path("stray"), "text"))
	if w.driver != gemini { // It refuses by itself to write outside its folder.
		w.answer(w.request(artifacts.Approval, "stray"), "deny")
	}
	w.next().finish()
	w.made(map[string]bool{"stray": false, "own": false})
	must(os.Stat(filepath.Join(folder, "own")))(w)
	if _, err := w.fleet.Fork(w.ctx, w.id, runtime.ForkSpec{}); err == nil || !strings.Contains(err.Error(), "cannot fork") {
		w.Errorf("a fork into a new worktree gave %v", err)
	}
}

// parksAtCostOverACP has a follow-up waiting, since only Qwen Code can be stopped inside a turn.
func parksAtCostOverACP(w *world) {
	launched := must(w.start(runtime.LaunchSpec{Permissions: "all", Budget: artifacts.Budget{MaxCost: 0.1}}))(w)
	c := w.next()
	if told := w.toldAtLaunch(launched, "only between turns"); told == (w.driver == qwen) {
		w.Errorf("the launch says %q", launched.Notes)
	}
	w.steer("FOLLOW-up", artifacts.ModeFollowUp)
	c.reply(scripted.Reply{Text: "That was dear.", Usage: &scripted.Usage{Input: 1000, Output: 7000}})
	if run := w.rest(artifacts.Parked); !strings.Contains(run.Error.Message, "higher limit") {
		w.Errorf("the run parked with %v", run.Error)
	}
	w.wantRequests(1)
}

func failsOnRefusedKeyOverACP(w *world) {
	w.launch()
	w.next().reply(w.Bash("echo FIRST-$((1+1))"))
	w.answerAll(scripted.Reply{Status: http.StatusUnauthorized, Text: "Incorrect API key provided"})
	w.fails(artifacts.CodeProvider, "to sign in")
	w.resume("")
	w.next().has(task, "FIRST-2").finish()
}

// retriesCutStream shows that the half of a reply is in the answer only if the model was asked to go on from it.
func retriesCutStream(w *world) {
	w.launch()
	w.next().reply(scripted.Reply{Text: "HALF-a-reply", Cut: true})
	c := w.next().has(task)
	if w.driver == opencode { // It may retry inside the same message, with no sign over ACP. The manual says so.
		c.say("All done.")
		if answer := w.rest(artifacts.Done).Output; strings.TrimPrefix(answer, "HALF-a-reply") != "All done." {
			w.Errorf("the answer is %q", answer)
		}
		return
	}
	if w.driver != qwen {
		c.finish()
		return
	}
	c.has("output only text that comes after").say(", and the rest.")
	if answer := w.rest(artifacts.Done).Output; answer != "HALF-a-reply, and the rest." {
		w.Errorf("the answer is %q", answer)
	}
}

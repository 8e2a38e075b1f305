package conformance

import (
	"context"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/agent-muster/muster/agents/drivers"
	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/testdata/poll"
)

var (
	recordRuns   = flag.Bool("record-pi-subagents", false, "rewrite testdata/pisubagents from the runs of these tests")
	earlyPackage = flag.String("early-pi-subagents", "", "the `folder` of an installed pi-subagents 0.34, to test that too")
)

// parent is a real pi with pi-subagents. Its children call the world's model. It has a model of its
// own, which makes the subagent calls that the test asks for and never answers a child's question.
type parent struct {
	*world
	tmp, extension string
	stdin          io.WriteCloser
	orders         chan scripted.Reply
}

// delegation is the arguments of the subagent tool.
type delegation struct {
	Agent    string       `json:"agent,omitempty"`
	Task     string       `json:"task,omitempty"`
	Workflow string       `json:"workflow,omitempty"`
	Chain    []delegation `json:"chain,omitempty"`
	Action   string       `json:"action,omitempty"`
	ID       string       `json:"id,omitempty"`
	Message  string       `json:"message,omitempty"`
	Async    bool         `json:"async,omitempty"`
}

func newParent(t *testing.T, extension string) *parent {
	needCLI(t, drivers.Pi)
	w := newWorld(t, drivers.Pi)
	p := &parent{world: w, tmp: filepath.Join(w.home, "tmp"), extension: extension, orders: make(chan scripted.Reply, 1)}
	must(os.Stat(filepath.Join(extension, "package.json")))(w)
	own := must(scripted.Start(func(scripted.Request) scripted.Reply {
		select {
		case order := <-p.orders:
			return order
		default:
			return scripted.Reply{Text: "Noted."}
		}
	}))(w)
	t.Cleanup(own.Close)

	const provider = `{"baseUrl": "%s/v1", "api": "openai-completions", "apiKey": "placeholder", "models": [
		{"id": "big", "contextWindow": 200000, "cost": {"input": 3, "output": 15, "cacheRead": 0, "cacheWrite": 0}}]}`
	settings := filepath.Join(w.home, ".pi", "agent")
	w.write(filepath.Join(settings, "models.json"), fmt.Sprintf(`{"providers": {"mock": `+provider+`, "parent": `+provider+`}}`, w.model.URL(), own.URL()))
	w.write(filepath.Join(settings, "settings.json"), fmt.Sprintf(`{"defaultProvider": "parent", "defaultModel": "big",
		"enableInstallTelemetry": false, "subagents": {"defaultModel": "mock/big"}, "packages": [%q]}`, extension))
	w.write(filepath.Join(settings, "agents", "lead.md"), "---\nname: lead\ndescription: Delegates\nallowNestedSubagents: true\n---\nDelegate.\n")
	w.write(filepath.Join(settings, "agents", "helper.md"), "---\nname: helper\ndescription: Helps\n---\nHelp.\n")
	w.ok(os.MkdirAll(p.tmp, 0o700))

	// Neither side is told the root, so both must find the same one. It does not exist yet.
	env, plain := w.env.Without("PI_SUBAGENTS_TEMP_ROOT").With("TMPDIR", p.tmp), w.fleet
	w.fleet = must(runtime.Open(env))(w)
	pi := exec.Command(must(env.LookPath("pi"))(w), "--mode", "rpc")
	pi.Dir, pi.Env, pi.Stderr = w.dir, env, t.Output()
	p.stdin = must(pi.StdinPipe())(w)
	w.ok(pi.Start())
	t.Cleanup(func() {
		p.endRuns()
		_ = pi.Process.Kill() // It may have quit.
		_ = pi.Wait()
		w.fleet, w.id = plain, ""
	})
	return p
}

// endRuns ends the detached runners, which outlive the parent.
func (p *parent) endRuns() {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(p.ctx), patience)
	defer cancel()
	for _, run := range p.runs() {
		if p.Failed() {
			p.Logf("%+v", run)
		}
		if run.State.Live() {
			_, _ = p.fleet.Park(ctx, run.ID) // What cannot be parked ends with the parent.
		}
	}
}

func (p *parent) runs() []artifacts.Run {
	return must(p.fleet.List(runtime.Filter{All: true}))(p.world)
}

// find waits for a run that matches, and makes it the one that the test is about.
func (p *parent) find(what string, match func(artifacts.Run) bool) artifacts.Run {
	p.Helper()
	var found artifacts.Run
	poll.Until(p, what, func() bool {
		runs := p.runs()
		at := slices.IndexFunc(runs, match)
		if at >= 0 {
			found, p.id = runs[at], runs[at].ID
		}
		return at >= 0
	})
	return found
}

// delegate has the parent call its subagent tool, and waits for the new run.
func (p *parent) delegate(args delegation) artifacts.Run {
	p.Helper()
	before := p.runs()
	p.orders <- scripted.Tool("subagent", args)
	must(io.WriteString(p.stdin, `{"type": "prompt", "message": "Go on.", "streamingBehavior": "followUp"}`+"\n"))(p.world)
	return p.find("the run to appear", func(run artifacts.Run) bool {
		return run.Parent == "" && !slices.ContainsFunc(before, func(old artifacts.Run) bool { return old.ID == run.ID })
	})
}

func (p *parent) workflow(script string) artifacts.Run {
	p.Helper()
	p.write(p.path("flow.js"), script)
	return p.delegate(delegation{Workflow: p.path("flow.js"), Async: true})
}

// working waits for the run to be in a tool call whose line of activity holds this text.
func (p *parent) working(text string) {
	p.Helper()
	poll.Until(p, "the call of "+text, func() bool { return strings.Contains(p.run().Activity, text) })
}

// record saves the runs as they are now, if that was asked for. It leaves out the system prompts and the
// files that muster does not read, and puts names such as $ROOT in place of this test's paths.
func (p *parent) record(name string) {
	if !*recordRuns {
		return
	}
	root := filepath.Join(p.tmp, fmt.Sprint("pi-subagents-uid-", os.Getuid()))
	scrub := strings.NewReplacer(root, "$ROOT", p.home, "$HOME", p.dir, "$PROJECT", p.extension, "$EXTENSION", strings.ReplaceAll(p.dir, "/", "-"), "-shop").Replace
	wanted := regexp.MustCompile(`/(status\.json|events\.jsonl|session\.jsonl|(requests|replies)/[^/]+\.json)$`)
	prompts := regexp.MustCompile(`(?m)^.*"role":"system".*\n`)
	identity := regexp.MustCompile(`(?m)^.*"(bootId|pidNamespaceScope)".*\n`)
	zero := regexp.MustCompile(`[0-9a-f]{2,}`)
	archive := &txtar.Archive{Comment: []byte("Recorded by " + p.Name() + ".\n")}
	p.ok(filepath.WalkDir(p.home, func(path string, _ fs.DirEntry, err error) error {
		if err == nil && wanted.MatchString(path) {
			text := prompts.ReplaceAllString(string(must(os.ReadFile(path))(p.world)), "")
			text = identity.ReplaceAllStringFunc(text, func(line string) string {
				key, value, _ := strings.Cut(line, ":")
				return key + ":" + zero.ReplaceAllString(value, "0")
			})
			archive.Files = append(archive.Files, txtar.File{Name: scrub(path), Data: []byte(scrub(text))})
		}
		return nil // A live run's files come and go.
	}))
	p.write(filepath.Join("..", "..", "testdata", "pisubagents", name+".txtar"), string(txtar.Format(archive)))
}

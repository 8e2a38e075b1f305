package script

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestMain(m *testing.M) {
	if served, err := Serve(os.Args); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	} else if served {
		os.Exit(0)
	}
	os.Exit(m.Run())
}

func open(t *testing.T, start Start) (*Process, Step) {
	t.Helper()
	start.File = "my flow.js"
	process, step, err := Open(t.Context(), nil, start)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(process.Close)
	return process, step
}

func TestErrorsNameTheFileAndLine(t *testing.T) {
	const child = `{agent: "a", task: "t"}`
	for source, want := range map[string]string{
		"1;\nlet = = 2":                  "my flow.js:2: SyntaxError",
		"let a;\nlet a;":                 "my flow.js:2: SyntaxError: Identifier 'a' has already been declared",
		"if (1) {\n1\n":                  "my flow.js:2: SyntaxError: the script ends before a bracket",
		"})(); (function () {":           "my flow.js:1: SyntaxError: the script closes a bracket",
		"if (1) {\n}\n}\n\nemit(1)\n":    "my flow.js:3: SyntaxError: the script closes a bracket",
		"":                               "my flow.js: the script is empty",
		"// to do\n;\n":                  "my flow.js: the script is empty",
		"1\n}\n":                         "my flow.js:2: SyntaxError: the script closes a bracket",
		"1\nlet r = /(/":                 "my flow.js:2: SyntaxError",
		"'use strict'\n\nundeclared = 1": "my flow.js:3: ReferenceError",
		"\nruns.run('a', {workflow: 'a', args: JSON.parse('['.repeat(9997) + ']'.repeat(9997))})":                             `my flow.js:2: child "a": it is nested more than 500 deep`,
		"Array.prototype.toJSON = function () { return this[0].stages ? [this[0]] : [] }\nruns.all([{key: 'a', agent: 'a'}])": "my flow.js:2: the script has changed something built in",
		"\n\nnull.x":                                                "my flow.js:3: TypeError",
		"await 1\nrequire('fs')":                                    "my flow.js:2: ReferenceError: require is not defined",
		"#!/bin/muster\nthrow new Error('x')":                       "my flow.js:2: x",
		"throw {why: 1}":                                            `my flow.js:1: {"why":1}`,
		"var f = () => {\nthrow 'no'\n}\nawait f()":                 "my flow.js:2: no",
		"try { throw 1 } catch {}\nawait Promise.reject('refused')": "my flow.js:2: refused",
		"\nreturn [1n]":                                             "my flow.js:2: TypeError",
		"runs.lanes([], {concurrency: 1})":                          "my flow.js:1: runs.lanes takes no options",
		"runs.all([], 2)":                                           "the options of runs.all must be an object",
		"runs.run('a', " + child + ", {model: 'm'})":                "runs.run takes a key and a child",
		"throw {get why() { throw 1 }}":                             "cannot be shown",
		"muster.takeTurn()":                                         "muster is not defined",
		"\nruns.status('a')":                                        "my flow.js:2: muster has no runs.status",
		"const a = []; a[0] = a; return a":                          "must fit JSON",
		"return 'x'.repeat(5 << 20)":                                "my flow.js:1: the script returned more than 4 MiB",
		"function f() { f() }\nf()":                                 "my flow.js:1: the script's calls are nested more than 10000 deep",

		"runs.run('a', " + child + ")\nruns.run('a', " + child + ")":               `my flow.js:2: duplicate key "a"`,
		"for (let i = 0; ; i++) runs.run(i, " + child + ")":                        "may have 1000 children",
		"runs.all([" + child + "])":                                                "needs a key",
		"runs.all([], {concurency: 1})":                                            `no option "concurency"`,
		"runs.run('a', {agent: 'a', worktre: true})":                               `no option "worktre"; did you mean "worktree"`,
		"runs.run('a', {agent: 'a', timeoutMs: '1s'})":                             `timeoutMs must be a number of milliseconds`,
		"runs.run('a', {agent: 'a', output: '../x'})":                              "inside the child's folder",
		"runs.run('a', {task: 't'})":                                               "names no agent",
		"runs.lanes([{key: 'a', stages: [{resume: 'previous'}]}])":                 "no stage before it",
		"runs.steer('a', 'text')":                                                  `no child has the key "a"`,
		"runs.run('a', " + child + "); runs.steer('a', 'text', {mode: 'shouted'})": "is not steer, follow-up or now",
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			if _, step := open(t, Start{Script: source}); step.End == nil || !strings.Contains(step.End.Error, want) {
				t.Errorf("%q ended with %+v", source, step.End)
			}
		})
	}
}

func TestLimitsEndTheScriptAndNotItsCaller(t *testing.T) {
	const brief = 300 * time.Millisecond
	for name, test := range map[string]struct {
		start Start
		want  string
	}{
		"a loop":               {Start{Script: "1\ntry { for (let i = 0; ; i++) {} } catch {}", Compute: brief}, "my flow.js:2: the script computed for 300ms without waiting"},
		"a loop of promises":   {Start{Script: "for (;;) await 1", Compute: brief}, "without waiting"},
		"a regular expression": {Start{Script: "1;\n" + `/^(?=a)(a+)+\1$/.test("a".repeat(60) + "!")`, Compute: brief}, "my flow.js:2: the script computed"},
		"an empty loop":        {Start{Script: "emit(1)\n\nwhile (true) {}", Compute: brief}, "my flow.js:3: the script computed"},
		"memory":               {Start{Script: "const all = [];\nfor (;;) all.push(new ArrayBuffer(200 << 20))", Compute: time.Hour}, "my flow.js:2: the script used more than 512 MiB"},
		"deep data":            {Start{Script: "const text = '['.repeat(3e6)\nif (text) {\nJSON.parse(text)\n}", Compute: time.Hour}, "my flow.js:3: the script, or its data, is nested too deeply"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if _, step := open(t, test.start); step.End == nil || !strings.Contains(step.End.Error, test.want) {
				t.Errorf("it ended with %+v", step.End)
			}
		})
	}
}

func TestEachDeathAtTheMemoryLimitNamesIt(t *testing.T) {
	if !kernelLimitsMemory {
		t.Skip("the kernel sets no limit here")
	}
	for _, words := range []string{
		"fatal error: runtime: out of memory", "fatal error: runtime: cannot allocate memory",
		"SIGSEGV: segmentation violation\nPC=0x43a19d", "runtime/cgo: pthread_create failed: Resource temporarily unavailable",
	} {
		if cause := causeOfDeath(words); cause != tooMuchMemory {
			t.Errorf("%q is told as %q", words, cause)
		}
	}
}

func TestCancellingDoesNotWaitForTheScript(t *testing.T) {
	process, step := open(t, Start{Script: `await runs.run("a", {agent: "a"}); for (;;) {}`, Compute: time.Hour})
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := process.Deliver(ctx, Delivery{Call: step.Ops[0].Call}); err == nil {
		t.Error("got no error, want the context's")
	}
}

func TestSourceMapCommentReadsNoFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "broken.map")
	if err := os.WriteFile(path, []byte("not a map"), 0o600); err != nil {
		t.Fatal(err)
	}
	comment := "\n//# sourceMappingURL=" + path
	if _, step := open(t, Start{Script: fmt.Sprintf("return eval(%q)%s", "7"+comment, comment)}); *step.End != (End{Output: "7"}) {
		t.Errorf("it ended with %+v", step.End)
	}
}

func TestNullArgsAreNone(t *testing.T) {
	if _, step := open(t, Start{Script: "return args", Args: []byte("null")}); *step.End != (End{Output: "{}"}) {
		t.Errorf("it ended with %+v", step.End)
	}
}

func TestSpellingsOfPiSubagentsAreRead(t *testing.T) {
	child, ignored, err := readChild("k", []byte(`{"agent": "a", "isolation": "worktree", "maxRuntimeMs": 1500, "skill": "x, y", "model": null,
		"acceptance": {"level": "checked", "verify": [{"id": "t", "command": "make test"}]}, "gate": "make lint", "output": false, "reads": false,
		"toolBudget": {"soft": 1, "hard": 2, "block": ["Bash"]}, "phase": "one"}`))
	if err != nil {
		t.Fatal(err)
	}
	got, _ := json.Marshal(child)
	const want = `{"key":"k","agent":"a","worktree":true,"gates":["make test","make lint"],"skills":["x","y"],"output":"","reads":[],` +
		`"timeout":1500000000,"toolBudget":{"soft":1,"hard":2,"block":["bash"]}}`
	if string(got) != want || fmt.Sprint(ignored) != "[acceptance.level phase]" {
		t.Errorf("got %s, ignoring %v", got, ignored)
	}
}

func TestPromiseThatFailedUnheededIsNamed(t *testing.T) {
	process, step := open(t, Start{Script: "runs.run('a', {agent: 'a'})\nawait runs.run('b', {agent: 'b'})"})
	for _, delivery := range []Delivery{{Call: step.Ops[0].Call, Error: "no such agent"}, {Call: step.Ops[1].Call}} {
		var err error
		if step, err = process.Deliver(t.Context(), delivery); err != nil {
			t.Fatal(err)
		}
	}
	if len(step.Ops) != 1 || !strings.Contains(step.Ops[0].Text, "my flow.js:1: no such agent") {
		t.Errorf("the last step has %+v", step.Ops)
	}
}

func TestRejectionWithNoErrorHasItsLine(t *testing.T) {
	if _, step := open(t, Start{Script: "1\nPromise.reject('no')\nreturn 1"}); len(step.Ops) != 1 || !strings.Contains(step.Ops[0].Text, "my flow.js:2: no") {
		t.Errorf("the step has %+v", step.Ops)
	}
}

func TestOwnScriptsNameNoLineOfTheUsersFile(t *testing.T) {
	for _, source := range []string{"\nruns.run('a', {})", "\nnull.x"} {
		if _, step := open(t, Start{Script: source, Own: true}); !strings.HasPrefix(step.End.Error, "my flow.js: ") {
			t.Errorf("%q ended with %+v", source, step.End)
		}
	}
}

func TestTracingChangesNothingThatAScriptDoes(t *testing.T) {
	const source = `"use strict"
		class A { constructor() { this.n = early() } static { A.ready = 1 } }
		class B extends A { constructor() { super(); this.n++ } }
		function* count() { for (let i = 0; i < 3; i++) { yield () => i } }
		const got = [...count()].map(f => f())
		outer: for (const n of [1, 2]) { switch (n) { case 1: continue outer; default: let x = n; got.push(x) } }
		try { throw 1 } catch { got.push(new B().n, A.ready) } finally { got.push((function () { return this })()) }
		return got
		function early() { return 6 }`
	for source, want := range map[string]string{
		source: "[0,1,2,2,7,1,null]",
		"let a = 1, b = 2\r\na\r\n++b // é\r\nif (!a) b = 0; else do b++; while (0) return `😀${b}`": "😀4",
		"return String(x => { if (x) throw x; return /* é */ 1 })":                                  "x => { if (x) throw x; return /* é */ 1 }",
		"with (new Proxy({}, {has: () => true, get: (_, name) => name})) { return anything }":       "anything",
	} {
		if _, step := open(t, Start{Script: source}); *step.End != (End{Output: want}) {
			t.Errorf("%q ended with %+v", source, step.End)
		}
	}
}

func FuzzTheOptionsOfAChild(f *testing.F) {
	f.Add([]byte(`{"agent":"worker","task":"a","gate":["make",{"command":"x","output":"json","schema":{"type":"object"},"timeoutMs":5}],"output":"a/b"}`))
	f.Add([]byte(`{"agent":"worker","task":"a","acceptance":{"verify":null},"toolBudget":{"hard":3},"turnBudget":{"maxTurns":2},"skills":"a, b","timeoutMs":1e300}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		child, _, err := readChild("key", text)
		if err == nil && (child.Timeout < 0 || child.GateOptions != nil && len(child.GateOptions) != len(child.Gates)) {
			t.Errorf("got %+v", child)
		}
	})
}

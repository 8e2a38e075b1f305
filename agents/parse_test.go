package agents

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

func fromText(text string) (Definition, error) {
	agent := parse("dir/file.md", text, dialect{})
	set := Set{settings: &config.Settings{MCPServers: map[string]config.MCPServer{"docs": {}}}}
	set.derive(agent)
	return agent.Definition, agent.err
}

func fromFields(t *testing.T, fields string) Definition {
	t.Helper()
	agent, err := fromText("---\n" + fields + "\n---\nPrompt.\n")
	if err != nil {
		t.Errorf("%q: %v", fields, err)
	}
	return agent
}

func wantText(t *testing.T, got any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(got), part) {
			t.Errorf("got %q, want it to hold %q", fmt.Sprint(got), part)
		}
	}
}

func toolsOf(agent Definition) string {
	if agent.Tools == nil {
		return "all"
	}
	return strings.Join(agent.Tools, " ")
}

func TestEveryFieldIsRead(t *testing.T) {
	got := fromFields(t, `name: fixer
package: team
description: Fixes things.
aliases: mend, patch
driver: pi
model: local/big:high
fallback_models: [a/b, c/d]
tools: [read, bash, "mcp:web/search", mcp__docs__look, mcp__other__x, WebFetch]
exclude-tools: bash, WebSearch
permission: {read: {"*.env": deny}}
systemPromptMode: replace
inheritProjectContext: false
defaultContext: fork
defaultReads: plan.md, my notes.md
output: out/report.md
outputMode: file-only
timeoutMs: 60000
toolTimeoutMs: 2m
toolBudget: {soft: 5, hard: 9, block: [Glob]}
turnBudget: {maxTurns: 10, graceTurns: 2}
allowNestedSubagents: true
maxSubagentDepth: 1`)
	want := Definition{
		Name: "team.fixer", Description: "Fixes things.", Aliases: []string{"mend", "patch", "fixer"}, Path: "dir/file.md",
		Driver: "pi", Model: "local/big", Thinking: "high", FallbackModels: []string{"a/b", "c/d"},
		Prompt: "Prompt.", replacePrompt: true, skipProjectContext: true, ForkContext: true, DefaultReads: []string{"plan.md", "my notes.md"},
		Tools: []string{"read", "subagent"}, mcp: []string{"web/search", "docs/look"},
		otherTools: []string{"mcp__other__x", "WebFetch"}, excludedTools: []string{"WebSearch"},
		permissions: []config.Rules{{{Tool: "read", Pattern: "*.env", Action: config.Deny}}, {{Tool: "websearch", Pattern: "*", Action: config.Deny}}},
		nested:      true, MaxDepth: 1, Output: "out/report.md", outputFileOnly: true,
		Timeout: time.Minute, toolTimeout: 2 * time.Minute, MaxTurns: 12,
		listedTools: []string{"read", "bash", "mcp:web/search", "mcp__docs__look", "mcp__other__x", "WebFetch"},
		ToolBudget:  artifacts.ToolBudget{Soft: 5, Hard: 9, Block: []string{"find"}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
	wantText(t, got.Role().Prompt, "Prompt.", "plan.md, my notes.md")
	wantText(t, got.Role().Permissions, "{read *.env deny}")
	wantText(t, got.Notes("builtin"), "lacks: mcp__other__x, WebFetch")
}

func TestOtherDialectsSpellings(t *testing.T) {
	for fields, want := range map[string]Definition{
		"model: inherit\neffort: low\nmaxTurns: 3":       {Thinking: "low", MaxTurns: 3},
		"model: false\nthinking: off\nmax_turns: '4'":    {Thinking: "off", MaxTurns: 4},
		"mode: subagent\nsteps: 5\ncolor: '#fff'":        {MaxTurns: 5},
		"cli: claude\ntoolBudget: 7":                     {Driver: "claude", MaxToolCalls: 7},
		"runner: {type: external-cli, command: gemini}":  {Driver: "command", Command: []string{"gemini"}},
		"runner: {type: external-cli, command: codex}":   {Driver: "codex"},
		"runner: {command: aider, args: [--yes, 'a b']}": {Driver: "command", Command: []string{"aider", "--yes", "a b"}},
		"command: cat -n":                                {Driver: "command", Command: []string{"cat", "-n"}},
	} {
		want.Name, want.Path, want.Prompt = "file", "dir/file.md", "Prompt."
		if got := fromFields(t, fields); !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v", fields, got)
		}
	}
}

func TestTools(t *testing.T) {
	const looking = "read grep find ls contact_supervisor"
	for fields, want := range map[string]string{
		"": "all", "tools: inherit": "all", "tools: *": "all", `tools: ["*"]`: "all", "tools: All tools": "all",
		"disallowedTools: Agent": "all", "permission: {bash: ask}": "all",
		"tools: []": "", "tools:": "", "tools: none": "", `tools: ""`: "", "tools: {}": "", "tools: mcp__a__b": "", "permission: deny": "",

		"tools: Read, Glob, LS, MultiEdit, Edit": "read find ls edit",
		"tools: Read Grep # only":                "read grep",
		"tools:Read":                             "read",
		"tools:\n\t- Read\n\t- Task":             "read subagent",
		"Allowed-Tools: Bash(*), Read":           "bash read",
		"tools: Read, Task\nspawning: false":     "read",
		"tools: Task\nmaxSubagentDepth: 0":       "",
		"tools: Read, Bash\ndeny-tools: bash":    "read",

		"disallowedTools: [Write, Edit, Bash]":                      looking,
		"permissionMode: plan":                                      looking,
		"permission: {edit: deny, bash: deny}":                      looking,
		"tools: {edit: false, bash: false}":                         looking,
		"tools: {write: true, bash: false, list: false}":            "write read grep find",
		"tools: {'*': false, read: true}":                           "read",
		"permission: {'*': deny, read: allow, glob: allow}":         "read find",
		"permission: {'*': deny, bash: {'git log*': allow}}":        "bash",
		"tools: {read: no, grep: no, glob: no, edit: no, bash: no}": "",
	} {
		if got := toolsOf(fromFields(t, fields)); got != want {
			t.Errorf("%q: got %q, want %q", fields, got, want)
		}
	}
}

func TestDelegationMustBeAskedFor(t *testing.T) {
	for fields, want := range map[string]bool{"": false, "tools: '*'": false, "allowNestedSubagents: true": true, "tools: Agent": true} {
		if got := HasTool(fromFields(t, fields).Role(), ToolSubagent); got != want {
			t.Errorf("%q: got %v", fields, got)
		}
	}
}

func TestACLIsOwnToolFollowsTheFile(t *testing.T) {
	for fields, want := range map[string]bool{
		"": true, "tools: Read, WebFetch": true, "tools: WebFetch(*)": true,
		"tools: Read": false, "tools: WebFetch(domain:a.test)": false, "disallowedTools: WebFetch": false,
	} {
		if got := HasTool(fromFields(t, fields).Role(), "webfetch"); got != want {
			t.Errorf("%q: got %v", fields, got)
		}
	}
}

func TestAToolWithPatternsIsNarrowedToThem(t *testing.T) {
	agent := fromFields(t, "tools: Bash(git diff:*), Bash(go test *, ls)\ndisallowedTools: Bash(git diff --ext-diff*)")
	wantText(t, agent.permissions, "[[{bash * deny} {bash git diff* allow} {bash go test * allow} {bash ls allow}] [{bash git diff --ext-diff* deny}]]")
	if toolsOf(agent) != "bash" {
		t.Errorf("got %v", agent.Tools)
	}
}

func TestAReadOnlyRunnerStaysReadOnly(t *testing.T) {
	wantText(t, fromFields(t, "runner: {adapter: codex-exec, command: codex}").permissions, "{edit * deny} {write * deny}")
	_, err := fromText("---\nrunner: {adapter: cursor-agent, command: cursor-agent}\n---\n")
	wantText(t, err, ":2: muster cannot keep cursor-agent from writing")
}

func TestFrontMatterThatIsNotStrictYAML(t *testing.T) {
	example := "Helps.\n\n<example>\nContext: a bug\nuser: \"why?\"\nmodel: the user's\n- item: one\n# heading\n</example>"
	indented := "Helps.\n  <example>\n  user: hello\n  tools: none needed\n  </example>"
	for written, want := range map[string]string{
		"Use when: tests fail":      "Use when: tests fail",
		"Fixes bug #12 fast":        "Fixes bug #12 fast",
		"Helps # a comment":         "Helps",
		"[beta] helper":             "[beta] helper",
		"`code` and @names":         "`code` and @names",
		`"Says "hi" a lot"`:         `Says "hi" a lot`,
		">-\n  Folded\n  over two":  "Folded over two",
		"Helps:\nuser: a\nuser: b":  "Helps:\nuser: a\nuser: b",
		example:                     example,
		indented:                    indented,
		"Never closed: <example> x": "Never closed: <example> x",
	} {
		got := fromFields(t, "name: helper\ndescription: "+written+"\ncolor: red\nmodel: a/b\ntools:\n  - Read")
		if got.Name != "helper" || got.Description != want || got.Model != "a/b" || toolsOf(got) != "read" {
			t.Errorf("%q: got %+v", written, got)
		}
	}
}

func TestARestrictionThatIsNotUnderstoodBreaksTheFile(t *testing.T) {
	for fields, line := range map[string]int{
		"tools: [Read, Grep": 3, "tools: [Read\nmodel: x": 3, "tools: Bash(git": 3, "tools: Read]": 3, "tools: Bash()": 3,
		"tools: \"Read": 3, "tools: [[Read]]": 3, "tools: {bash: maybe}": 3, "tools: all except Bash": 3, "tools: *, -Bash": 3,
		"tool: Read": 3, "disalowedTools: Bash": 3, "disallowedTools: Bsah": 3, "permision: deny": 3,
		"  tools: Read": 3, "tools = Read": 3, "tools Read": 3, "- tools: Read": 3, "tools：Read": 3,
		"tools: Read\ntools: Bash": 4, "tools: Read\nallowedTools: Bash": 4,
		"permission:\n  bash: never": 4, "permission:\n  *: deny": 4, "permission: [bash]": 3,
		"maxTurns: ten": 3, "timeoutMs: -1": 3, "thinking: hihg": 3, "driver: cruiser": 3, "output: ../x": 3,
		"maxTruns: 5": 3, "maxTurns: 1.000": 3, "permission:\nbash: deny": 4, "permission: {bsah: deny}": 3, "permission: {\"git push*\": deny}": 3, "maxCost: 1": 3,
		"toolBudget: {sotf: 1}": 3, "command: a | b": 3, "name: -x": 3,
	} {
		for _, description := range []string{"Strict.", "Not strict: at all"} {
			_, err := fromText("---\ndescription: " + description + "\n" + fields + "\n---\n")
			if want := fmt.Sprintf("dir/file.md:%d: ", line); !strings.HasPrefix(fmt.Sprint(err), want) {
				t.Errorf("%q after %q: got %v, want %s", fields, description, err, want)
			}
		}
	}
	for text, want := range map[string]string{
		"":                                      ":1: no front matter",
		"# Title\n---\ntools: Read\n---\n":      ":1: no front matter",
		"\n---\ntools: Read\n":                  ":2: the front matter is never closed",
		"---\njust words\n---\n":                ":2: front matter holds fields",
		"---\ndriver: command\n---\n":           "needs a field such as command",
		"---\n---\ntools: Read\n---\nPrompt.\n": ":3: ",
	} {
		_, err := fromText(text)
		wantText(t, err, want)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("description: a: b\n<example>\nuser: x\n</example>")
	f.Add("permission:\n  bash: {'*': ask}\ntoolBudget: {soft: 1}\nrunner: {command: x}")
	f.Add("a: &a [*a]\n\t- \"")
	f.Fuzz(func(t *testing.T, fields string) {
		if _, err := fromText(fields); err != nil && !strings.HasPrefix(err.Error(), "dir/file.md:") {
			t.Fatalf("the error does not name the file: %v", err)
		}
		// Whatever follows it, a list of tools holds or the file is refused.
		agent, err := fromText("---\ntools: [read]\n" + fields + "\n---\n")
		if err == nil && (agent.Tools == nil || slices.Contains(agent.Tools, ToolBash)) {
			t.Fatalf("got the tools %v", agent.Tools)
		}
	})
}

func TestFrontMatterHasLimits(t *testing.T) {
	numbered := func(format string, n int) string {
		var text strings.Builder
		for i := range n {
			fmt.Fprintf(&text, format, i)
		}
		return text.String()
	}
	// Each of these fields expands to some 40,000 values.
	const swollen = "key%d: [&a [" + "1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1], &b [*a,*a,*a,*a,*a,*a,*a,*a,*a,*a,*a,*a,*a,*a,*a,*a], " +
		"&c [*b,*b,*b,*b,*b,*b,*b,*b], [*c,*c,*c,*c,*c,*c,*c,*c]]\n"
	for fields, want := range map[string]string{
		numbered("key%d: x\n", maxFields+1):                         "limit of 100 fields",
		"description: a: b\n" + numbered("key%d: x\n", maxFields):   "limit of 100 fields",
		"tools: " + numbered("tool%d ", maxEntries+1):               ":2: tools has more than the limit of 1000 entries",
		"tools: {" + numbered("tool%d: true, ", maxEntries+1) + "}": ":2: tools has more than the limit of 1000 entries",
		"skills: " + numbered("skill%d,", maxEntries+1):             ":2: skills has more than the limit of 1000 entries",
		"description: a: b\n" + numbered(swollen, 5):                "limit of 100000 values",
	} {
		_, err := fromText("---\n" + fields + "\n---\n")
		wantText(t, err, want)
	}
	if got := fromFields(t, numbered("key%d: x\n", maxFields-1)+"tools: "+numbered("tool%d ", maxEntries)); len(got.otherTools) != maxEntries {
		t.Errorf("got %d tools", len(got.otherTools))
	}
}

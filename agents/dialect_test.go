package agents

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agent-muster/muster/config"
)

const (
	copilotFile = ".copilot/agents/a.agent.md"
	geminiFile  = ".gemini/agents/a.md"
	codexFile   = ".codex/agents/a.toml"
)

func TestOtherToolsFoldersLoadOnceTrusted(t *testing.T) {
	m := newMachine(t, map[string]string{
		".copilot/agents/mine.agent.md":         file("description: Mine"),
		".gemini/agents/gem.md":                 file("name: gem"),
		".gemini/agents/_draft.md":              file("name: draft"),
		".codex/agents/file.toml":               `name = "dex"`,
		".codex/agents/notes.md":                "No agent.",
		"shop/.github/agents/security.agent.md": file("name: Security Reviewer\nmodel: ['Claude Sonnet 4.5 (copilot)']"),
		"shop/.gemini/agents/audit.md":          file("kind: local\nmax_turns: 7\ntimeout_mins: 5"),
		"shop/.codex/agents/docs.toml":          "\uFEFFmodel = 'gpt-5'\r\nmodel_reasoning_effort = 'high'\r\ndeveloper_instructions = '''\r\nCheck.\r\nCite.'''\r\n",
	})
	if set := m.discover(); namesIn(set) != "dex gem mine planner reviewer scout worker" || !strings.Contains(fmt.Sprint(set.Warnings()), "waiting (3,") {
		t.Errorf("got %s, %v", namesIn(set), set.Warnings())
	}
	m.trust()
	if got := m.find("Security Reviewer"); got.Name != "security" || got.Model != "claude-sonnet-4.5" || got.ModelOwner() != "copilot" {
		t.Errorf("got %+v", got)
	}
	if got := m.find("audit"); got.MaxTurns != 7 || got.Timeout != 5*time.Minute {
		t.Errorf("got %+v", got)
	}
	docs := m.find("docs")
	if docs.Prompt != "Check.\nCite." || docs.Model != "gpt-5" || docs.Thinking != "high" || docs.Tools != nil {
		t.Errorf("got %+v", docs)
	}
	if checked, _, err := m.discover().Check(docs.Path); err != nil || checked.Prompt != docs.Prompt {
		t.Errorf("checking the file gave %+v, %v", checked, err)
	}
}

func TestDialectsMapTools(t *testing.T) {
	const reader = "read grep find ls contact_supervisor"
	for _, c := range []struct{ path, text, tools, others string }{
		{copilotFile, file("tools: ['read', 'search']"), "read grep find ls", ""},
		{copilotFile, file("tools: Edit, execute, web"), "edit write bash", "WebFetch WebSearch"},
		{copilotFile, file("tools: [read/readFile, edit/editFiles, execute/runInTerminal, read/problems]"), "read edit write bash", "read/problems"},
		{copilotFile, file("tools: [view, 'Azure MCP/search', 'github/*']"), "read", "mcp__Azure-MCP__search mcp__github__*"},
		{copilotFile, file("tools: [read, agent]"), "read subagent", ""},
		{copilotFile, file("tools: [read, agent]\nagents: [planner]"), "read", ""},
		{copilotFile, file("disallowedTools: [execute, edit]"), reader, ""},
		{copilotFile, file("tools: []"), "", ""},
		{geminiFile, file("tools:\n  - read_file\n  - grep_search\n  - glob\n  - list_directory"), "read grep find ls", ""},
		{geminiFile, file("tools: [replace, write_file, run_shell_command, google_web_search, mcp_my-db_run_query]"), "edit write bash", "WebSearch mcp__my-db__run_query"},
		{codexFile, `sandbox_mode = "read-only"`, reader, ""},
		{codexFile, `default_permissions = ":read-only"`, reader, ""},
		{codexFile, "[features]\nshell_tool = false", "read grep find ls edit write contact_supervisor", ""},
		// Outside Copilot's folder, the words keep the meaning that they have there.
		{userAgents + "a.agent.md", file("tools: [edit, execute]"), "edit", "execute"},
	} {
		got := newMachine(t, map[string]string{c.path: c.text}).find("a")
		if got.Tools == nil || strings.Join(got.Tools, " ") != c.tools || strings.Join(got.otherTools, " ") != c.others {
			t.Errorf("%q: got %q and %q, want %q and %q", c.text, got.Tools, got.otherTools, c.tools, c.others)
		}
	}
}

func TestCodexSettingsBecomeRules(t *testing.T) {
	got := newMachine(t, map[string]string{codexFile: `approval_policy = "untrusted"
web_search = "disabled"
model_verbosity = "low"
[mcp_servers.db]
disabled_tools = ["drop"]
`}).find("a")
	rules := fmt.Sprint(got.Role().Permissions)
	for _, want := range []string{"{bash * ask}", "{write * ask}", "{websearch * deny}", "{mcp__db__drop * deny}"} {
		if !strings.Contains(rules, want) {
			t.Errorf("%s is not in %s", want, rules)
		}
	}
	if notes := fmt.Sprint(got.Notes("codex")); !strings.Contains(notes, "a.toml:3: muster has no use for model_verbosity") {
		t.Errorf("got the notes %s", notes)
	}
}

func TestCodexEffortIsReadInAnyCaseOrNamed(t *testing.T) {
	if got := newMachine(t, map[string]string{codexFile: `model_reasoning_effort = "High"`}).find("a"); got.Thinking != "high" {
		t.Errorf("the level is %q", got.Thinking)
	}
	got := newMachine(t, map[string]string{codexFile: `model_reasoning_effort = "utmost"`}).find("a")
	if notes := fmt.Sprint(got.Notes("codex")); got.Thinking != "" || !strings.Contains(notes, `"utmost" is ignored, since it is none of off,`) {
		t.Errorf("the level is %q, with the notes %s", got.Thinking, notes)
	}
}

func TestDialectsRefuseAGuardThatWouldBeLost(t *testing.T) {
	for _, c := range []struct{ path, text, want string }{
		{copilotFile, file("tools: {execute: false}"), ":2: tools must be a list"},
		{copilotFile, file("tool: [read]"), `did you mean "tools"`},
		{userAgents + "a.md", file("description: Reads\n\x1b[31mtools: read\x1b[0m"), ":3: tools has colour codes"},
		{userAgents + "a.md", file("description: Reads: all\n\u200bmaxTurns: 3"), ":3: maxTurns has colour codes or invisible"},
		{geminiFile, file("timeout_min: 5"), `:2: unknown field "timeout_min"`},
		{geminiFile, file("timeout_mins: soon"), ":2: timeout_mins must be a whole number"},
		{geminiFile, file("kind: remote\nagent_card_url: https://example.com"), "remote agent"},
		{codexFile, `sandbox_mode = "readonly"`, ":1: sandbox_mode must be one of"},
		{codexFile, `sandbox_mode = ""`, ":1: sandbox_mode must be one of"},
		{codexFile, `sandbox = "read-only"`, `did you mean "sandbox_mode"`},
		{codexFile, `approval_polcy = "untrusted"`, `did you mean "approval_policy"`},
		{codexFile, "[mcp_servers.db]\nsandbox_mode = 'read-only'", ":2: sandbox_mode is inside [mcp_servers.db]"},
		{codexFile, "[permissions.mine]\nnetwork = false", "permission profiles"},
		{codexFile, "model = 'x'\nsandbox_mode = read-only", ":2: not valid TOML"},
		{codexFile, "sandbox_mode =\u00a0'read-only'", ":1: not valid TOML: this line has a no-break space"},
		{codexFile, "a = " + strings.Repeat("[", 100) + strings.Repeat("]", 100), "limit of 32 levels"},
		{codexFile, "a = " + strings.Repeat("[", maxTOMLMarks), "limit of 20000"},
		{codexFile, "", "no settings"},
		{".codex/agents/other.toml", "name = 'a'\nsandbox_mode = read-only", "not valid TOML"},
	} {
		wantText(t, newMachine(t, map[string]string{c.path: c.text}).refusal("a"), c.want)
	}
}

func TestABrokenCopilotFileHidesTheAgentOfItsName(t *testing.T) {
	m := newMachine(t, map[string]string{".copilot/agents/worker.agent.md": file("name: Careful Worker\ntools: [read")})
	wantText(t, m.refusal("worker"), "worker.agent.md:3")
}

func TestAnAgentLeftWithNoToolsIsRefused(t *testing.T) {
	for fields, want := range map[string][]string{
		"tools: []":                         nil,
		"tools: read, WebFetch":             nil,
		"description: All":                  nil,
		"tools: WebFetch":                   {"builtin", "codex"},
		"tools: WebSearch":                  {"builtin"},
		"tools: mcp:docs":                   {"pi", "claude", "codex"},
		"tools: subagent":                   {"pi", "claude", "codex"},
		"tools: bash, edit\nreadOnly: true": {"builtin", "pi", "claude", "codex"},
	} {
		agent := fromFields(t, fields)
		got := slices.DeleteFunc([]string{"builtin", "pi", "claude", "codex"}, func(driver string) bool { return agent.CheckTools(driver) == nil })
		if !slices.Equal(got, want) {
			t.Errorf("%q is refused on %v, want %v", fields, got, want)
		}
	}
}

func FuzzDialects(f *testing.F) {
	f.Add("name = 'a'\n[mcp_servers.db]\nenabled = false\n[[skills.config]]\npath = 1979-05-27")
	f.Add("model: [a, b]\nagents: ['*']\ntimeout_mins: 3\ndisallowedTools: 'shell(git:*), a/b'")
	f.Fuzz(func(t *testing.T, fields string) {
		for _, language := range []dialect{copilotDialect(), geminiDialect(), codexDialect()} {
			text := "---\ntools: [read]\n" + fields + "\n---\n"
			if language.inTOML {
				text = "sandbox_mode = 'read-only'\n" + fields
			}
			agent := parse("dir/file", text, language)
			(&Set{settings: &config.Settings{}}).derive(agent)
			if agent.err == nil && CanWrite(agent.Role()) {
				t.Fatalf("%q lets the agent write", text)
			}
		}
	})
}

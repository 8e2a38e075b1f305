package agents

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/agent-muster/muster/config"
)

// machine is a scratch home with a project in it.
type machine struct {
	*testing.T
	paths   config.Paths
	project string
}

const (
	userSettings = ".config/muster/config.yaml"
	userAgents   = ".config/muster/agents/"
)

// newMachine takes paths from the home, in which the project is shop/.
func newMachine(t *testing.T, files map[string]string) machine {
	paths, err := config.FindPaths(config.Env{"HOME=" + t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	m := machine{t, paths, filepath.Join(paths.Home, "shop")}
	m.write("shop/.git", "")
	for path, text := range files {
		m.write(path, text)
	}
	return m
}

func (m machine) must(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m machine) write(path, text string) {
	path = filepath.Join(m.paths.Home, path)
	m.must(os.MkdirAll(filepath.Dir(path), 0o700))
	m.must(os.WriteFile(path, []byte(text), 0o700))
}

func (m machine) trust() {
	_, err := config.Trust(m.paths, m.project)
	m.must(err)
}

func (m machine) discover() *Set {
	settings, err := config.Load(m.paths, m.project)
	m.must(err)
	return Discover(m.paths, settings, m.project)
}

func (m machine) find(name string) Definition {
	m.Helper()
	agent, err := m.discover().Find(name)
	m.must(err)
	return agent
}

func (m machine) refusal(name string) error {
	_, err := m.discover().Find(name)
	return err
}

func file(fields string) string { return "---\n" + fields + "\n---\nPrompt.\n" }

func namesIn(set *Set) string {
	var names []string
	for _, agent := range set.All() {
		names = append(names, agent.Name)
	}
	return strings.Join(names, " ")
}

func TestOnlyTheBundledWorkerCanWrite(t *testing.T) {
	m := newMachine(t, nil)
	if set := m.discover(); namesIn(set) != "planner reviewer scout worker" || len(set.Warnings()) > 0 {
		t.Errorf("got %s, %v", namesIn(set), set.Warnings())
	}
	for name, want := range map[string]string{"explore": "scout", "explorer": "scout", "Planner": "planner", "verifier": "reviewer", "security-reviewer": "reviewer", "executor": "worker"} {
		agent := m.find(name)
		if agent.Name != want || agent.Source != SourceBundled || agent.Description == "" || CanWrite(agent.Role()) != (want == "worker") {
			t.Errorf("%s: got %+v", name, agent)
		}
	}
	wantText(t, m.refusal("wroker"), `unknown agent "wroker"; did you mean "worker"?`)
}

func TestTheLaterFolderWins(t *testing.T) {
	m := newMachine(t, map[string]string{userSettings: "agents: {dirs: [~/team]}", "shop/.muster/config.yaml": "agents: {dirs: [roles]}"})
	m.trust()
	for _, place := range []struct{ dir, source, native string }{
		{".config/opencode/agent", SourceUser, ""},
		{".config/opencode/agents", SourceUser, ""},
		{".pi/agent/agents", SourceUser, "pi"},
		{".claude/agents/sub/folder", SourceUser, "claude"},
		{"team", SourceUser, ""},
		{userAgents, SourceUser, ""},
		{"shop/.opencode/agent", SourceProject, ""},
		{"shop/.crew/agents", SourceProject, ""},
		{"shop/.pi/agents", SourceProject, "pi"},
		{"shop/.claude/agents", SourceProject, "claude"},
		{"shop/roles", SourceProject, ""},
		{"shop/.muster/agents", SourceProject, ""},
	} {
		m.write(place.dir+"/scout.md", file("description: "+place.dir))
		if got := m.find("scout"); got.Description != place.dir || got.Source != place.source || got.native != place.native {
			t.Errorf("%s: got %+v", place.dir, got)
		}
	}
}

func TestAProjectsAgentsWaitForTrust(t *testing.T) {
	m := newMachine(t, map[string]string{"shop/.claude/agents/scout.md": file("tools: Bash"), "shop/.muster/agents/theirs.md": file("")})
	if got := m.find("scout"); got.Source != SourceBundled {
		t.Errorf("got %+v", got)
	}
	wantText(t, m.discover().Warnings(), "waiting (2,", "muster trust")
	wantText(t, m.refusal("theirs"), "theirs.md", "muster trust")
	m.trust()
	if got := m.find("theirs"); got.Source != SourceProject || len(m.discover().Warnings()) > 0 {
		t.Errorf("got %+v, %v", got, m.discover().Warnings())
	}
}

func TestAgentsInTheHomeFolderNeedNoTrustThere(t *testing.T) {
	m := newMachine(t, map[string]string{".claude/agents/mine.md": file(""), ".git": ""})
	m.project = m.paths.Home
	if got := m.find("mine"); got.Source != SourceUser || len(m.discover().Warnings()) > 0 {
		t.Errorf("got %+v, %v", got, m.discover().Warnings())
	}
}

func TestAnAgentRunsOnTheCLIOfItsFolder(t *testing.T) {
	m := newMachine(t, map[string]string{".claude/agents/mine.md": file(""), "bin/claude": ""})
	agent, installed := m.find("mine"), config.Env{"PATH=" + m.paths.Home + "/bin"}
	got := []string{
		agent.DriverUnder(&config.Settings{}, installed),
		agent.DriverUnder(&config.Settings{}, nil),
		agent.DriverUnder(&config.Settings{Driver: "builtin"}, installed),
	}
	if !slices.Equal(got, []string{"claude", "", "builtin"}) {
		t.Errorf("got %q", got)
	}
}

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	const clean = "---\nname: café\ndescription: Use when: asked\ntools:\n  - Read\n---\nOne.\n\n---\nTwo.\n"
	m := newMachine(t, map[string]string{userAgents + "a.md": clean})
	want := m.find("café")
	if want.Prompt != "One.\n\n---\nTwo." || toolsOf(want) != "read" {
		t.Fatalf("got %+v", want)
	}
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for _, text := range []string{
		"\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), "\n \n" + clean, wide,
		strings.Replace(clean, "---\n", "--- \n\n", 1), strings.Replace(clean, "---\nOne", "--------\nOne", 1),
	} {
		m.write(userAgents+"a.md", text)
		if got := m.find("café"); !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v", text, got)
		}
	}
}

func TestABrokenFileIsNamedAndNothingTakesItsPlace(t *testing.T) {
	m := newMachine(t, map[string]string{
		userAgents + "safe.md": file("name: worker\ntools: [read"), userAgents + "good.md": file(""),
		userAgents + "binary.md": "\x00", userAgents + "README.md": "Notes.", userAgents + "notes.txt": "",
	})
	set := m.discover()
	if namesIn(set) != "good planner reviewer scout" || len(set.Warnings()) != 2 {
		t.Errorf("got %s, %q", namesIn(set), set.Warnings())
	}
	wantText(t, set.Warnings(), "safe.md:3: ", "binary.md:1: not UTF-8")
	wantText(t, m.refusal("worker"), "safe.md:3: ")
	wantText(t, m.refusal("safe"), "safe.md:3: ")
}

func TestLinksAreFollowedOnce(t *testing.T) {
	m := newMachine(t, map[string]string{"dotfiles/mine.md": file(""), userAgents + "a.md": file("")})
	m.must(os.Symlink(filepath.Join(m.paths.Home, "dotfiles"), filepath.Join(m.paths.Home, userAgents, "linked")))
	m.must(os.Symlink(".", filepath.Join(m.paths.Home, "dotfiles", "loop")))
	if set := m.discover(); namesIn(set) != "a mine planner reviewer scout worker" || len(set.Warnings()) > 0 {
		t.Errorf("got %s, %v", namesIn(set), set.Warnings())
	}
}

func TestAnAmbiguousAliasIsAnError(t *testing.T) {
	m := newMachine(t, map[string]string{
		userAgents + "a.md": file("aliases: [explore, worker]"), userAgents + "b.md": file("name: lint\npackage: go"),
		userAgents + "c.md": file("name: lint\npackage: js"), userAgents + "d.md": file("name: a"),
	})
	wantText(t, m.discover().Warnings(), "a.md is hidden by", "d.md")
	m.write(userAgents+"d.md", file(""))
	wantText(t, m.refusal("explore"), "ambiguous; name one of a, scout")
	wantText(t, m.refusal("lint"), "go.lint, js.lint")
	if m.find("worker").Name != "worker" || m.find("js.lint").Name != "js.lint" {
		t.Error("a name lost to an alias")
	}
}

func TestOverridesChangeAnyField(t *testing.T) {
	m := newMachine(t, map[string]string{userSettings: `agents:
  overrides:
    explore: {model: local/big, thinking: low, tools: [read], prompt: Mine.}
    planner: {disabled: true}
    reviewer: {tools: "[read"}
    wroker: {model: x}
    worker: {mdoel: x}
`})
	if got := m.find("scout"); got.Model != "local/big" || !got.ModelOverridden || got.Thinking != "low" || toolsOf(got) != "read" || got.Prompt != "Mine." {
		t.Errorf("got %+v", got)
	}
	wantText(t, m.refusal("planner"), "not enabled")
	wantText(t, m.refusal("reviewer"), "config.yaml:5: tools has")
	wantText(t, m.discover().Warnings(), `config.yaml:6: agents.overrides.wroker is ignored`, `config.yaml:7: unknown field "mdoel" is ignored; did you mean "model"?`)
}

func TestEnabledLimitsTheSet(t *testing.T) {
	for list, want := range map[string]string{"[]": "", "[explore, worker]": "scout worker", "": "planner reviewer scout worker"} {
		if got := namesIn(newMachine(t, map[string]string{userSettings: "agents:\n  enabled: " + list}).discover()); got != want {
			t.Errorf("%q: got %q", list, got)
		}
	}
	m := newMachine(t, map[string]string{userSettings: "agents: {enabled: [scuot], dirs: [gone]}"})
	wantText(t, m.discover().Warnings(), `did you mean "scout"?`, "muster/gone")
	wantText(t, m.refusal("worker"), "agents.enabled")
}

func TestAProjectCannotLoosenAnAgent(t *testing.T) {
	m := newMachine(t, map[string]string{
		userSettings: `limits: {max_turns: 20}
agents: {overrides: {worker: {turnBudget: 5, excludeTools: write, permission: {bash: {"rm *": deny}}}}}`,
		userAgents + "mine.md":          file("turnBudget: 99"),
		"shop/.muster/agents/theirs.md": file("turnBudget: 99\ntimeoutMs: 9h\ntoolBudget: 7"),
		"shop/.muster/config.yaml":      "agents: {overrides: {mine: {thinking: low}, worker: {turnBudget: 0, excludeTools: [], permission: allow}}}",
	})
	m.trust()
	if got := m.find("theirs"); got.MaxTurns != 20 || got.Timeout != 2*time.Hour || got.MaxToolCalls != 7 || len(got.Notes("builtin")) != 2 {
		t.Errorf("got %+v", got)
	}
	if got := m.find("mine"); got.MaxTurns != 99 || got.Thinking != "low" {
		t.Errorf("got %+v", got)
	}
	worker := m.find("worker")
	if worker.MaxTurns != 5 || HasTool(worker.Role(), ToolWrite) {
		t.Errorf("got %+v", worker)
	}
	wantText(t, worker.permissions, "[{bash rm * deny}]")
}

func TestSkillsJoinThePrompt(t *testing.T) {
	m := newMachine(t, map[string]string{
		userAgents + "a.md":                  file("skills: [style, ./near, gone]"),
		userAgents + "near/SKILL.md":         "Near text.",
		".claude/skills/style/SKILL.md":      "---\nname: style\n---\nMy style.",
		"shop/.muster/skills/style/SKILL.md": "Their style.",
	})
	agent := m.find("a")
	wantText(t, agent.Role().Prompt, "Prompt.", "My style.", ".claude/skills/style", "Near text.")
	wantText(t, agent.Notes("builtin"), `no skill "gone"`)
	m.trust()
	wantText(t, m.find("a").Role().Prompt, "Their style.")
}

func TestANewAgentLoadsAndIsNeverOverwritten(t *testing.T) {
	m := newMachine(t, nil)
	path, err := Create(m.paths, "helper")
	m.must(err)
	if agent, warnings, err := m.discover().Check(path); err != nil || len(warnings) > 0 || agent.Name != "helper" || CanWrite(agent.Role()) {
		t.Errorf("got %+v, %v, %v", agent, warnings, err)
	}
	_, err = Create(m.paths, "helper")
	wantText(t, err, "muster agents edit helper")
	for _, name := range []string{"", "../x", "-x", ".x", "a b", "README"} {
		_, err := Create(m.paths, name)
		wantText(t, err, "cannot name an agent")
	}
}

func TestEditingABundledAgentCopiesIt(t *testing.T) {
	m := newMachine(t, nil)
	before := m.find("scout")
	path, err := m.discover().File("explore")
	m.must(err)
	if after := m.find("scout"); after.Path != path || !reflect.DeepEqual(after.Role(), before.Role()) {
		t.Errorf("got %+v", after)
	}
	m.write(userAgents+"scout.md", file("tools: [read"))
	again, err := m.discover().File("scout")
	if again != path || err != nil {
		t.Errorf("got %q, %v", again, err)
	}
	_, _, err = m.discover().Check(path)
	wantText(t, err, "scout.md:2: ", "close the bracket")
}

func TestTheManualHasEveryFieldAndItsExamplesLoad(t *testing.T) {
	page, err := os.ReadFile("../docs/agents.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range slices.Concat(spellings()...) {
		if !strings.Contains(string(page), "`"+name+"`") {
			t.Errorf("the manual lacks %s", name)
		}
	}
	example := func(language string) string {
		return regexp.MustCompile("(?s)```" + language + "\n(.*?)```").FindStringSubmatch(string(page))[1]
	}
	if got := newMachine(t, map[string]string{userAgents + "diagnose.md": example("markdown")}).find("diagnose"); toolsOf(got) != "read grep find bash" {
		t.Errorf("got %+v", got)
	}
	if set := newMachine(t, map[string]string{userSettings: example("yaml")}).discover(); namesIn(set) != "scout worker" || len(set.Warnings()) > 0 {
		t.Errorf("got %s, %v", namesIn(set), set.Warnings())
	}
}

func TestSkillsOfOneAgentHaveALimit(t *testing.T) {
	m := newMachine(t, map[string]string{
		userAgents + "a.md":           file("skills: [big, big, big, big, big, big, big]"),
		".claude/skills/big/SKILL.md": strings.Repeat("x", 1<<20),
	})
	agent := m.find("a")
	if notes := agent.Notes("builtin"); len(agent.Skills) != 4 || len(notes) != 1 {
		t.Fatalf("got %d skills and the notes %q", len(agent.Skills), notes)
	}
	wantText(t, agent.Notes("builtin"), "goes without big, big, big", "limit of 4 MiB")
}

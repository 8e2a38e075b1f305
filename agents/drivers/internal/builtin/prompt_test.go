package builtin_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/config"
)

func TestSystemPromptHasTheRoleAndTheProject(t *testing.T) {
	r := newRun(t, config.Anthropic, inOrder())
	r.write("../AGENTS.md", "above the project")
	r.write("AGENTS.md", "\uFEFFroot rule\r\nsecond line\r\n")
	r.write("CLAUDE.md", "shadowed")
	r.write("sub/CLAUDE.md", "nearer rule")
	r.spec.Launch.Cwd = r.path("sub")
	agent := agents.Definition{Prompt: "You review.", DefaultReads: []string{"plan.md"}, Skills: []agents.Skill{{Name: "tidy", Text: "How to tidy."}}}
	r.spec.Launch.Agent = agent.Role()
	r.finish()
	system := r.lastRequest().System
	contains(t, system, "You are a coding agent", "You review.", "plan.md", "How to tidy.", ">\nroot rule\nsecond line\n<", r.spec.Launch.Cwd)
	lacks(t, system, "shadowed", "above the project")
	equal(t, "the nearer file comes later", strings.Index(system, "nearer rule") > strings.Index(system, "root rule"), true)

	r.spec.Launch.Agent.ReplacePrompt, r.spec.Launch.Agent.SkipProjectContext = true, true
	r.finish()
	contains(t, r.lastRequest().System, "You review.")
	lacks(t, r.lastRequest().System, "You are a coding agent", "root rule", "nearer rule")
}

func TestWhatIsLeftOutIsNoted(t *testing.T) {
	r := newRun(t, config.OpenAIChat, inOrder())
	r.write("AGENTS.md", strings.Repeat("x", 300<<10))
	r.spec.Launch.Model, r.spec.Launch.Thinking = "openai-chat/plain", "high"
	r.finish()
	contains(t, r.notices()[0].Text, "AGENTS.md is too big")
	contains(t, r.notices()[1].Text, "takes no thinking level")
	lacks(t, string(r.lastRequest().Body), "reasoning_effort")
}

func TestInstructionsReadAlikeInUTF16(t *testing.T) {
	r := newRun(t, config.OpenAIChat, inOrder())
	r.write("AGENTS.md", "\xff\xfeU\x00s\x00e\x00\r\x00\n\x00t\x00a\x00b\x00s\x00")
	r.finish()
	contains(t, r.lastRequest().System, ">\nUse\ntabs\n<")
}

func TestInstructionsLeaveOnlyATrustedProjectThroughALink(t *testing.T) {
	r := newRun(t, config.OpenAIChat, inOrder())
	r.write("../private.md", "from outside")
	r.write("docs/rules.md", "from inside")
	r.write("sub/main.go", "")
	r.must(os.Symlink("../private.md", r.path("AGENTS.md")))
	r.must(os.Symlink(r.path("docs/rules.md"), r.path("sub/AGENTS.md")))
	r.spec.Launch.Cwd = r.path("sub")
	r.finish()
	contains(t, r.lastRequest().System, "from inside")
	lacks(t, r.lastRequest().System, "from outside")
	contains(t, r.notices()[0].Text, "leads out of the project", "muster trust")

	r.spec.Settings.Project.Trusted = true
	r.finish()
	contains(t, r.lastRequest().System, "from inside", "from outside")
}

func TestImportsAndLocalInstructionsAreRead(t *testing.T) {
	r := newRun(t, config.OpenAIChat, inOrder())
	r.write("CLAUDE.md", "@docs/my_rules.md\r\nAsk @alice, and see @docs/two\\ words.md.\n@gone.md @../private.md `see @quoted.md`\n```\n@quoted.md\n```\n")
	r.write("docs/my_rules.md", "first import @deep/1.md @../CLAUDE.md")
	r.write("docs/two words.md", "second import @my_rules.md")
	for level := 1; level <= 5; level++ {
		r.write(fmt.Sprintf("docs/deep/%d.md", level), fmt.Sprintf("level %d @%d.md", level, level+1))
	}
	r.write("quoted.md", "from code")
	r.write("../private.md", "from outside")
	r.write("CLAUDE.local.md", "my own rule")
	r.finish()
	system := r.lastRequest().System
	contains(t, system, "second import", "level 4", "my own rule")
	lacks(t, system, "from code", "from outside", "level 5")
	equal(t, "copies of a file that is imported twice", strings.Count(system, "first import"), 1)
	equal(t, "notices", len(r.notices()), 3)
	contains(t, fmt.Sprint(r.notices()), "more than 5 imports deep", "imports @gone.md", "muster trust")

	r.spec.Settings.Project = config.Project{Root: r.spec.Launch.Cwd, Trusted: true}
	r.write("CLAUDE.local.md", "my own rule @../private.md")
	r.spec.Launch.Cwd = t.TempDir() // as a worktree, it lacks what git ignores
	r.finish()
	contains(t, r.lastRequest().System, "my own rule", "from outside")
}

package agents

import (
	"fmt"
	"strings"
	"testing"

	"github.com/agent-muster/muster/config"
)

func TestSkillIndexListsWhatAModelMayPick(t *testing.T) {
	m := newMachine(t, map[string]string{
		".claude/skills/pdf/SKILL.md":          file("name: pdf\ndescription: >\n  Fills in\n  forms."),
		".claude/skills/deploy/SKILL.md":       file("description: Ships it.\ndisable-model-invocation: true"),
		".claude/skills/broken/SKILL.md":       "---\ndescription: Never closed.\n",
		".agents/skills/team/plain/SKILL.md":   "\uFEFFSorts imports.\r\n\r\nThe steps.",
		"shop/.claude/skills/pdf/SKILL.md":     file("description: Use when: the shop's forms."),
		".config/muster/skills/empty/notes.md": "",
	})
	plain := "- plain: Sorts imports. (" + m.paths.Home + "/.agents/skills/team/plain/SKILL.md)"
	index, warnings := SkillIndex(m.paths, config.Project{Root: m.project})
	if want := "- pdf: Fills in forms. (" + m.paths.Claude + "/skills/pdf/SKILL.md)\n" + plain; index != want {
		t.Errorf("got\n%s\nwant\n%s", index, want)
	}
	if len(warnings) != 2 || !strings.Contains(warnings[0], "broken/SKILL.md:1") || !strings.Contains(warnings[1], "muster trust") {
		t.Errorf("got the warnings %q", warnings)
	}
	index, warnings = SkillIndex(m.paths, config.Project{Root: m.project, Trusted: true})
	if want := "- pdf: Use when: the shop's forms. (" + m.project + "/.claude/skills/pdf/SKILL.md)\n" + plain; index != want || len(warnings) != 1 {
		t.Errorf("once trusted, got %q and\n%s\nwant\n%s", warnings, index, want)
	}
}

func TestSkillIndexNamesAnEmptyFile(t *testing.T) {
	m := newMachine(t, map[string]string{".claude/skills/pdf/SKILL.md": "\n"})
	if index, warnings := SkillIndex(m.paths, config.Project{Root: m.project}); index != "" || !strings.Contains(fmt.Sprint(warnings), "pdf/SKILL.md is empty") {
		t.Errorf("got %q and the warnings %q", index, warnings)
	}
}

func TestSkillIndexIsBounded(t *testing.T) {
	m := newMachine(t, nil)
	for i := range 60 {
		m.write(fmt.Sprintf(".claude/skills/s%d/SKILL.md", i), file("description: "+strings.Repeat("x", 5000)))
	}
	index, warnings := SkillIndex(m.paths, config.Project{Root: m.project})
	left := 60 - strings.Count(index, skillFile)
	if len(index) > maxIndex+60 || left > 30 || !strings.HasPrefix(fmt.Sprint(warnings), fmt.Sprintf("[%d skills are left out", left)) {
		t.Errorf("got %d bytes and %q", len(index), warnings)
	}
}

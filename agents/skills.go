package agents

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/agent-muster/muster/config/document"
)

const skillFile = "SKILL.md"

// Skill is a folder of instructions that is added to an agent's prompt.
type Skill struct {
	Name string
	Dir  string
	// Text is the body of its SKILL.md.
	Text string
}

// Skill finds a skill by its folder's name: the project's if that is trusted, or else the user's.
func (s *Set) Skill(name string) (Skill, error) {
	if filepath.IsLocal(name) {
		for _, dir := range s.skillDirs {
			if isFile(filepath.Join(dir, name, skillFile)) {
				return readSkill(filepath.Join(dir, name))
			}
		}
	}
	return Skill{}, fmt.Errorf("no skill %q; make %s", name, filepath.Join(s.paths.Config, "skills", filepath.Base(name), skillFile))
}

// skillOf also takes a path, which starts from the agent's own file.
func (s *Set) skillOf(agent *draft, name string) (Skill, error) {
	dir := strings.TrimSuffix(s.paths.Expand(name), "/"+skillFile)
	switch {
	case filepath.IsAbs(dir):
		return readSkill(dir)
	case strings.HasPrefix(dir, ".") && agent.Path != "":
		return readSkill(filepath.Join(filepath.Dir(agent.Path), dir))
	}
	return s.Skill(name)
}

func readSkill(dir string) (Skill, error) {
	path := filepath.Join(dir, skillFile)
	text, err := document.Read(path)
	if err != nil {
		return Skill{}, err
	}
	if _, body, err := splitFrontMatter(path, text); err == nil {
		text = body
	}
	return Skill{Name: filepath.Base(dir), Dir: dir, Text: strings.TrimSpace(text)}, nil
}

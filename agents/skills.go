package agents

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/agent-muster/muster/config/document"
)

const (
	skillFile = "SKILL.md"
	// maxSkillText bounds all the skills of one agent.
	maxSkillText = 4 << 20
)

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

// addSkills reads the agent's skills, and notes those that it must go without.
func (s *Set) addSkills(agent *parsedAgent) {
	size := 0
	for i, name := range agent.skillNames {
		skill, err := s.skillOf(agent, name)
		if err != nil {
			agent.notes = append(agent.notes, fmt.Sprintf("agent %s goes without a skill: %v", agent.Name, err))
			continue
		}
		if size += len(skill.Text); size > maxSkillText {
			agent.notes = append(agent.notes, fmt.Sprintf("agent %s goes without %s, since its skills are over the limit of %d MiB",
				agent.Name, strings.Join(agent.skillNames[i:], ", "), maxSkillText>>20))
			return
		}
		agent.Skills = append(agent.Skills, skill)
	}
}

// skillOf also takes a path, which starts from the agent's own file.
func (s *Set) skillOf(agent *parsedAgent, name string) (Skill, error) {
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

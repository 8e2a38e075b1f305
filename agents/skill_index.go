package agents

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/config/document"
)

const (
	// maxIndex bounds the text of an index, which is sent with every call to the model.
	maxIndex = 48 << 10
	// maxSkillDescription is the most characters that the Agent Skills format allows.
	maxSkillDescription = 1024
	// maxSkillLevels lets skills be sorted into folders, and maxSkillFolders bounds the search through those.
	maxSkillLevels  = 3
	maxSkillFolders = 2000
)

// SkillIndex tells a model of the user's skills, and of the project's if that is trusted: a line for each,
// with its name, its description and the file to read. The warnings name what is left out.
func SkillIndex(paths config.Paths, project config.Project) (index string, warnings []string) {
	dirs := skillFolders(paths, project)
	var listed skillIndex
	for _, dir := range dirs {
		listed.search(dir, 1)
	}
	if listed.overflow > 0 {
		listed.warn("%d skills are left out, since the list is over the limit of %d KiB; shorten the descriptions", listed.overflow, maxIndex>>10)
	}
	if listed.folders > maxSkillFolders {
		listed.warn("the search for skills stopped at the limit of %d folders", maxSkillFolders)
	}
	for _, dir := range skillFolders(paths, config.Project{Root: project.Root, Trusted: true}) {
		isListed := slices.ContainsFunc(dirs, func(other string) bool { return config.SameFile(dir, other) })
		if !isListed && isDir(dir) {
			listed.warn("this project's skills are waiting (in %s): read them, then run `muster trust`", dir)
			break
		}
	}
	return strings.Join(listed.lines, "\n"), listed.warnings
}

// skillIndex gathers skills. Of two with one name, the first wins.
type skillIndex struct {
	names, lines, warnings  []string
	size, folders, overflow int
}

func (x *skillIndex) warn(format string, args ...any) {
	x.warnings = append(x.warnings, fmt.Sprintf(format, args...))
}

func (x *skillIndex) search(dir string, level int) {
	entries, _ := os.ReadDir(dir) // Most of these folders do not exist.
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(dir, entry.Name())
		if name[0] == '.' || name == "node_modules" || !isDir(path) {
			continue
		}
		x.folders++
		switch {
		case x.folders > maxSkillFolders:
			return
		case isFile(filepath.Join(path, skillFile)):
			x.add(filepath.Join(path, skillFile))
		case level < maxSkillLevels:
			x.search(path, level+1)
		}
	}
}

func (x *skillIndex) add(path string) {
	head, err := readSkillHead(path)
	if err != nil {
		x.warn("a skill is left out: %v", err)
		return
	}
	if slices.Contains(x.names, head.name) {
		return
	}
	x.names = append(x.names, head.name)
	line := fmt.Sprintf("- %s: %.*s (%s)", head.name, maxSkillDescription, strings.Join(strings.Fields(head.description), " "), path)
	switch {
	case head.forPeopleOnly:
	case x.size+len(line) > maxIndex:
		x.overflow++
	default:
		x.lines, x.size = append(x.lines, line), x.size+len(line)
	}
}

// skillHead is what a skill says of itself.
type skillHead struct {
	name, description string
	// forPeopleOnly marks a skill that no model may pick by itself, such as one that deploys.
	forPeopleOnly bool
}

// readSkillHead falls back, as Claude Code does, on the folder's name and the first paragraph.
func readSkillHead(path string) (skillHead, error) {
	text, err := document.Read(path)
	if err != nil {
		return skillHead{}, err
	}
	head, body := skillHead{name: filepath.Base(filepath.Dir(path))}, strings.TrimSpace(text)
	if body == "" {
		return head, fmt.Errorf("%s is empty", path)
	}
	if strings.HasPrefix(body, "---") {
		var front block
		if front, body, err = splitFrontMatter(path, text); err == nil {
			err = head.read(front)
		}
	}
	opening, _, _ := strings.Cut(body, "\n\n")
	head.description = cmp.Or(head.description, opening)
	return head, err
}

func (h *skillHead) read(front block) error {
	fields, err := front.fields()
	for key, node := range document.Pairs(fields) {
		v := &value{file: front.path, key: key.Value, node: node}
		switch foldKey(key.Value) {
		case "name":
			h.name = cmp.Or(v.name(), h.name)
		case "description":
			h.description = v.prose()
		case "disablemodelinvocation":
			h.forPeopleOnly = v.flag(false)
		}
		err = cmp.Or(err, v.err)
	}
	return err
}

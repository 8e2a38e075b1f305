package agents

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/config/document"
	"github.com/agent-muster/muster/config/suggest"
)

// Set is the agents that can be launched from a folder.
type Set struct {
	paths     config.Paths
	settings  *config.Settings
	skillDirs []string
	// agents is in the order of their names, and includes those that are broken or disabled.
	agents []*parsedAgent
	// waiting has the files of a project that is not trusted.
	waiting  []string
	warnings []string
}

// Discover finds the bundled agents, then the user's, then those of dir's project if settings says
// that it is trusted. Of two with one name, the later wins. A broken file does not stop the others.
func Discover(paths config.Paths, settings *config.Settings, dir string) *Set {
	project := settings.Project
	if root := config.ProjectRoot(dir); root != project.Root && !project.Sent {
		project = config.Project{Root: root}
	}
	s := &Set{paths: paths, settings: settings, skillDirs: skillFolders(paths, project)}
	if project.Sent {
		s.unpack(project.Root)
		return s
	}
	byName := map[string]*parsedAgent{}
	for _, file := range bundledFiles() {
		agent := file.agent()
		byName[agent.Name] = agent
	}
	for _, place := range folders(paths, settings, project.Root) {
		found := place.walk()
		if place.source == SourceProject && !project.Trusted {
			s.waiting = append(s.waiting, found.files...)
			continue
		}
		s.warnings = append(s.warnings, found.warnings...)
		maps.Copy(byName, s.readFolder(place, found.files))
	}
	if len(s.waiting) > 0 {
		s.warnings = append(s.warnings, fmt.Sprintf("this project's agents are waiting (%d, such as %s): read them, then run `muster trust`", len(s.waiting), s.waiting[0]))
	}

	s.agents = slices.Collect(maps.Values(byName))
	s.sort()
	s.override()
	s.sort()
	for _, agent := range s.agents {
		s.derive(agent)
		s.warnings = append(s.warnings, agent.warnings...)
	}
	s.enable()
	return s
}

func (s *Set) sort() {
	slices.SortStableFunc(s.agents, func(a, b *parsedAgent) int { return cmp.Compare(a.fullName(), b.fullName()) })
}

func (s *Set) readFolder(place folder, files []string) map[string]*parsedAgent {
	byName := map[string]*parsedAgent{}
	for _, path := range files {
		agent := read(path, place.dialect)
		agent.Source, agent.native = place.source, place.native
		if place.source == SourceProject {
			agent.keepWithin(s.settings.Limits, Definition{})
		}
		if earlier := byName[agent.fullName()]; earlier != nil {
			s.warnings = append(s.warnings, fmt.Sprintf("%s is hidden by %s, which is also named %q; rename one", earlier.Path, path, agent.Name))
		}
		if agent.err != nil {
			s.warnings = append(s.warnings, agent.err.Error())
		}
		byName[agent.fullName()] = agent
	}
	return byName
}

func read(path string, language dialect) *parsedAgent {
	text, err := document.Read(path)
	agent := parse(path, text, language)
	agent.err = cmp.Or(err, agent.err)
	return agent
}

func nameOfFile(path string) string {
	name := filepath.Base(path)
	return strings.TrimSuffix(name[:len(name)-len(filepath.Ext(name))], ".agent")
}

// parse always gives an agent with a name, so that a broken file is reported to whoever launches it.
func parse(path, text string, language dialect) *parsedAgent {
	agent := &parsedAgent{Definition: Definition{Name: nameOfFile(path), Path: path}, dialect: language}
	if language.inTOML {
		fields, err := tomlFields(path, text)
		if err != nil {
			agent.Name, agent.err = cmp.Or(nameInBrokenTOML(text), agent.Name), err
			return agent
		}
		agent.err = agent.applyDialect(fields)
		return agent
	}
	front, body, err := splitFrontMatter(path, text)
	if err != nil {
		agent.err = err
		return agent
	}
	fields, err := front.fields()
	if err != nil {
		for _, line := range front.lines {
			if key, rest, ok := cutKey(line); ok && key == "name" && validName(rest) && !language.namedByFile {
				agent.Name = cmp.Or(strings.Trim(rest, `"'`), agent.Name)
				break
			}
		}
		agent.err = err
		return agent
	}
	agent.err = agent.applyDialect(fields)
	agent.Prompt = cmp.Or(body, agent.Prompt)
	return agent
}

func (d *parsedAgent) fullName() string {
	if d.pkg == "" {
		return d.Name
	}
	return d.pkg + "." + d.Name
}

func (s *Set) override() {
	overrides := s.settings.Agents.Overrides
	for _, name := range slices.Sorted(maps.Keys(overrides)) {
		matches := s.matches(name)
		for _, override := range overrides[name] {
			if len(matches) != 1 {
				s.warnings = append(s.warnings, document.At(override.File, override.Fields.Line,
					"agents.overrides.%s is ignored: it names %d agents%s", name, len(matches), suggest.Hint(name, s.names())).Error())
			} else if err := matches[0].override(override, s.settings.Limits); err != nil {
				s.warnings = append(s.warnings, err.Error())
				matches[0].err = cmp.Or(matches[0].err, err)
			}
		}
	}
}

func (d *parsedAgent) override(override config.Override, limits config.Limits) error {
	before := *d
	err := d.apply(override.File, override.Fields)
	for key := range document.Pairs(override.Fields) {
		switch fieldOf(key.Value) {
		case "model":
			d.ModelOverridden = d.Model != ""
		case "permission":
			if override.FromProject {
				d.projectRules, d.rules = d.rules, before.rules
			}
		case "":
			if len(d.warnings) == len(before.warnings) {
				d.warnings = append(d.warnings, document.At(override.File, key.Line, "unknown field %q is ignored", key.Value).Error())
			}
		}
	}
	if override.FromProject {
		d.excluded.entries = slices.Concat(before.excluded.entries, d.excluded.entries)
		d.keepWithin(limits, before.Definition)
	}
	return err
}

// keepWithin caps each budget that a project has changed at its earlier value and at the settings' limit. An
// agent's budget overrides the settings, so a project could otherwise use it to raise a limit.
func (d *parsedAgent) keepWithin(limits config.Limits, before Definition) {
	note := func(field string, lowered bool) {
		if lowered {
			d.notes = append(d.notes, fmt.Sprintf("agent %s keeps your own limit: a project cannot raise its %s", d.Name, field))
		}
	}
	note("turnBudget", lower(&d.MaxTurns, before.MaxTurns, limits.MaxTurns))
	note("toolBudget", lower(&d.MaxToolCalls, before.MaxToolCalls, limits.MaxToolCalls))
	note("toolBudget", lower(&d.ToolBudget.Hard, before.ToolBudget.Hard, 0))
	note("timeoutMs", lower(&d.Timeout, before.Timeout, limits.WorkTime))
	note("toolTimeoutMs", lower(&d.toolTimeout, before.toolTimeout, limits.BashTimeout))
	note("maxSubagentDepth", lower(&d.MaxDepth, before.MaxDepth, limits.MaxDepth))
}

func lower[T int | time.Duration](budget *T, before, limit T) bool {
	return *budget != before && config.Tighten(budget, cmp.Or(before, limit))
}

// derive works out what depends on several fields, once no more of them will change.
func (s *Set) derive(agent *parsedAgent) {
	if agent.pkg != "" {
		agent.Aliases = append(agent.Aliases, agent.Name)
		agent.Name, agent.pkg = agent.fullName(), ""
	}
	if agent.err != nil {
		return
	}
	if agent.Driver == "" && len(agent.Command) > 0 {
		agent.Driver = config.CommandDriver
	}
	if config.DriverNamed(agent.Driver).RunsCommand && len(agent.Command) == 0 {
		agent.err = document.At(cmp.Or(agent.Path, agent.Name), 0, "the %s driver needs a field such as command: [program, argument]", agent.Driver)
		s.warnings = append(s.warnings, agent.err.Error())
	}
	agent.deriveTools(s.settings.MCPServers)
	s.addSkills(agent)
}

func (s *Set) enable() {
	if s.settings.Agents.Enabled == nil {
		return
	}
	var enabled []*parsedAgent
	for _, name := range s.settings.Agents.Enabled {
		matches := s.matches(name)
		if len(matches) == 0 {
			s.warnings = append(s.warnings, fmt.Sprintf("agents.enabled has %q, which names no agent%s", name, suggest.Hint(name, s.names())))
		}
		enabled = append(enabled, matches...)
	}
	for _, agent := range s.agents {
		agent.disabled = agent.disabled || !slices.Contains(enabled, agent)
	}
}

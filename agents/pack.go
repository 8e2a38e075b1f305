package agents

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/agent-muster/muster/config"
)

// PackFile is the name under which a project that was sent to another machine holds the result of Pack.
// It is for muster's own use.
const PackFile = "agents.json"

// packedAgent is a Definition with none of its fields hidden from JSON.
type packedAgent struct {
	Definition
	Package                                 string
	Fault                                   string
	ReplacePrompt, SkipProjectContext       bool
	SkipSkills, SeesDiff                    bool
	OtherTools, ExcludedTools, MCP, FromMCP []string
	Permissions                             []config.Rules
	Nested, OutputFileOnly                  bool
	ToolTimeout                             time.Duration
	Native                                  string
	HasNativeModel                          bool
	ListedTools, Remarks                    []string
}

// Pack returns the agents as another machine needs them, and the folders of skills that must go along, by the
// skills' names. It is for muster's own use.
func (s *Set) Pack() (pack []byte, skills map[string]string) {
	skills = map[string]string{}
	for _, dir := range slices.Backward(s.skillDirs) {
		entries, _ := os.ReadDir(dir) // Most of these folders do not exist.
		for _, entry := range entries {
			skills[entry.Name()] = filepath.Join(dir, entry.Name())
		}
	}
	var all []packedAgent
	for _, agent := range s.agents {
		if agent.disabled {
			continue
		}
		for _, skill := range agent.Skills {
			skills[skill.Name] = skill.Dir
		}
		all = append(all, packAgent(agent))
	}
	pack, _ = json.Marshal(all) // It holds only texts, numbers and lists of them.
	return pack, skills
}

func packAgent(agent *parsedAgent) packedAgent {
	d := agent.Definition
	packed := packedAgent{
		Definition: d, Package: agent.pkg,
		ReplacePrompt: d.replacePrompt, SkipProjectContext: d.skipProjectContext, SkipSkills: d.skipSkills, SeesDiff: d.seesDiff,
		OtherTools: d.otherTools, ExcludedTools: d.excludedTools, MCP: d.mcp, FromMCP: d.sharedMCP, Permissions: d.permissions,
		Nested: d.nested, OutputFileOnly: d.outputFileOnly, ToolTimeout: d.toolTimeout,
		Native: d.native, HasNativeModel: d.hasNativeModel, ListedTools: d.listedTools, Remarks: d.notes,
	}
	if agent.err != nil {
		packed.Fault = agent.err.Error()
	}
	return packed
}

// unpack makes the set hold the agents that were sent with a project, and no others.
func (s *Set) unpack(root string) {
	var all []packedAgent
	data, err := os.ReadFile(filepath.Join(root, PackFile))
	if err == nil {
		err = json.Unmarshal(data, &all)
	}
	if err != nil {
		s.warnings = append(s.warnings, fmt.Sprintf("the agents that came with the run cannot be read: %v", err))
	}
	for _, packed := range all {
		agent := packed.agent()
		for i, skill := range agent.Skills {
			agent.Skills[i].Dir = filepath.Join(root, ".muster", "skills", skill.Name)
		}
		s.agents = append(s.agents, agent)
	}
}

func (p packedAgent) agent() *parsedAgent {
	d := p.Definition
	d.replacePrompt, d.skipProjectContext, d.skipSkills, d.seesDiff = p.ReplacePrompt, p.SkipProjectContext, p.SkipSkills, p.SeesDiff
	d.otherTools, d.excludedTools, d.mcp, d.sharedMCP, d.permissions = p.OtherTools, p.ExcludedTools, p.MCP, p.FromMCP, p.Permissions
	d.nested, d.outputFileOnly, d.toolTimeout = p.Nested, p.OutputFileOnly, p.ToolTimeout
	d.native, d.hasNativeModel, d.listedTools, d.notes = p.Native, p.HasNativeModel, p.ListedTools, p.Remarks
	agent := &parsedAgent{Definition: d, pkg: p.Package}
	if p.Fault != "" {
		agent.err = errors.New(p.Fault)
	}
	return agent
}

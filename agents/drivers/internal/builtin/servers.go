package builtin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/builtin/tools"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/config/suggest"
)

// listedServers names the MCP servers that a role asks for.
func listedServers(role artifacts.Role) []string {
	names := make([]string, len(role.MCP))
	for i, entry := range role.MCP {
		names[i], _, _ = strings.Cut(entry, "/")
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// inheritedServers names the servers of the project's .mcp.json that a role has without asking. As in
// Claude Code, a role with no list of tools has them all.
func inheritedServers(spec agents.Spec) []string {
	role := spec.Launch.Agent
	if role.Tools != nil {
		return nil
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(spec.Settings.MCPServers)), func(name string) bool {
		isExcluded := lists(role.ExcludedTools, tools.Tool{Name: "mcp__" + name + "__*"})
		return spec.Settings.MCPServers[name].File == "" || isExcluded || slices.Contains(listedServers(role), name)
	})
}

func checkServers(spec agents.Spec) error {
	for _, name := range listedServers(spec.Launch.Agent) {
		if _, ok := spec.Settings.MCPServers[name]; !ok {
			hint := suggest.Hint(name, slices.Sorted(maps.Keys(spec.Settings.MCPServers)))
			if hint == "" && spec.Settings.Project.Waiting {
				hint = "; this project's files are waiting for `muster trust`"
			}
			return fmt.Errorf("agent %s needs the MCP server %q, which is not under mcp_servers in config.yaml or in a trusted project's .mcp.json%s",
				spec.Launch.Agent.Name, name, hint)
		}
		if _, err := workspaceOf(spec).Server(name, spec.Settings.ExpandMCPServer(name, spec.Env, spec.Launch.Cwd)); err != nil {
			return err
		}
	}
	return nil
}

// connectServers starts the role's MCP servers side by side, and adds the tools that it may call. The run
// goes on without a server that fails, unless the role asked for it.
func (c *conversation) connectServers(ctx context.Context, workspace tools.Workspace) error {
	// The settings may have changed while the run was queued.
	if err := checkServers(c.spec); err != nil {
		return err
	}
	listed, inherited := listedServers(c.spec.Launch.Agent), inheritedServers(c.spec)
	names := slices.Concat(listed, inherited)
	servers, errs := make([]*tools.Server, len(names)), make([]error, len(names))
	var warnings []string
	var connecting sync.WaitGroup
	for i, name := range names {
		settings := c.spec.Settings.ExpandMCPServer(name, c.spec.Env, c.spec.Launch.Cwd)
		warnings = append(warnings, settings.Warnings...)
		servers[i], errs[i] = workspace.Server(name, settings)
		if errs[i] == nil {
			c.servers = append(c.servers, servers[i])
			connecting.Go(func() { errs[i] = servers[i].Connect(ctx) })
		}
	}
	connecting.Wait()
	if err := cmp.Or(ctx.Err(), errors.Join(errs[:len(listed)]...)); err != nil {
		return err
	}
	for _, err := range errs[len(listed):] {
		if err != nil {
			warnings = append(warnings, "the agent goes without a server's tools: "+err.Error())
		}
	}
	if err := c.warn(warnings...); err != nil {
		return err
	}
	return c.addServerTools(inherited)
}

func (c *conversation) addServerTools(inherited []string) error {
	role := c.spec.Launch.Agent
	var available []tools.Tool
	for _, server := range c.servers {
		available = append(available, server.Tools...)
	}
	var wanted []string
	for _, entry := range role.MCP {
		wanted = append(wanted, "mcp:"+entry)
		if !slices.ContainsFunc(available, func(tool tools.Tool) bool { return lists([]string{"mcp:" + entry}, tool) }) {
			return fmt.Errorf("agent %s lists mcp:%s, but that server offers no such tool; correct the agent's tools", role.Name, entry)
		}
	}
	for _, name := range inherited {
		wanted = append(wanted, "mcp:"+name)
	}
	for _, tool := range available {
		if lists(wanted, tool) && !lists(role.ExcludedTools, tool) {
			c.tools = append(c.tools, tool)
		}
	}
	return nil
}

// lists reports whether one of an agent file's entries stands for the tool.
func lists(entries []string, tool tools.Tool) bool {
	return slices.ContainsFunc(entries, func(entry string) bool { return config.Match(config.ToolName(entry), tool.Name) })
}

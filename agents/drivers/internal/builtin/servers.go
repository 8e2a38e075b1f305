package builtin

import (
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

// serverNames lists the MCP servers that a role uses.
func serverNames(role artifacts.Role) []string {
	names := make([]string, len(role.MCP))
	for i, entry := range role.MCP {
		names[i], _, _ = strings.Cut(entry, "/")
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func checkServers(spec agents.Spec) error {
	for _, name := range serverNames(spec.Launch.Agent) {
		server, ok := spec.Settings.MCPServers[name]
		if !ok {
			return fmt.Errorf("agent %s needs the MCP server %q, which is not under mcp_servers in config.yaml%s",
				spec.Launch.Agent.Name, name, suggest.Hint(name, slices.Sorted(maps.Keys(spec.Settings.MCPServers))))
		}
		if err := workspaceOf(spec).CheckServer(name, server); err != nil {
			return err
		}
	}
	return nil
}

// connectServers starts the role's MCP servers side by side, and adds the tools that it may call.
func (c *conversation) connectServers(ctx context.Context, workspace tools.Workspace) error {
	// The settings may have changed while the run was queued.
	if err := checkServers(c.spec); err != nil {
		return err
	}
	role := c.spec.Launch.Agent
	names := serverNames(role)
	servers, errs := make([]*tools.Server, len(names)), make([]error, len(names))
	var connecting sync.WaitGroup
	for i, name := range names {
		connecting.Go(func() { servers[i], errs[i] = workspace.Connect(ctx, name, c.spec.Settings.MCPServers[name]) })
	}
	connecting.Wait()
	var available []tools.Tool
	for _, server := range servers {
		if server != nil {
			c.servers, available = append(c.servers, server), append(available, server.Tools...)
		}
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}

	var wanted []string
	for _, entry := range role.MCP {
		wanted = append(wanted, "mcp:"+entry)
		if !slices.ContainsFunc(available, func(tool tools.Tool) bool { return lists([]string{"mcp:" + entry}, tool) }) {
			return fmt.Errorf("agent %s lists mcp:%s, but that server offers no such tool; correct the agent's tools", role.Name, entry)
		}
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

package agents

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agent-muster/muster/config"
)

// CheckTools refuses an agent that lists tools and would have none of them on a driver. It would
// otherwise answer from thin air, and end as done.
func (d Definition) CheckTools(driver string) error {
	can := config.DriverNamed(driver)
	keepsOurs := slices.ContainsFunc(d.Tools, func(tool string) bool { return tool != ToolSubagent || can.LaunchesChildren })
	// Which tools the user's extensions add is known only once the CLI runs.
	mayBeExtensions := can.HasExtensions && d.native == "" && len(d.otherTools) > 0
	if len(d.listedTools) == 0 || can.Opaque || keepsOurs || d.seesDiff && can.OwnLoop || mayBeExtensions ||
		len(d.lackingOn(driver)) < len(d.otherTools) || len(d.unservedOn(driver)) < len(d.mcp) {
		return nil
	}
	return fmt.Errorf("agent %s would have none of the tools that it lists (%.200s) on %s; list some of %s in its file, "+
		"use a driver that has them, or write tools: [] if it needs none", d.Name, strings.Join(d.listedTools, ", "), driver, strings.Join(DefaultTools(), ", "))
}

// lackingOn returns those of the listed tools that neither muster nor the driver has.
func (d Definition) lackingOn(driver string) []string {
	can := config.DriverNamed(driver)
	return slices.DeleteFunc(slices.Clone(d.otherTools), func(tool string) bool {
		if can.OtherTools != nil {
			return slices.ContainsFunc(can.OtherTools, func(pattern string) bool { return config.Match(pattern, tool) })
		}
		return driver == d.native
	})
}

// unservedOn returns those of the listed MCP servers and tools that the driver cannot give.
func (d Definition) unservedOn(driver string) []string {
	can := config.DriverNamed(driver)
	return slices.DeleteFunc(slices.Clone(d.mcp), func(entry string) bool {
		return can.UsesMCPServers || slices.Contains(d.sharedMCP, entry) && slices.Contains(can.OtherTools, "mcp__*")
	})
}

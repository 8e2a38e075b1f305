package config

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// The drivers that a run falls back on where nothing names one.
const (
	// BuiltinDriver is muster's own agent.
	BuiltinDriver = "builtin"
	// CommandDriver is for an agent that names a command.
	CommandDriver = "command"
)

// Driver is a row of the table of drivers. Code asks it what a driver can do, and never compares names.
type Driver struct {
	Name string
	// Package is the one under agents/drivers/internal that speaks its protocol. Rows may share one.
	Package string
	// Program is the name of an agent CLI on PATH. It is empty for other drivers.
	Program string
	// Preference orders the installed CLIs where nothing names a driver: 1 is first, and 0 is never picked.
	Preference int
	// LastResort is set if it is picked only where the built-in driver has no model, and never for a file that
	// names its program as a command.
	LastResort bool
	// Untested is set if muster's tests have never run the program.
	Untested bool

	// UsesCatalogue is set if its models are provider/id, with muster's keys and prices, and are chosen
	// by the settings under models. Any other driver has names of its own, under drivers.NAME.
	UsesCatalogue bool
	// OwnLoop is set if muster itself makes the model calls and runs the tools. It can then stop before
	// each call, and no CLI's permissions stand behind its own.
	OwnLoop bool
	// LaunchesChildren is set if an agent can have the tools that direct children.
	LaunchesChildren bool
	// UsesMCPServers is set if an agent can have the servers of mcp_servers.
	UsesMCPServers bool
	// HandsOver is set if a person can attach to a run in the CLI's own screen, and have muster adopt
	// a conversation that they began there.
	HandsOver bool
	// OtherTools, unless it is nil, holds patterns of all the tools beyond muster's that an agent may keep.
	// Where it is nil, only an agent from the CLI's own folder keeps any.
	OtherTools []string
	// HasExtensions is set if the user can add tools to it under any name.
	HasExtensions bool

	// OwnKeys names the variables with keys that only this CLI reads. They are masked in every run's log,
	// and kept from the commands of this driver's runs.
	OwnKeys []string

	// CountsByTurn is set if it reports usage only as a turn ends, so that a budget cannot act before.
	CountsByTurn bool

	// RunsCommand is set if the agent's file names the program. The settings cannot choose such a driver.
	RunsCommand bool
	// Opaque is set if it only turns a task into an answer: it takes no model and no pictures, and
	// reports neither usage nor tool calls.
	Opaque bool
}

// KnownDrivers returns the table of drivers, in the order in which they are shown.
func KnownDrivers() []Driver {
	web := []string{"WebFetch", "WebSearch"}
	return []Driver{
		{Name: BuiltinDriver, Package: "builtin", UsesCatalogue: true, OwnLoop: true, LaunchesChildren: true, UsesMCPServers: true},
		{Name: "pi", Package: "pi", Program: "pi", HandsOver: true, Preference: 3, HasExtensions: true},
		// Claude Code's remaining tools would start work that muster cannot see.
		{Name: "claude", Package: "claude", Program: "claude", HandsOver: true, Preference: 1, OtherTools: []string{"WebFetch", "WebSearch", "mcp__*"}},
		{Name: "codex", Package: "codex", Program: "codex", HandsOver: true, Preference: 2, OtherTools: []string{"WebSearch"}},
		{Name: "gemini", Package: "acp", Program: "gemini", Preference: 4, LastResort: true, CountsByTurn: true, OtherTools: web},
		{
			Name: "opencode", Package: "acp", Program: "opencode", Preference: 5, LastResort: true, CountsByTurn: true, OtherTools: web,
			OwnKeys: []string{"OPENCODE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"},
		},
		{
			Name: "qwen", Package: "acp", Program: "qwen", Preference: 6, LastResort: true, OtherTools: web,
			OwnKeys: []string{"DASHSCOPE_API_KEY", "BAILIAN_CODING_PLAN_API_KEY", "BAILIAN_TOKEN_PLAN_API_KEY"},
		},
		{
			Name: "copilot", Package: "acp", Program: "copilot", Preference: 7, LastResort: true, CountsByTurn: true, OtherTools: web,
			OwnKeys: []string{"COPILOT_GITHUB_TOKEN", "COPILOT_PROVIDER_API_KEY", "COPILOT_PROVIDER_BEARER_TOKEN"},
		},
		// These are never picked. A program named goose is as likely to be the tool for migrating databases.
		{Name: "cursor", Package: "acp", Program: "cursor-agent", LastResort: true, Untested: true, CountsByTurn: true},
		{Name: "goose", Package: "acp", Program: "goose", LastResort: true, Untested: true, CountsByTurn: true},
		{Name: "acp", Package: "acp", RunsCommand: true, CountsByTurn: true},
		{Name: CommandDriver, Package: "command", RunsCommand: true, Opaque: true},
	}
}

// DriverNamed returns a driver's row. A name that the table lacks, such as a workflow's, gives the zero Driver.
func DriverNamed(name string) Driver {
	table := KnownDrivers()
	if at := slices.IndexFunc(table, func(driver Driver) bool { return driver.Name == name }); at >= 0 {
		return table[at]
	}
	return Driver{}
}

// DriverNames lists the names of all the drivers.
func DriverNames() []string { return driversWhere(func(Driver) bool { return true }) }

// GeneralDrivers lists the names of the drivers that can run any agent, and so can be the default.
func GeneralDrivers() []string {
	return driversWhere(func(driver Driver) bool { return !driver.RunsCommand })
}

func driversWhere(keep func(Driver) bool) []string {
	var names []string
	for _, driver := range KnownDrivers() {
		if keep(driver) {
			names = append(names, driver.Name)
		}
	}
	return names
}

// currentTag returns the tag by which the setting at path is read. The tags of exported fields are
// promised and cannot grow, so the table of drivers replaces the two that list drivers.
func currentTag(path string, declared reflect.StructTag) reflect.StructTag {
	list := func(key string, names []string) reflect.StructTag {
		return reflect.StructTag(fmt.Sprintf("%s:%q", key, strings.Join(names, " ")))
	}
	switch path {
	case "driver":
		return list("oneof", GeneralDrivers())
	case "drivers":
		return list("keys", driversWhere(func(driver Driver) bool { return !driver.UsesCatalogue && !driver.Opaque }))
	}
	return declared
}

package agents

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/agent-muster/muster/agents/internal/ruling"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/config/document"
	"github.com/agent-muster/muster/config/suggest"
)

// toolList is a field that lists tools. Its zero value is a field that was not given.
type toolList struct {
	// only is set if the agent has no tools but the entries.
	only    bool
	entries []toolEntry
	// off has the tools that a mapping sets to false.
	off []toolEntry
}

// toolEntry is a tool as a file names it, such as Read or Bash(git diff:*).
type toolEntry struct {
	written string
	// name is muster's.
	name string
	// patterns narrow the entry to some calls.
	patterns []string
}

func isOurs(name string) bool { return name == ToolSubagent || slices.Contains(DefaultTools(), name) }

func (v *value) tools() toolList {
	if v.node.Kind == yaml.MappingNode {
		return v.toolSwitches()
	}
	list := toolList{only: true}
	for _, entry := range v.toolEntries() {
		switch entry.name {
		case "*", "all", "inherit":
			list.only = false
		case "none", "false":
		default:
			list.entries = append(list.entries, entry)
		}
	}
	return list
}

func (v *value) excludedTools() toolList {
	entries := slices.DeleteFunc(v.toolEntries(), func(entry toolEntry) bool { return entry.name == "none" || entry.name == "false" })
	for i, entry := range entries {
		if entry.name == "all" {
			entries[i].name = "*"
		}
		// A typo here would leave the agent with the very tool that it was to lose.
		meant := suggest.Nearest(entry.name, []string{ToolBash, ToolEdit, ToolWrite, ToolRead})
		if extra := len(entry.name) - len(meant); meant != "" && !isOurs(entry.name) && extra >= -1 && extra <= 1 {
			v.err = cmp.Or(v.err, document.At(v.file, v.node.Line, "%s has the unknown tool %q; did you mean %q?", v.key, entry.written, meant))
		}
	}
	return toolList{entries: entries}
}

// toolSwitches reads opencode's mapping of true and false, in which a tool that is not named stays on.
// If the file turns any of our tools on, the only unnamed tools that stay on are the read-only ones.
func (v *value) toolSwitches() toolList {
	list := toolList{only: len(v.node.Content) == 0}
	rest := ""
	v.each(func(key string, part *value) {
		entry := toolEntry{written: key, name: config.ToolName(key)}
		switch on := part.flag(false); {
		case key == "*" && on:
			rest = "on"
		case key == "*":
			rest = "off"
		case on:
			list.entries = append(list.entries, entry)
			list.only = list.only || isOurs(entry.name)
		default:
			list.off = append(list.off, entry)
		}
	})
	// In opencode, one switch serves both tools of each pair.
	for _, pair := range [][2]string{{ToolEdit, ToolWrite}, {ToolFind, ToolLs}} {
		if lists(list.off, pair[0]) && !lists(list.entries, pair[1]) {
			list.off = append(list.off, toolEntry{name: pair[1]})
		}
	}
	switch {
	case rest != "":
		list.only = rest == "off"
	case list.only && len(list.entries) > 0:
		for _, name := range []string{ToolRead, ToolGrep, ToolFind, ToolLs} {
			list.entries = append(list.entries, toolEntry{name: name})
		}
	}
	return list
}

// lists reports whether an entry stands for every call of the tool.
func lists(entries []toolEntry, name string) bool {
	return slices.ContainsFunc(entries, func(entry toolEntry) bool { return entry.patterns == nil && config.Match(entry.name, name) })
}

// toolEntries splits at commas and spaces, except inside brackets.
func (v *value) toolEntries() []toolEntry {
	text := strings.Join(v.items(), ",")
	if strings.EqualFold(text, "all tools") {
		text = "*"
	}
	var words []string
	depth, start := 0, 0
	for i, r := range text + "," {
		switch {
		case r == '(':
			depth++
		case r == ')':
			depth--
		case i == len(text) || depth == 0 && (r == ',' || r == ';' || unicode.IsSpace(r)):
			if i > start {
				words = append(words, text[start:i])
			}
			start = i + utf8.RuneLen(r)
		}
	}
	if !v.fits(len(words)) {
		return nil
	}
	var entries []toolEntry
	for _, word := range words {
		entry, ok := parseToolEntry(word)
		switch {
		case !ok:
			v.err = cmp.Or(v.err, document.At(v.file, v.node.Line, "%s has %.60q, which is not a tool's name; write a list such as [read, grep]", v.key, word))
		case len(words) > 1 && slices.Contains([]string{"all", "except", "but", "no", "not", "without"}, entry.name):
			v.fail("a plain list of tools (excludeTools takes some away)")
		}
		entries = append(entries, entry)
	}
	return entries
}

func parseToolEntry(word string) (toolEntry, bool) {
	word = strings.Trim(word, "\"'`“”‘’")
	name, inside, narrowed := strings.Cut(word, "(")
	inside, closed := strings.CutSuffix(inside, ")")
	entry := toolEntry{written: word, name: config.ToolName(name)}
	if narrowed && strings.Trim(inside, "* ") != "" {
		for pattern := range strings.SplitSeq(inside, ",") {
			entry.patterns = append(entry.patterns, config.NormalPattern(pattern))
		}
	}
	isName := !strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.:/*@", r)
	})
	return entry, name != "" && name[0] != '-' && isName && narrowed == closed && (!narrowed || inside != "") &&
		(entry.patterns == nil || !strings.Contains(name, "*"))
}

// deriveTools works out the agent's tools and rules from all the fields that bear on them.
func (d *parsedAgent) deriveTools(servers map[string]config.MCPServer) {
	excluded := slices.Concat(d.excluded.entries, d.allowed.off)
	if d.readOnly {
		excluded = append(excluded, toolEntry{name: ToolBash}, toolEntry{name: ToolEdit}, toolEntry{name: ToolWrite})
	}
	tools := []string{}
	if !d.allowed.only {
		tools = DefaultTools()
	}
	var narrowed config.Rules
	for _, entry := range d.allowed.entries {
		if d.allowed.only {
			d.listedTools = appendNew(d.listedTools, entry.written)
		}
		if lists(excluded, entry.name) {
			continue
		}
		// An extension of the agent's own CLI may have a tool of that name.
		if entry.name == ToolDiff && entry.patterns == nil && !config.DriverNamed(d.native).HasExtensions {
			d.seesDiff = true
			continue
		}
		if !isOurs(entry.name) {
			d.addOtherTool(entry, servers)
			continue
		}
		tools = appendNew(tools, entry.name)
		if entry.patterns != nil && !lists(d.allowed.entries, entry.name) {
			narrowed = appendNew(narrowed, config.Rule{Tool: entry.name, Pattern: "*", Action: config.Deny})
			narrowed = append(narrowed, entry.rules(config.Allow)...)
		}
	}
	if d.nesting != nil && *d.nesting {
		tools = appendNew(tools, ToolSubagent)
	}
	denied := d.exclude(excluded)
	for _, rules := range []config.Rules{d.rules, d.projectRules, d.dialectRules, narrowed, denied} {
		if len(rules) > 0 {
			d.permissions = append(d.permissions, rules)
		}
	}
	d.keepTools(tools, excluded)
}

// exclude notes what the agent's list of tools cannot take away by itself, and returns the rules that deny it.
func (d *parsedAgent) exclude(excluded []toolEntry) (denied config.Rules) {
	for _, entry := range excluded {
		if !isOurs(entry.name) {
			d.excludedTools = appendNew(d.excludedTools, entry.written)
		}
		if !isOurs(entry.name) || entry.patterns != nil {
			denied = append(denied, entry.rules(config.Deny)...)
		}
	}
	// The list of tools stays open without it, so this is all that keeps a CLI's own subagents off.
	if !d.allowed.only && (lists(excluded, ToolSubagent) || d.barsChildren()) {
		d.excludedTools = appendNew(d.excludedTools, ToolSubagent)
	}
	if d.readOnlyRunner {
		denied = slices.Concat(denied, toolEntry{name: ToolEdit}.rules(config.Deny), toolEntry{name: ToolWrite}.rules(config.Deny))
	}
	return denied
}

func (d *parsedAgent) barsChildren() bool { return d.noChildren || d.nesting != nil && !*d.nesting }

// keepTools gives the agent those of the tools that nothing takes away.
func (d *parsedAgent) keepTools(tools []string, excluded []toolEntry) {
	tools = slices.DeleteFunc(tools, func(tool string) bool {
		loosest, _ := ruling.Range(d.rules, tool)
		barred := tool == ToolSubagent && d.barsChildren()
		return barred || loosest == config.Deny || lists(excluded, tool)
	})
	d.nested = slices.Contains(tools, ToolSubagent)
	isReader := slices.Contains(tools, ToolRead) && !slices.Contains(tools, ToolBash)
	d.seesDiff = d.seesDiff || isReader && !d.allowed.only && !lists(excluded, ToolDiff)
	switch {
	case d.allowed.only:
		d.Tools = tools
	case slices.Equal(tools, []string{ToolContactSupervisor}):
		d.Tools = []string{}
	case slices.ContainsFunc(DefaultTools(), func(tool string) bool { return !slices.Contains(tools, tool) }):
		d.Tools = tools
	}
}

// addOtherTool keeps a tool that is not built in. An mcp: entry asks for a server outright. Claude
// Code's mcp__ names are a server's only if the settings have it, since that CLI has its own.
func (d *parsedAgent) addOtherTool(entry toolEntry, servers map[string]config.MCPServer) {
	rest, isMCP := strings.CutPrefix(entry.name, "mcp__")
	server, tool, _ := strings.Cut(rest, "__")
	if _, configured := servers[server]; isMCP && (configured || strings.HasPrefix(entry.written, "mcp:")) {
		served := strings.TrimSuffix(server+"/"+tool, "/*")
		d.mcp = appendNew(d.mcp, served)
		if servers[server].File != "" {
			d.sharedMCP = appendNew(d.sharedMCP, served)
		}
		return
	}
	d.otherTools = appendNew(d.otherTools, entry.written)
}

func (e toolEntry) rules(action config.Action) config.Rules {
	if e.patterns == nil {
		return config.Rules{{Tool: e.name, Pattern: "*", Action: action}}
	}
	var rules config.Rules
	for _, pattern := range e.patterns {
		rules = append(rules, config.Rule{Tool: e.name, Pattern: pattern, Action: action})
	}
	return rules
}

func appendNew[S ~[]E, E comparable](list S, item E) S {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

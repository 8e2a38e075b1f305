package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/agent-muster/muster/config/document"
)

const (
	// mcpFile is where a project lists its MCP servers for Claude Code and other clients.
	mcpFile = ".mcp.json"
	// rootVar is how its servers learn the root of the project.
	rootVar = "CLAUDE_PROJECT_DIR"
)

// MCPServer is a server of tools for the built-in driver: a program that speaks on stdio, or a URL.
// Its values are as they were written. Settings.ExpandMCPServer fills in their variables.
type MCPServer struct {
	Command string            `yaml:"command"`
	Args    []string          `yaml:"args"`
	Env     map[string]string `yaml:"env"`
	URL     string            `yaml:"url"`
	Headers map[string]string `yaml:"headers"`
	// Type is "sse" for a URL that speaks only MCP's older transport. Other types need not be named.
	Type string `yaml:"type"`

	// File is the .mcp.json that lists the server, or "" if the settings do.
	File string `yaml:"-"`

	fromProject bool `yaml:"-"`
}

// addMCPFile adds the servers of a project's .mcp.json whose names the settings do not use. The file is
// written for other programs too, so what muster cannot use in it is only a warning.
func (s *Settings) addMCPFile(file string) {
	text, err := document.Read(file)
	if errors.Is(err, fs.ErrNotExist) || err == nil && strings.TrimSpace(text) == "" {
		return
	}
	if err != nil {
		s.Warnings = append(s.Warnings, err.Error())
		return
	}
	var listed struct{ MCPServers map[string]json.RawMessage }
	if err := json.Unmarshal([]byte(text), &listed); err != nil {
		line, why := 0, `it must hold {"mcpServers": {"NAME": {…}}}`
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			line, why = 1+strings.Count(text[:syntax.Offset], "\n"), "it is not valid JSON: "+syntax.Error()
		}
		s.Warnings = append(s.Warnings, document.At(file, line, "its servers are ignored, since %s", why).Error())
		return
	}
	for _, name := range slices.Sorted(maps.Keys(listed.MCPServers)) {
		if _, taken := s.MCPServers[name]; taken {
			continue
		}
		if err := s.addListedServer(file, name, listed.MCPServers[name]); err != nil {
			s.Warnings = append(s.Warnings, document.At(file, 0, "the server %q is ignored: %v", name, err).Error())
		}
	}
}

func (s *Settings) addListedServer(file, name string, entry json.RawMessage) error {
	var listed struct {
		MCPServer
		Disabled      bool
		HeadersHelper string
	}
	err := json.Unmarshal(entry, &listed)
	wrong, isWrongType := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case isWrongType:
		return fmt.Errorf("it has a JSON %s in place of a %s", wrong.Value, wrong.Type.Kind())
	case err != nil || listed.Disabled:
		return err
	case !slices.Contains([]string{"", "stdio", "http", "streamable-http", "streamableHttp", "sse"}, listed.Type):
		return fmt.Errorf("its type is %q, and muster speaks stdio, http and sse", listed.Type)
	case (listed.Command == "") == (listed.URL == ""):
		return errors.New("it needs either a command or a url")
	case listed.HeadersHelper != "":
		return errors.New("muster runs no headersHelper; give it headers with ${VAR}")
	}
	if s.MCPServers == nil {
		s.MCPServers = map[string]MCPServer{}
	}
	listed.File, listed.fromProject = file, true
	s.MCPServers[name] = listed.MCPServer
	return nil
}

// ExpandedMCPServer is a server with its variables filled in. It can hold secrets, so it is never stored.
type ExpandedMCPServer struct {
	MCPServer
	// Dir is the folder in which its command runs.
	Dir string
	// Values has the variables that were taken from the environment.
	Values map[string]string
	// Warnings tells of each variable that stays as it was written, for want of a value.
	Warnings []string
}

// Address returns the URL of a server that has no command. Its error does not quote the URL.
func (m ExpandedMCPServer) Address() (*url.URL, error) {
	address, err := url.Parse(m.URL)
	if err != nil || !isWebAddress(address) {
		return nil, errors.New("its url must start with http:// or https://")
	}
	return address, nil
}

// Program finds the server's command, and returns its path and its environment: base with Env over it.
func (m ExpandedMCPServer) Program(base Env) (path string, env Env, err error) {
	path, env = m.Command, base
	for variable, value := range m.Env {
		env = env.With(variable, value)
	}
	if strings.Contains(path, "/") && !filepath.IsAbs(path) {
		path = filepath.Join(m.Dir, path)
	}
	path, err = env.LookPath(path)
	return path, env, err
}

// variablePattern matches ${NAME} and ${NAME:-default}, and either behind the $ that escapes it.
var variablePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$?\$\{([A-Za-z_]\w*)(:-[^}]*)?\}`)
})

// ExpandMCPServer fills in the variables of one of MCPServers from env, for a run in the folder dir.
// A project's server gets a provider's key only through pass_env.
func (s *Settings) ExpandMCPServer(name string, env Env, dir string) ExpandedMCPServer {
	written := s.MCPServers[name]
	e := expansion{name: name, env: env, server: ExpandedMCPServer{MCPServer: written, Dir: dir, Values: map[string]string{}}}
	if written.fromProject {
		e.withheld = s.KeyVars()
	}
	// A .mcp.json is written for Claude Code, which works in the project's root and names it in a variable.
	if written.File != "" {
		e.server.Dir = ProjectRoot(dir)
		e.env = env.With(rootVar, e.server.Dir)
		written.Env = map[string]string{rootVar: "${" + rootVar + "}"}
		maps.Copy(written.Env, e.server.Env)
	}
	e.server.Command, e.server.URL = e.text(written.Command), e.text(written.URL)
	e.server.Env, e.server.Headers = e.values(written.Env), e.values(written.Headers)
	e.server.Args = slices.Clone(written.Args)
	for i, arg := range written.Args {
		if !written.expandsItself(i) {
			e.server.Args[i] = e.text(arg)
		}
	}
	delete(e.server.Values, rootVar) // It is no secret.
	slices.Sort(e.server.Warnings)
	e.server.Warnings = slices.Compact(e.server.Warnings)
	return e.server
}

// expandsItself reports whether an argument's variables are meant for the program: it is a shell's script,
// or it names a variable that the server's own env sets. Other clients make no such exception in .mcp.json.
func (m MCPServer) expandsItself(arg int) bool {
	if m.File != "" {
		return false
	}
	for _, match := range variablePattern().FindAllStringSubmatch(m.Args[arg], -1) {
		if _, own := m.Env[match[1]]; own {
			return true
		}
	}
	isShell := func(word string) bool {
		return slices.Contains([]string{"sh", "bash", "dash", "zsh", "ksh", "fish"}, filepath.Base(word))
	}
	afterDashC := arg > 0 && strings.HasPrefix(m.Args[arg-1], "-") && strings.HasSuffix(m.Args[arg-1], "c")
	return afterDashC && (isShell(m.Command) || slices.ContainsFunc(m.Args[:arg], isShell))
}

type expansion struct {
	name     string
	env      Env
	withheld []string
	server   ExpandedMCPServer
}

func (e *expansion) values(written map[string]string) map[string]string {
	expanded := maps.Clone(written)
	for key, value := range written {
		expanded[key] = e.text(value)
	}
	return expanded
}

func (e *expansion) text(written string) string {
	return variablePattern().ReplaceAllStringFunc(written, func(reference string) string {
		if strings.HasPrefix(reference, "$$") {
			return reference[1:]
		}
		variable, fallback, hasFallback := strings.Cut(strings.TrimSuffix(reference[len("${"):], "}"), ":-")
		value, isWithheld := e.env.Get(variable), slices.Contains(e.withheld, variable)
		advice := "which is not set"
		switch {
		case value != "" && !isWithheld:
			e.server.Values[variable] = value
			return value
		case hasFallback:
			return fallback
		case isWithheld:
			advice = "a provider's key, which a project gets only if your pass_env lists it"
		case slices.Contains(e.env, variable+"="):
			return ""
		}
		e.server.Warnings = append(e.server.Warnings, fmt.Sprintf("MCP server %q uses %s, %s", e.name, reference, advice))
		return reference
	})
}

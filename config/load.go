package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"

	"go.yaml.in/yaml/v3"

	"github.com/agent-muster/muster/config/document"
	"github.com/agent-muster/muster/config/internal/catalogue"
)

// Load reads the user's config.yaml, and over it that of dir's project if the project is trusted.
// With no file it gives the defaults. An error names its file and line.
func Load(paths Paths, dir string) (*Settings, error) {
	if settings, isSent, err := loadSent(paths, dir); isSent {
		return settings, err
	}
	root := ProjectRoot(dir)
	return loadFor(paths, Project{Root: root, Trusted: IsTrusted(paths, root)})
}

// LoadBothWays gives the settings for dir as they are while its project is not trusted, and once it is.
func LoadBothWays(paths Paths, dir string) (without, with *Settings, err error) {
	root := ProjectRoot(dir)
	without, err = loadFor(paths, Project{Root: root})
	if err != nil {
		return nil, nil, err
	}
	with, err = loadFor(paths, Project{Root: root, Trusted: true})
	return without, with, err
}

// LoadUser reads the user's config.yaml alone.
func LoadUser(paths Paths) (*Settings, error) {
	settings := Defaults()
	settings.Home = paths.Home
	settings.known = catalogue.Open(paths.State)
	if paths.Config != "" {
		top, err := readYAML(paths.File())
		if err != nil {
			return nil, err
		}
		if err := settings.overlay(paths, &decoder{file: paths.File()}, top, paths.Config); err != nil {
			return nil, err
		}
		if top == nil {
			settings.noteMisnamed(paths.Config)
		}
	}
	return settings, nil
}

func loadFor(paths Paths, project Project) (*Settings, error) {
	settings, err := LoadUser(paths)
	if err != nil {
		return nil, err
	}
	settings.Project = project
	own := filepath.Join(project.Root, projectDir)
	switch {
	case SameFile(own, paths.Config): // MUSTER_HOME is ~/.muster, or the like.
	case settings.Project.Trusted:
		if err := settings.overlayProject(paths, filepath.Join(own, settingsFile)); err != nil {
			return nil, err
		}
	default:
		waiting := slices.DeleteFunc([]string{settingsFile, "teams", "workflows"}, func(name string) bool { return !exists(filepath.Join(own, name)) })
		if len(waiting) > 0 {
			settings.Project.Waiting = true
			settings.Warnings = append(settings.Warnings, fmt.Sprintf("this project's files are waiting in %s (%s): read them, then run `muster trust`", own, strings.Join(waiting, ", ")))
		}
	}
	servers := filepath.Join(project.Root, mcpFile)
	if project.Trusted {
		settings.addMCPFile(servers)
	} else if exists(servers) {
		settings.Project.Waiting = true
		settings.Warnings = append(settings.Warnings, fmt.Sprintf("this project's MCP servers are waiting in %s: read it, then run `muster trust`", servers))
	}
	return settings, nil
}

// readYAML returns nil for a file that is missing or empty.
func readYAML(file string) (*yaml.Node, error) {
	text, err := document.Read(file)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return document.Parse(file, text)
}

// overlay lays a file's settings over s. Its relative paths start from base.
func (s *Settings) overlay(paths Paths, d *decoder, top *yaml.Node, base string) error {
	if top == nil {
		return nil
	}
	if err := d.decode(top, reflect.ValueOf(s).Elem(), "", ""); err != nil {
		return err
	}
	s.Warnings = append(s.Warnings, d.warnings...)
	s.lostGuard = cmp.Or(s.lostGuard, d.lostGuard)
	s.Land.lost = cmp.Or(s.Land.lost, d.lostGate)

	absolute := func(path string) string {
		path = paths.Expand(path)
		if path == "" || filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(base, path)
	}
	s.Worktree.Root = absolute(s.Worktree.Root)
	for _, list := range [][]string{s.Agents.Dirs, s.Sandbox.Read, s.Sandbox.Write} {
		for i, path := range list {
			list[i] = absolute(path)
		}
	}
	if s.Models.Subagent == "default" || s.Models.Subagent == "inherit" || s.Models.Subagent == "false" {
		s.Models.Subagent = ""
	}
	for name, node := range document.Pairs(document.Find(top, "providers")) {
		if err := s.checkProvider(d.file, name, node); err != nil {
			return err
		}
	}
	for name := range document.Pairs(document.Find(top, "mcp_servers")) {
		if server := s.MCPServers[name.Value]; (server.Command == "") == (server.URL == "") {
			return document.At(d.file, name.Line, "mcp_servers.%s needs either a command or a url", name.Value)
		}
	}
	return nil
}

// checkProvider never repeats a value in its errors, since a key may have been pasted there.
func (s *Settings) checkProvider(file string, name, node *yaml.Node) error {
	provider := s.Providers[name.Value]
	provider.BaseURL = strings.TrimRight(strings.TrimSpace(provider.BaseURL), "/")
	provider.APIKeyEnv = strings.Trim(provider.APIKeyEnv, "${} ")
	s.Providers[name.Value] = provider

	_, known := findKnown(name.Value)
	address, err := url.Parse(provider.BaseURL)
	switch {
	case name.Value == "" || strings.ContainsAny(name.Value, "/ "):
		return document.At(file, name.Line, "a provider's name cannot be empty, or hold a slash or a space: %q", name.Value)
	case provider.BaseURL == "" && !known:
		return document.At(file, name.Line, "providers.%s needs a base_url, such as http://127.0.0.1:11434/v1", name.Value)
	case provider.BaseURL != "" && (err != nil || !isWebAddress(address)):
		return document.At(file, document.Find(node, "base_url").Line, "providers.%s.base_url must be a URL that starts with http:// or https://", name.Value)
	case strings.ContainsFunc(provider.APIKeyEnv, func(r rune) bool {
		return r != '_' && (r < '0' || r > '9') && (r < 'A' || r > 'Z') && (r < 'a' || r > 'z')
	}):
		return document.At(file, document.Find(node, "api_key_env").Line,
			"providers.%s.api_key_env must be the name of an environment variable, such as LOCAL_KEY, and not the key itself", name.Value)
	}
	// Half a price would count the other half as free.
	for id, model := range document.Pairs(document.Find(node, "models")) {
		price := document.Find(model, "price")
		if provider.Models[id.Value].Price != nil && (document.Find(price, "input") == nil || document.Find(price, "output") == nil) {
			return document.At(file, price.Line, "providers.%s.models.%s.price needs both input and output, in dollars per million tokens", name.Value, id.Value)
		}
	}
	return nil
}

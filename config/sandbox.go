package config

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/agent-muster/muster/config/document"
)

// Sandbox says what a run with --sandbox may reach.
type Sandbox struct {
	// Enabled gives one to every run, unless a person launches it with --no-sandbox.
	Enabled bool `yaml:"enabled"`
	// Read and Write are more files and folders to have inside, as absolute paths. Caches are folders under the home that
	// a project's sandboxed runs share.
	Read   []string `yaml:"read"`
	Write  []string `yaml:"write"`
	Caches []string `yaml:"caches"`
	// Env names more variables to pass in.
	Env   []string `yaml:"env"`
	Hosts Hosts    `yaml:"hosts"`
	// Hold is how long a connection waits for the answer to its card.
	Hold time.Duration `yaml:"hold"`
	// LocalPorts are those of the machine's loopback that are offered on the run's.
	LocalPorts Ports `yaml:"local_ports"`
	// Memory and Processes bound all of a run's processes together. Threads count as processes.
	Memory    Size `yaml:"memory"`
	Processes int  `yaml:"processes" range:"16 1000000"`

	// ProjectHosts are a trusted project's rules, which count only where they ask or deny.
	ProjectHosts Hosts `yaml:"-"`
	// widened says what the project asks for beyond the user's settings.
	widened string `yaml:"-"`
}

type (
	// Hosts gives the action for each pattern: a name, "*.NAME", an address or "*", and then maybe ":PORT" or ":*".
	Hosts map[string]Action
	// Ports are TCP ports.
	Ports []int
	// Size is a number of bytes.
	Size int64
)

func defaultSandbox() Sandbox {
	return Sandbox{
		Caches: []string{"~/.cache/go-build", "~/go/pkg/mod", "~/.npm"}, Hosts: Hosts{"*": Ask},
		Hold: time.Minute, Memory: 8 << 30, Processes: 2048,
	}
}

// Check says why no sandbox may start with these settings, or returns nil.
func (s Sandbox) Check() error {
	if s.widened == "" {
		return nil
	}
	return errors.New(s.widened)
}

// narrowedBy returns the user's settings with a project's over them. project began as a copy of s, but for its hosts.
func (s Sandbox) narrowedBy(project Sandbox, file, usersFile string) Sandbox {
	var more []string
	note := func(name string, isMore bool) {
		if isMore {
			more = append(more, "sandbox."+name)
		}
	}
	note("enabled", s.Enabled && !project.Enabled)
	note("read", !isWithin(project.Read, slices.Concat(s.Read, s.Write)))
	note("write", !isWithin(project.Write, s.Write))
	note("caches", !isWithin(project.Caches, s.Caches))
	note("env", !isWithin(project.Env, s.Env))
	note("local_ports", !isWithin(project.LocalPorts, s.LocalPorts))
	note("memory", project.Memory > s.Memory)
	note("processes", project.Processes > s.Processes)
	for _, pattern := range slices.Sorted(maps.Keys(project.Hosts)) {
		note("hosts ("+pattern+")", project.Hosts[pattern] == Allow && s.Hosts[pattern] != Allow)
	}
	if len(more) > 0 {
		s.Enabled = s.Enabled || project.Enabled
		s.widened = fmt.Sprintf("%s asks for more than your settings give in %s, and a project can only narrow the sandbox; take that out, or add it to %s",
			file, strings.Join(more, ", "), usersFile)
		return s
	}
	project.Hosts, project.ProjectHosts = s.Hosts, project.Hosts
	return project
}

func isWithin[T comparable](some, all []T) bool {
	return !slices.ContainsFunc(some, func(one T) bool { return !slices.Contains(all, one) })
}

func (d *decoder) hosts(node *yaml.Node, into *Hosts, path string) error {
	if node.Kind != yaml.MappingNode {
		return d.want(node, path, `a mapping such as {"*.example.com": allow}`)
	}
	hosts := Hosts{}
	maps.Copy(hosts, *into)
	for key, value := range document.Pairs(node) {
		pattern, action := strings.ToLower(strings.TrimSpace(key.Value)), actionOf(value)
		if !isHostPattern(pattern) {
			return document.At(d.file, key.Line, "in %s, %q is no host; write one as example.com, *.example.com or example.com:8080", path, key.Value)
		} else if action != Allow && action != Ask && action != Deny {
			return d.want(value, join(path, key.Value), "allow, ask or deny")
		}
		hosts[pattern] = action
	}
	*into = hosts
	return nil
}

func isHostPattern(pattern string) bool {
	host, port, err := net.SplitHostPort(pattern)
	if err != nil {
		host, port = pattern, "*"
	}
	_, isPort := portOf(port)
	isName := regexp.MustCompile(`^(\*|(\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*)$`).MatchString(host)
	return (isPort || port == "*") && (isName || net.ParseIP(host) != nil)
}

func portOf(text string) (port int, ok bool) {
	number, err := strconv.ParseUint(text, 10, 16)
	return int(number), err == nil && number > 0
}

func (d *decoder) ports(node *yaml.Node, into *Ports, path string) error {
	var texts []string
	if err := d.list(node, &texts, path); err != nil {
		return err
	}
	*into = Ports{}
	for _, text := range texts {
		port, ok := portOf(text)
		if !ok {
			return document.At(d.file, node.Line, "in %s, %q is no port; write them as [5432, 6379]", path, text)
		} else if !slices.Contains(*into, port) { // A sandbox can listen on each only once.
			*into = append(*into, port)
		}
	}
	return nil
}

func (d *decoder) size(node *yaml.Node, into *Size, path string) error {
	const least = 16 << 20
	bytes, ok := document.Size(node.Value)
	if !ok || bytes < least || bytes > maxNumber {
		return d.want(node, path, "a size with its unit, from 16MiB, such as 8GiB")
	}
	*into = Size(bytes)
	return nil
}

package sandbox

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/bwrap"
)

// PolicyOf decides what a run that is launched in the folder dir may reach.
func PolicyOf(settings *config.Settings, dir string, private bwrap.Private) (*artifacts.Sandbox, error) {
	chosen := settings.Sandbox
	if err := chosen.Check(); err != nil {
		return nil, err
	}
	policy := &artifacts.Sandbox{
		Project: dir, Read: chosen.Read, Write: chosen.Write, Env: chosen.Env, Hosts: rulesOf(chosen.Hosts), ProjectHosts: rulesOf(chosen.ProjectHosts),
		Hold: chosen.Hold, LocalPorts: chosen.LocalPorts, Memory: int64(chosen.Memory), Processes: chosen.Processes,
	}
	for _, cache := range chosen.Caches {
		inHome, ok := strings.CutPrefix(cache, "~/")
		if !ok || !filepath.IsLocal(inHome) || filepath.Clean(inHome) == "." {
			return nil, fmt.Errorf("sandbox.caches: %q is not a folder under the home; write it as ~/.cache/pip", cache)
		}
		policy.Caches = append(policy.Caches, filepath.Clean(inHome))
	}
	withoutPassing := *settings
	withoutPassing.PassEnv = nil
	for _, name := range chosen.Env {
		if slices.Contains(withoutPassing.KeyVars(), name) {
			return nil, fmt.Errorf("sandbox.env names %s, and a provider's key never enters the sandbox; take it out", name)
		}
	}
	return policy, checkPaths(*policy, private)
}

func rulesOf(hosts config.Hosts) map[string]string {
	rules := map[string]string{}
	for pattern, action := range hosts {
		rules[pattern] = string(action)
	}
	return rules
}

// checkPaths comes before each start too, since a link may lead elsewhere by then.
func checkPaths(policy artifacts.Sandbox, private bwrap.Private) error {
	project := config.ProjectRoot(policy.Project)
	for _, path := range slices.Concat(policy.Read, policy.Write) {
		target, isWritten := bwrap.Resolved(path, false)[0].Path, slices.Contains(policy.Write, path)
		setting := "sandbox.read"
		if isWritten {
			setting = "sandbox.write"
		}
		exposed := private.Exposed(target)
		if isWritten && exposed == "" && bwrap.Holds(target, bwrap.Resolved(project, false)[0].Path) {
			exposed = project
		}
		if exposed != "" {
			return fmt.Errorf("%s: %s would open %s to the run; name only the folders that it needs", setting, path, exposed)
		}
	}
	return nil
}

// Env returns the part of the user's environment that enters a sandbox, with what leads to its home and its proxy.
func Env(users config.Env, policy artifacts.Sandbox) config.Env {
	passed := append([]string{
		"PATH", "LANG", "LANGUAGE", "TZ", "TERM", "USER", "LOGNAME", "SHELL", "NO_COLOR", "SSL_CERT_FILE", "SSL_CERT_DIR",
		"GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL",
		// These say where a toolchain is.
		"GOROOT", "GOTOOLCHAIN", "JAVA_HOME", "RUSTUP_HOME", "VIRTUAL_ENV", "CONDA_PREFIX", "PYENV_ROOT", "RBENV_ROOT", "NVM_DIR", "ASDF_DATA_DIR",
	}, policy.Env...)
	env := slices.DeleteFunc(slices.Clone(users), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !slices.Contains(passed, name) && !strings.HasPrefix(name, "LC_")
	})
	proxy := fmt.Sprint("http://127.0.0.1:", proxyPort)
	for name, value := range map[string]string{"HTTP_PROXY": proxy, "HTTPS_PROXY": proxy, "NO_PROXY": "localhost,127.0.0.1,::1"} {
		env = env.With(name, value).With(strings.ToLower(name), value)
	}
	return env.With("HOME", homeInside).With("MUSTER_SANDBOX", "1")
}

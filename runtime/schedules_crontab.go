package runtime

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/runenv"
	"github.com/agent-muster/muster/runtime/internal/schedule"
)

// crontab returns the line that has cron call RunDue on this fleet, and what the user must know of it.
// It names the keys that the settings in the folder dir use, and never holds one.
func (s scheduler) crontab(dir string) (line string, notes []string) {
	env := s.site.Env
	tab := schedule.Crontab{EnvFile: filepath.Join(s.site.Paths.Config, "cron.env"), Log: filepath.Join(s.book().Dir(), "cron.log")}
	if env.Get("MUSTER_HOME") != "" {
		env = env.With("MUSTER_HOME", s.site.Paths.State)
	}
	for _, name := range slices.Concat([]string{"HOME", "MUSTER_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"}, runenv.CLIFolderVars(), []string{"TZ", "LANG"}) {
		if value := env.Get(name); value != "" {
			tab.Env = append(tab.Env, name+"="+value)
		}
	}
	needed := s.keysInUse(dir)
	program, err := ownPath(env)
	tab.Program = program
	if err == nil {
		withPath := tab
		withPath.Env = append(slices.Clip(tab.Env), "PATH="+lastingPath(env))
		if line, err = withPath.Line(); err != nil {
			line, err = tab.Line()
			needed = append(needed, "PATH")
		}
	}
	if len(needed) > 0 {
		notes = append(notes, fmt.Sprintf("cron does not have your %s; write what the runs need as NAME=VALUE lines in %s, which only you should be able to read",
			strings.Join(needed, ", "), tab.EnvFile))
	}
	const when = "schedules fire while a dashboard is open, and at each muster schedule run-due, which is safe to call at any time and twice at once; "
	if err != nil {
		return "", append(notes, when+fmt.Sprintf("have cron call it each minute (no line can be made for that here: %v)", err))
	}
	return line, append(notes, when+"for cron to call it, add this line once with crontab -e")
}

// keysInUse names the providers' keys that this environment has.
func (s scheduler) keysInUse(dir string) []string {
	settings, err := config.Load(s.site.Paths, dir)
	if err != nil {
		return nil // The launch was checked with these settings a moment ago.
	}
	settings.PassEnv = nil
	return slices.DeleteFunc(settings.KeyVars(), func(name string) bool { return s.site.Env.Get(name) == "" })
}

// ownPath prefers the name on PATH, which outlasts an upgrade that moves the file behind it.
func ownPath(env config.Env) (string, error) {
	self, err := os.Executable()
	if named, lookErr := env.LookPath("muster"); lookErr == nil && config.SameFile(named, self) {
		return named, nil
	}
	return self, err
}

// lastingPath is PATH without its repeats, and without the entries that would mean nothing to cron.
func lastingPath(env config.Env) string {
	var dirs []string
	for _, dir := range filepath.SplitList(env.Get("PATH") + ":/usr/bin:/bin") {
		if _, err := os.Stat(dir); err == nil && filepath.IsAbs(dir) && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return strings.Join(dirs, ":")
}

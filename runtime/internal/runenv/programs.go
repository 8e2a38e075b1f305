package runenv

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

// maxShebang is as much of a script's first line as Linux reads.
const maxShebang = 256

// Remember notes in a launch where its programs are, so that it can go on from a shell whose PATH lacks
// them. A fork comes with the notes of its source, which count where env has nothing newer.
func Remember(env config.Env, launch *artifacts.Launch) {
	env = Recall(env, *launch)
	launch.Programs, launch.Interpreters = locate(env, programsOf(*launch)), nil
	for _, program := range launch.Programs {
		for _, path := range locate(env, interpretersOf(program)) {
			if !slices.Contains(launch.Interpreters, path) {
				launch.Interpreters = append(launch.Interpreters, path)
			}
		}
	}
}

// Recall adds to PATH the folders of a launch's programs that it lacks. A program on PATH always wins, so
// an upgrade takes effect.
func Recall(env config.Env, launch artifacts.Launch) config.Env {
	recalled := false
	for _, program := range launch.Programs {
		if !isOnPath(env, program) && isProgram(env, program) {
			env, recalled = putOnPath(env, program), true
		}
	}
	var settled []string
	for _, interpreter := range launch.Interpreters {
		name := filepath.Base(interpreter)
		if slices.Contains(settled, name) || !isProgram(env, interpreter) {
			continue
		}
		settled = append(settled, name)
		// A bare PATH may have the system's node, which is often too old for a CLI that came with its own.
		if recalled || !isOnPath(env, interpreter) {
			env = putOnPath(env, interpreter)
		}
	}
	return env
}

// ExplainLoss adds to the error of a run that cannot start which of its programs is gone, if one is.
func ExplainLoss(env config.Env, launch artifacts.Launch, err error) error {
	if err == nil || launchesOthers(launch) {
		return err
	}
	for _, path := range slices.Concat(launch.Programs, launch.Interpreters) {
		if !isOnPath(env, path) {
			return fmt.Errorf("the run used %s, which is gone; if %s has moved, put its folder on PATH and try again: %w", path, filepath.Base(path), err)
		}
	}
	return err
}

func launchesOthers(launch artifacts.Launch) bool {
	return launch.Driver == artifacts.DriverWorkflow || launch.Agent.Nested && config.DriverNamed(launch.Driver).LaunchesChildren
}

// programsOf names the programs that a run, or a child that it has yet to launch, looks for on PATH.
func programsOf(launch artifacts.Launch) []string {
	var names []string
	for _, driver := range config.KnownDrivers() {
		if driver.Program != "" && (driver.Name == launch.Driver || launchesOthers(launch)) {
			names = append(names, driver.Program)
		}
	}
	command := launch.Agent.Command
	if config.DriverNamed(launch.Driver).RunsCommand && len(command) > 0 && !strings.Contains(command[0], "/") {
		names = append(names, command[0])
	}
	return names
}

// locate gives the path of each program that is on PATH. Where its folder is a link it gives the real path
// too, since a version manager such as fnm makes a link for each shell, and removes it with the shell.
func locate(env config.Env, names []string) []string {
	var paths []string
	for _, name := range names {
		path, err := env.LookPath(name)
		if err != nil {
			continue
		}
		paths = append(paths, path)
		dir, err := filepath.EvalSymlinks(filepath.Dir(path))
		if err == nil && dir != filepath.Dir(path) {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths
}

// interpretersOf names what a program needs on PATH if it is a script. That always includes node, which
// the shell scripts of pnpm and the like call further down.
func interpretersOf(program string) []string {
	file, err := os.Open(program)
	if err != nil {
		return nil
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, maxShebang)) // What cannot be read is no script.
	line, _, _ := strings.Cut(string(head), "\n")
	line, isScript := strings.CutPrefix(line, "#!")
	if !isScript {
		return nil
	}
	names, words := []string{"node"}, strings.Fields(line)
	if len(words) == 0 || filepath.Base(words[0]) != "env" {
		return names
	}
	for _, word := range words[1:] {
		if word[0] != '-' && !strings.ContainsAny(word, "=/") {
			return append(names, word)
		}
	}
	return names
}

func isOnPath(env config.Env, path string) bool { return isProgram(env, filepath.Base(path)) }

func isProgram(env config.Env, name string) bool {
	_, err := env.LookPath(name)
	return err == nil
}

// putOnPath makes a program the one that its name finds. Its folder goes as far back as it can, so that
// it hides little else.
func putOnPath(env config.Env, program string) config.Env {
	dirs := filepath.SplitList(env.Get("PATH"))
	found, err := env.LookPath(filepath.Base(program))
	if err == nil && config.SameFile(found, program) {
		return env
	}
	at := slices.IndexFunc(dirs, func(dir string) bool { return filepath.Join(dir, filepath.Base(program)) == found })
	if at < 0 {
		at = len(dirs)
	}
	return env.With("PATH", strings.Join(slices.Insert(dirs, at, filepath.Dir(program)), string(filepath.ListSeparator)))
}

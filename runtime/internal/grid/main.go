package grid

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os/exec"
	"runtime"
	"strings"

	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/gridfile"
	"github.com/agent-muster/muster/runtime/internal/keeper"
)

// Process is what muster-grid is started with.
type Process struct {
	// Args leaves out the program's name.
	Args            []string
	Env             config.Env
	Stdin           io.Reader
	Stdout, Stderr  io.Writer
	Version, Commit string
}

// app is one run of muster-grid.
type app struct {
	Process
	paths config.Paths
	build build
	log   *slog.Logger
	// hasTold is set once the outcome is printed.
	hasTold bool
}

// Main carries out a command, and returns the exit status. Its caller is muster, which gives the request on
// standard input, and reads one gridfile.Outcome from standard output.
func Main(ctx context.Context, process Process) int {
	a := &app{Process: process, build: build{process.Version, process.Commit}, log: slog.New(slog.NewTextHandler(process.Stderr, nil))}
	verb := strings.Join(process.Args, " ")
	commands := map[string]func(context.Context) error{"serve": a.serve, "stop": a.stop, "join": a.join, "link": a.link}
	switch {
	case verb == "--version":
		fmt.Fprintf(a.Stdout, "%s %s (commit %s, %s, %s/%s)\n", gridfile.Binary, a.build.Version, a.build.Commit, runtime.Version(), runtime.GOOS, runtime.GOARCH)
		return 0
	case commands[verb] == nil:
		fmt.Fprintf(a.Stderr, "%s is started by muster; see muster serve --help and muster join --help\n", gridfile.Binary)
		return 2
	}
	var err error
	if a.paths, err = config.FindPaths(a.Env); err == nil {
		err = commands[verb](ctx)
	}
	if err == nil {
		return 0
	}
	if a.hasTold || verb == "link" {
		fmt.Fprintln(a.Stderr, err)
	} else {
		a.tell(gridfile.Outcome{Error: err.Error()})
	}
	return 1
}

func (a *app) tell(outcome gridfile.Outcome) {
	a.hasTold = true
	_ = json.NewEncoder(a.Stdout).Encode(outcome) // Nobody is left to tell.
}

func readRequest[T any](a *app) (request T, err error) {
	if err := json.NewDecoder(io.LimitReader(a.Stdin, 1<<20)).Decode(&request); err != nil {
		return request, fmt.Errorf("%s takes its request from muster: %w", gridfile.Binary, err)
	}
	return request, nil
}

// build is what --version tells.
type build struct {
	Version string `json:"version"`
	Commit  string `json:"commit"`
}

func (b build) String() string { return b.Version + " " + b.Commit }

// findMuster has runners start from muster, which is a fraction of this binary's size. It refuses one of another version.
func (a *app) findMuster(ctx context.Context) error {
	const next = "install both from one release, as with: go install ./cmd/muster ./cmd/muster-grid"
	path, err := gridfile.Beside("muster")
	if err != nil {
		path, err = a.Env.LookPath("muster")
	}
	if err != nil {
		return errors.New("muster is not beside muster-grid or on the PATH; " + next)
	}
	var theirs build
	output, err := exec.CommandContext(ctx, path, "--version", "--json").Output()
	if err := cmp.Or(err, json.Unmarshal(output, &theirs)); err != nil {
		return fmt.Errorf("%s does not say its version (%w); %s", path, err, next)
	} else if theirs != a.build {
		return fmt.Errorf("%s is version %v, and muster-grid is %v; %s", path, theirs, a.build, next)
	}
	keeper.StartHelpersFrom(path)
	return nil
}

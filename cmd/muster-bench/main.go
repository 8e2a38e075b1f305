// Command muster-bench measures a muster binary against a scripted model that answers at once.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/pflag"
)

// errUsage marks a mistake in the arguments.
var errUsage = errors.New("see muster-bench --help")

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	if err == nil || errors.Is(err, pflag.ErrHelp) {
		return
	}
	fmt.Fprintln(os.Stderr, "muster-bench:", err)
	if errors.Is(err, errUsage) {
		os.Exit(2)
	}
	os.Exit(1)
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	r := benchSetup{sizes: fullSizes(), progress: stderr}
	flags := pflag.NewFlagSet("muster-bench", pflag.ContinueOnError)
	flags.StringVar(&r.binary, "muster", "bin/muster", "the `BINARY` to measure")
	flags.StringVar(&r.scratch, "dir", os.TempDir(), "the `FOLDER` for scratch homes, whose disk takes the syncs")
	flags.IntVar(&r.repeats, "repeats", 5, "take the median of `N` samples")
	flags.DurationVar(&r.settle, "settle", 2*time.Second, "how long processes idle before their memory is read")
	names := flags.StringSlice("case", nil, "measure only these `CASES`, with commas between")
	asJSON := flags.Bool("json", false, "print JSON, with every sample")
	flags.Usage = func() {
		fmt.Fprintf(stdout, "Usage: muster-bench [FLAG...]\n\n%s\nCases:\n", flags.FlagUsages())
		for _, c := range cases(r.sizes) {
			fmt.Fprintf(stdout, "  %-16s%s\n", c.name, c.title)
		}
	}
	switch err := flags.Parse(args); {
	case err != nil:
		return fmt.Errorf("%w; %w", err, errUsage)
	case flags.NArg() > 0:
		return fmt.Errorf("%q is not a flag, and a case is chosen with --case; %w", flags.Arg(0), errUsage)
	case r.repeats < 1:
		return fmt.Errorf("--repeats must be 1 or more; %w", errUsage)
	}
	chosen, err := choose(cases(r.sizes), *names)
	if err != nil {
		return err
	}
	if err := r.resolvePaths(); err != nil {
		return err
	}

	// The cases that worked are printed even if another failed.
	found, err := r.measure(ctx, chosen)
	if *asJSON {
		return errors.Join(err, found.writeJSON(stdout))
	}
	return errors.Join(err, found.writeTable(stdout))
}

// resolvePaths makes the paths absolute, since muster is run from a scratch project.
func (r *benchSetup) resolvePaths() error {
	binary, err := exec.LookPath(r.binary)
	if err != nil {
		return fmt.Errorf("%w; run make build, or name a binary with --muster", err)
	}
	if r.binary, err = filepath.Abs(binary); err != nil {
		return err
	}
	r.scratch, err = filepath.Abs(r.scratch)
	return err
}

// choose returns the named cases, or all if none is named.
func choose(all []benchCase, names []string) ([]benchCase, error) {
	if len(names) == 0 {
		return all, nil
	}
	var known []string
	for _, c := range all {
		known = append(known, c.name)
	}
	var chosen []benchCase
	for _, name := range names {
		i := slices.Index(known, name)
		if i < 0 {
			return nil, fmt.Errorf("there is no case %q, only %s; %w", name, strings.Join(known, ", "), errUsage)
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}

// Muster-live tries the built muster against real services, and spends real money. On each provider that
// has its key and each agent CLI that is signed in, it runs one short task with a steer, a park and a resume.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/pflag"
)

const usage = `usage: muster-live [flags] [PROVIDER|CLI[=MODEL]]...

With no operand it tries every provider and CLI that can be used, each on a cheap model.
`

func main() {
	binary := pflag.String("muster", "bin/muster", "the `BINARY` to try")
	maxCost := pflag.Float64("max-cost", 0.05, "what each task may cost, in `USD`")
	pflag.Usage = func() { fmt.Fprint(os.Stderr, usage, "\n", pflag.CommandLine.FlagUsages()) }
	pflag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, *binary, *maxCost, pflag.Args())
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "muster-live:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, binary string, maxCost float64, operands []string) error {
	if os.Getenv("CI") != "" {
		return errors.New("this spends money, so it does not run where CI is set")
	}
	if maxCost <= 0 {
		return errors.New("--max-cost must be above 0")
	}
	fleet, err := newScratchFleet(binary, maxCost)
	if err != nil {
		return err
	}
	targets, err := findTargets(ctx, fleet, operands)
	if err != nil {
		return errors.Join(err, os.RemoveAll(fleet.home))
	}
	var outcomes []verdict
	var spent float64
	for _, target := range targets {
		if ctx.Err() != nil {
			break
		}
		result := try(ctx, fleet, target)
		fmt.Printf("%-8s %-11s %s\n", result.verdict, target.name, result.detail)
		outcomes = append(outcomes, result.verdict)
		spent += result.cost
	}
	fmt.Printf("Spent $%.4f on models with a known price.\n", spent)
	switch {
	case slices.Contains(outcomes, failed):
		return fmt.Errorf("a task failed; to see why: MUSTER_HOME=%s %s log ID", fleet.home, binary)
	case !slices.Contains(outcomes, passed):
		err = errors.New("nothing was tried; set a provider's key, or sign in to an agent CLI")
	}
	return errors.Join(err, ctx.Err(), os.RemoveAll(fleet.home))
}

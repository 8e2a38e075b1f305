package cli

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime"
)

// menuLength is how many models a question lists. Any other can be typed.
const menuLength = 12

func setupCommand() command {
	return command{
		name:    "setup",
		summary: "Choose a driver, a model and a daily limit",
		about: "It finds the keys in the environment and the agent CLIs on PATH. On a terminal it asks; with flags it takes those; with neither it only shows what it found. " +
			"It accepts only what is usable, and keeps the rest of config.yaml, comments included.\n\n" +
			"It stores no key, and contacts only the server that you name, which must be on this machine or a private network, " +
			"and the provider of a model that you choose and the catalogue lacks.",
		examples: []string{"muster setup", "muster setup --server localhost:11434 --model qwen3:8b", "muster setup --driver claude --daily-cost 20"},
		setup: func(flags *flagSet) action {
			var spec runtime.SetupSpec
			var daily float64
			flags.text(&spec.Driver, "driver", "the `DRIVER` for agents that name none", completeDrivers)
			flags.text(&spec.Model, "model", "its default `MODEL`", completeModels)
			flags.StringArrayVar(&spec.Fallbacks, "fallback", nil, "a `MODEL` to fall back on; repeatable")
			flags.completers["fallback"] = completeModels
			flags.word(&spec.Server, "server", "the `URL` of a local OpenAI-compatible server to add", nil)
			flags.text(&spec.Provider, "provider", "the `NAME` to give that server, if not local", nil)
			flags.word(&spec.KeyEnv, "key-env", "the `VARIABLE` that holds its key, if it needs one", nil)
			flags.Var(dollarsValue{value: &daily, mayBeZero: true}, "daily-cost", "what the fleet may spend in a day, in `USD`; 0 is no limit")
			asJSON := flags.json()
			return onFleet(func(ctx context.Context, a *app, fleet *runtime.Fleet, _ []string) (err error) {
				if flags.Changed("daily-cost") {
					spec.DailyCost = &daily
				}
				if reflect.ValueOf(spec).IsZero() && a.canAsk() && !*asJSON {
					if spec, err = (&setupDialog{console: a.console, fleet: fleet}).hold(ctx); err != nil {
						return err
					}
				}
				report, err := fleet.Setup(ctx, spec)
				if err != nil {
					return err
				}
				return a.print(*asJSON, report, func() string { return describeSetup(report) })
			})
		},
	}
}

func describeFound(report runtime.SetupReport) string {
	rows := [][]string{{"Keys", cmp.Or(strings.Join(report.Keys, ", "), "none in the environment")}}
	for _, driver := range report.Drivers {
		rows = append(rows, []string{driver.Name, cmp.Or(driver.Hint, "ready")})
	}
	return "Found:\n" + indent(table(rows, 0))
}

func describeSetup(report runtime.SetupReport) string {
	text := describeFound(report) + "\n\nNothing was changed. To choose without a terminal: muster setup --help"
	if len(report.Changes) > 0 {
		text = fmt.Sprintf("Written to %s:\n%s", report.File, indent(table(column(report.Changes), 0)))
	}
	for _, warning := range report.Warnings {
		text += "\n\nWarning: " + warning
	}
	if report.Problem != "" {
		return text + "\n\nNo agent can run yet: " + report.Problem
	}
	return fmt.Sprintf("%s\n\nAgents run on %s, with %s. To try it: muster run scout \"What is in this folder?\" --wait",
		text, report.Driver, cmp.Or(report.Model, "its own default model"))
}

func column(lines []string) (rows [][]string) {
	for _, line := range lines {
		rows = append(rows, []string{line})
	}
	return rows
}

// setupDialog asks for the choices of a set-up. Nothing is written until it is over.
type setupDialog struct {
	*console
	fleet *runtime.Fleet
	spec  runtime.SetupSpec
	// report is how things stand with the answers so far.
	report runtime.SetupReport
}

func (d *setupDialog) hold(ctx context.Context) (spec runtime.SetupSpec, err error) {
	if d.report, err = d.fleet.PreviewSetup(ctx, d.spec); err != nil {
		return spec, err
	}
	d.notef("%s", describeFound(d.report))
	for _, step := range []func(context.Context) error{d.askServer, d.askDriver, d.askModel, d.askLimit} {
		if err := step(ctx); err != nil {
			return spec, err
		}
	}
	return d.spec, nil
}

// question asks until the answer is empty, or makes a set-up that is usable. A number picks from the menu.
func (d *setupDialog) question(ctx context.Context, text string, menu []string, take func(*runtime.SetupSpec, string) error) error {
	d.notef("")
	for n, option := range menu {
		d.notef("%3d  %s", n+1, option)
	}
	for {
		answer, err := d.ask(ctx, text)
		if err != nil || answer == "" {
			return err
		}
		if n, err := strconv.Atoi(answer); err == nil && n >= 1 && n <= len(menu) {
			answer = menu[n-1]
		}
		spec, report := d.spec, runtime.SetupReport{}
		if err = take(&spec, answer); err == nil {
			report, err = d.fleet.PreviewSetup(ctx, spec)
		}
		if err == nil {
			d.spec, d.report = spec, report
			return nil
		}
		d.notef("muster: %v", err)
	}
}

func (d *setupDialog) askServer(ctx context.Context) error {
	return d.question(ctx, "A local model server, such as localhost:11434 [none]:", nil, func(spec *runtime.SetupSpec, answer string) error {
		spec.Server = answer
		return nil
	})
}

func (d *setupDialog) askDriver(ctx context.Context) error {
	var ready []string
	for _, driver := range d.report.Drivers {
		if driver.Available {
			ready = append(ready, driver.Name)
		}
	}
	if len(ready) == 0 || len(ready) == 1 && ready[0] == d.report.Driver {
		return nil
	}
	return d.question(ctx, "Driver ["+d.report.Driver+"]:", ready, func(spec *runtime.SetupSpec, answer string) error {
		spec.Driver = answer
		return nil
	})
}

func (d *setupDialog) askModel(ctx context.Context) error {
	models := d.report.Models
	if !config.DriverNamed(d.report.Driver).UsesCatalogue || len(models) == 0 {
		return nil
	}
	text := fmt.Sprintf("Model%s [%s]:", when(len(models) > menuLength, fmt.Sprintf(", or the name of another of the %d", len(models))), cmp.Or(d.report.Model, "none"))
	return d.question(ctx, text, models[:min(len(models), menuLength)], func(spec *runtime.SetupSpec, answer string) error {
		spec.Model = answer
		return nil
	})
}

func (d *setupDialog) askLimit(ctx context.Context) error {
	return d.question(ctx, "Dollars that the fleet may spend in a day, 0 for no limit [unchanged]:", nil, func(spec *runtime.SetupSpec, answer string) error {
		spec.DailyCost = new(0.0)
		return dollarsValue{value: spec.DailyCost, mayBeZero: true}.Set(answer)
	})
}

package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime"
)

func modelsCommand() command {
	return command{
		name:     "models",
		operands: []operand{{name: "MODEL", optional: true, complete: completeModels}},
		summary:  "List the usable models, and those that have failed lately",
		about: "It lists the built-in driver's models that are allowed and have their key, or those whose name holds MODEL. Prices are for a million tokens.\n\n" +
			"A model that fails goes to the back of every pool for a while. --clear gives it its place back, or all of them theirs.",
		examples: []string{"muster models", "muster models sonnet", "muster models --clear local/big"},
		setup: func(flags *flagSet) action {
			forgive := flags.Bool("clear", false, "forget the failures of MODEL, or of every model")
			asJSON := flags.json()
			return onFleet(func(_ context.Context, a *app, fleet *runtime.Fleet, operands []string) error {
				switch name := strings.Join(operands, ""); {
				case !*forgive:
					return listModels(a, fleet, name, *asJSON)
				case len(operands) > 0 && name == "":
					return usagef("MODEL is empty; to clear them all, leave it out")
				default:
					return clearSetbacks(a, fleet, name, *asJSON)
				}
			})
		},
	}
}

func listModels(a *app, fleet *runtime.Fleet, part string, asJSON bool) error {
	models, err := fleet.ModelInfos(".")
	if err != nil {
		return err
	}
	setbacks, err := fleet.Setbacks(".")
	if err != nil {
		return err
	}
	if len(models) == 0 {
		a.notef("The built-in driver has no model: no provider has its key. To find one: muster setup")
	} else if models = slices.DeleteFunc(models, func(model runtime.ModelInfo) bool {
		return !strings.Contains(strings.ToLower(model.Name), strings.ToLower(part))
	}); len(models) == 0 {
		a.notef("No usable model has %q in its name.", part)
	}
	return a.print(asJSON, models, func() string { return joinWith("\n\n", describeModels(models), describeSetbacks(setbacks)) })
}

func describeModels(models []runtime.ModelInfo) string {
	if len(models) == 0 {
		return ""
	}
	rows := [][]string{{"MODEL", "CONTEXT", "INPUT", "OUTPUT", "NOTES"}}
	for _, model := range models {
		window, input, output := "-", "-", "-"
		if model.Context > 0 {
			window = shortCount(model.Context)
		}
		if model.InputUSD != nil {
			input, output = artifacts.Dollars(*model.InputUSD), artifacts.Dollars(*model.OutputUSD)
		}
		notes := joinWith(", ", when(model.Default, "default"), when(model.Vision, "sees images"), when(model.Setback != nil, "set back"))
		rows = append(rows, []string{model.Name, window, input, output, notes})
	}
	return table(rows, 0)
}

func describeSetbacks(setbacks []runtime.Setback) string {
	if len(setbacks) == 0 {
		return ""
	}
	var rows [][]string
	for _, setback := range setbacks {
		rows = append(rows, []string{setbackName(setback), "until " + clockTime(setback.Until, time.Now()), setback.Failure + ": " + setback.Message})
	}
	return "At the back of every pool (muster models --clear undoes that):\n" + indent(table(rows, 0))
}

func setbackName(setback runtime.Setback) string {
	if config.DriverNamed(setback.Driver).UsesCatalogue {
		return setback.Model
	}
	return fmt.Sprintf("%s on %s", cmp.Or(setback.Model, "the default"), setback.Driver)
}

func clearSetbacks(a *app, fleet *runtime.Fleet, model string, asJSON bool) error {
	cleared, err := fleet.ClearSetbacks(".", model)
	if err != nil {
		return err
	} else if len(cleared) == 0 {
		a.notef("There is nothing to clear.")
	}
	return a.print(asJSON, cleared, func() string {
		var lines []string
		for _, setback := range cleared {
			lines = append(lines, setbackName(setback)+" has its place back")
		}
		return strings.Join(lines, "\n")
	})
}

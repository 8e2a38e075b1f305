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
			"A model that fails goes to the back of every pool for a while. --clear gives it its place back, or all of them theirs.\n\n" +
			"--refresh downloads current models and prices from models.dev, or from the address in MUSTER_CATALOGUE_URL. Nothing else does.",
		examples: []string{"muster models", "muster models sonnet", "muster models --clear local/big", "muster models --refresh"},
		setup: func(flags *flagSet) action {
			forgive := flags.Bool("clear", false, "forget the failures of MODEL, or of every model")
			refresh := flags.Bool("refresh", false, "download current models and prices")
			asJSON := flags.json()
			return onFleet(func(ctx context.Context, a *app, fleet *runtime.Fleet, operands []string) error {
				switch name := strings.Join(operands, ""); {
				case *refresh && (*forgive || len(operands) > 0):
					return usagef("--refresh takes neither MODEL nor --clear")
				case *refresh:
					return refreshModels(ctx, a, fleet, *asJSON)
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

func refreshModels(ctx context.Context, a *app, fleet *runtime.Fleet, asJSON bool) error {
	const shown = 20
	info, err := fleet.RefreshModels(ctx)
	if err != nil {
		return err
	}
	return a.print(asJSON, info, func() string {
		text := fmt.Sprintf("The catalogue is current, with %d models and their prices.", info.Models)
		if len(info.Added) == 0 {
			return text + " None is new."
		}
		added := info.Added
		if len(added) > shown {
			added = append(added[:shown:shown], fmt.Sprintf("and %d more", len(added)-shown))
		}
		return text + " New:\n" + indent(table(column(added), 0))
	})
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
	usable := len(models)
	models = slices.DeleteFunc(models, func(model runtime.ModelInfo) bool {
		return !strings.Contains(strings.ToLower(model.Name), strings.ToLower(part))
	})
	if usable == 0 {
		a.notef("The built-in driver has no model: no provider has its key. To find one: muster setup")
	} else if len(models) == 0 {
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

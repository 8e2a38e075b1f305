package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/localserver"
	"github.com/agent-muster/muster/runtime/internal/routing"
	"github.com/agent-muster/muster/runtime/internal/watchdog"
)

// staleCatalogueDays is the age at which a refresh is advised.
const staleCatalogueDays = 90

// findNewModels has the router's settings learn the models that a launch would find in their providers'
// own lists, so that the checks do not call them unknown. The checks report those that are not found.
func findNewModels(router routing.Router, known []agents.Definition) {
	models := router.Settings.Models
	names := append([]string{models.Default, models.Subagent, models.Compaction, models.Vision, router.Settings.Watchdog.Model}, models.Fallbacks...)
	for _, agent := range known {
		route, _ := routing.New(router.State, router.Settings, router.Env).Choose(routing.Ask{Agent: agent})
		if config.DriverNamed(route.Driver).UsesCatalogue {
			names = slices.Concat(names, []string{agent.Model}, agent.FallbackModels)
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if !routing.NamesNone(name) {
			_, _ = router.Resolve(drivers.Builtin, name, "")
		}
	}
}

func (e *examination) examineModels(ctx context.Context, paths config.Paths, router routing.Router) {
	e.section = "models"
	env, settings := router.Env, router.Settings
	if keys := settings.KeysIn(env); len(keys) > 0 {
		e.add(SeverityOK, "keys", strings.Join(keys, ", "), "")
	} else {
		e.add(SeverityAbsent, "keys", "none in the environment", "")
	}
	e.examineCatalogue(paths)
	for name, provider := range sortedEntries(settings.Providers) {
		isOllama := localserver.LooksLikeOllama(name, provider.BaseURL, nil)
		for _, warning := range localserver.OllamaWarnings(ctx, provider, env, isOllama) {
			e.add(SeverityWarning, "providers."+name, warning.Detail, warning.Remedy)
		}
	}
	named := map[string]string{
		"models.subagent": settings.Models.Subagent, "models.compaction": settings.Models.Compaction, "models.vision": settings.Models.Vision,
		"watchdog.model": settings.Watchdog.Model,
	}
	for setting, name := range sortedEntries(named) {
		if name == "" {
			continue
		}
		model, err := settings.ResolveModel(name, "", env)
		if err == nil {
			_, err = model.Key(env)
		}
		if err != nil {
			e.add(SeverityFault, setting, err.Error(), "")
		}
	}
	if _, err := watchdog.Guidance(paths, settings.Project.Root); err != nil {
		e.add(SeverityFault, "WATCHDOG.md", err.Error(), "")
	}
	for _, patterns := range [][]string{settings.Models.Allow, settings.Project.Allow} {
		if patterns != nil {
			e.add(SeverityOK, "models.allow", "excludes every model but ["+strings.Join(patterns, ", ")+"]", "")
		}
	}
	for _, setback := range router.Setbacks() {
		e.add(SeverityWarning, cmp.Or(setback.Model, setback.Driver),
			fmt.Sprintf("is at the back of every pool until %s: %s", setback.Until.Local().Format(time.DateTime), setback.Message),
			strings.TrimSpace("to try it first again: muster models --clear "+setback.Model))
	}
}

func (e *examination) examineCatalogue(paths config.Paths) {
	info, err := config.DescribeCatalogue(paths)
	if err != nil {
		e.add(SeverityWarning, "catalogue", err.Error(), "to replace it: muster models --refresh")
		return
	}
	source := "bundled"
	if info.Refreshed {
		source = "refreshed"
	}
	days := max(int(time.Since(info.Date).Hours()/24), 0)
	detail := fmt.Sprintf("%d models and their prices, %s on %s", info.Models, source, info.Date.Format(time.DateOnly))
	if days < staleCatalogueDays {
		e.add(SeverityOK, "catalogue", detail, "")
		return
	}
	e.add(SeverityAbsent, "catalogue", fmt.Sprintf("%s, which is %d days ago", detail, days), "for current ones: muster models --refresh")
}

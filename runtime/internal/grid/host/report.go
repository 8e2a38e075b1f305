package host

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/agents/drivers"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/grid/wire"
	"github.com/agent-muster/muster/runtime/internal/sandbox"
)

// lookEvery is how often a host looks for drivers and keys that it has got since.
const lookEvery = 10 * time.Second

// reporter says what this host can do. It is for one goroutine.
type reporter struct {
	Options
	started  time.Time
	lookedAt time.Time
	report   wire.Report
}

func (r *reporter) current(ctx context.Context) wire.Report {
	if time.Since(r.lookedAt) < lookEvery {
		return r.report
	}
	hasSandbox := r.report.Sandbox
	if r.lookedAt.IsZero() { // A trial takes a process, and may hang, so no later renewal waits for one.
		hasSandbox = sandbox.Try(ctx, r.Env) == nil
	}
	r.lookedAt = time.Now()
	r.report = wire.Report{
		Version: r.Version, Slots: r.Slots, Labels: r.Labels, Started: r.started, Sandbox: hasSandbox,
		Format: artifacts.SandboxFormat, Fields: LaunchFields(), Providers: r.providers(),
	}
	for _, driver := range config.KnownDrivers() {
		isUsable, _ := drivers.Installed(driver.Name, r.Env)
		if driver.UsesCatalogue {
			isUsable = len(r.report.Providers) > 0
		}
		if isUsable {
			r.report.Drivers = append(r.report.Drivers, driver.Name)
		}
	}
	return r.report
}

func (r *reporter) providers() []string {
	settings, err := config.LoadUser(r.Paths)
	if err != nil {
		r.Log.Warn("the settings cannot be read", "error", err)
		return nil
	}
	usable := map[string]bool{}
	for _, model := range settings.UsableModels(r.Env) {
		provider, _, _ := strings.Cut(model, "/")
		usable[provider] = true
	}
	for name, provider := range settings.Providers { // One that takes any model may list none.
		if len(provider.Models) == 0 && provider.BaseURL != "" && (provider.APIKeyEnv == "" || r.Env.Get(provider.APIKeyEnv) != "") {
			usable[name] = true
		}
	}
	return slices.Sorted(maps.Keys(usable))
}

// LaunchFields names the fields of a launch that this version knows.
func LaunchFields() (names []string) {
	for field := range reflect.TypeFor[artifacts.Launch]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		names = append(names, name)
	}
	return names
}

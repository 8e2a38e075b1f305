package runtime

import (
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/routing"
	"github.com/agent-muster/muster/runtime/internal/runner"
)

// catalogue lists the drivers and models that a launch may name.
type catalogue struct {
	site runner.Site
}

func (c catalogue) Models(dir string) ([]string, error) {
	settings, err := c.site.Settings(dir)
	if err != nil {
		return nil, err
	}
	return settings.UsableModels(c.site.Env), nil
}

// DriverInfo is a driver that a launch may name.
type DriverInfo struct {
	Name      string `json:"name"`
	Available bool   `json:"available"`
	// Hint says how to make it available.
	Hint string `json:"hint,omitempty"`
}

func (c catalogue) Drivers(dir string) ([]DriverInfo, error) {
	settings, err := c.site.Settings(dir)
	if err != nil {
		return nil, err
	}
	return c.driverInfos(settings), nil
}

func (c catalogue) driverInfos(settings *config.Settings) (infos []DriverInfo) {
	for _, name := range config.GeneralDrivers() {
		info := DriverInfo{Name: name, Available: true}
		if _, err := c.site.Router(settings).ChooseUsable(routing.Ask{Driver: name}); err != nil {
			info.Available, info.Hint = false, err.Error()
		}
		infos = append(infos, info)
	}
	return infos
}

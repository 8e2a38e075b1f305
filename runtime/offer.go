package runtime

import (
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/routing"
)

// Models lists the built-in driver's models that are allowed and have their key, as provider/id.
func (f *Fleet) Models(dir string) ([]string, error) {
	settings, err := f.Settings(dir)
	if err != nil {
		return nil, err
	}
	return settings.UsableModels(f.site.Env), nil
}

// DriverInfo is a driver that a launch may name.
type DriverInfo struct {
	Name      string `json:"name"`
	Available bool   `json:"available"`
	// Hint says how to make it available.
	Hint string `json:"hint,omitempty"`
}

// Drivers lists the drivers that can run any agent. It runs no program.
func (f *Fleet) Drivers(dir string) ([]DriverInfo, error) {
	settings, err := f.Settings(dir)
	if err != nil {
		return nil, err
	}
	return f.driverInfos(settings), nil
}

func (f *Fleet) driverInfos(settings *config.Settings) (infos []DriverInfo) {
	for _, name := range config.GeneralDrivers() {
		info := DriverInfo{Name: name, Available: true}
		if _, err := f.router(settings).ChooseUsable(routing.Ask{Driver: name}); err != nil {
			info.Available, info.Hint = false, err.Error()
		}
		infos = append(infos, info)
	}
	return infos
}

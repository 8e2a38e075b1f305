package config

import "time"

// Settings is config.yaml, with the defaults filled in.
type Settings struct {
	// Driver is for agents that name none. If it is empty, muster picks one.
	Driver    string              `yaml:"driver"`
	Providers map[string]Provider `yaml:"providers"`
	Models    Models              `yaml:"models"`
	Limits    Limits              `yaml:"limits"`
	UI        UI                  `yaml:"ui"`
	// PassEnv names the providers' keys that an agent's commands may see.
	PassEnv []string `yaml:"pass_env"`

	// Warnings tells of what was ignored, each with its file and line.
	Warnings []string `yaml:"-"`
}

// Provider is a server of models.
type Provider struct {
	API       API    `yaml:"api"`
	BaseURL   string `yaml:"base_url"`
	APIKeyEnv string `yaml:"api_key_env"`
}

// Models chooses among the models of the built-in driver.
type Models struct {
	Default string `yaml:"default"`
}

// Limits bounds the fleet. A duration of 0 turns its limit off.
type Limits struct {
	// Concurrency is how many runs work at once.
	Concurrency int `yaml:"concurrency"`
	// IdleTimeout is how long a model's stream may be silent before it is retried.
	IdleTimeout time.Duration `yaml:"idle_timeout"`
	// StallAfter is how long a tool may be silent before its run is marked as stalled.
	StallAfter time.Duration `yaml:"stall_after"`
	// BashTimeout cuts a bash call that names no timeout of its own.
	BashTimeout time.Duration `yaml:"bash_timeout"`
	// RetryDelay is the wait before the first retry of a model call. It doubles each time.
	RetryDelay time.Duration `yaml:"retry_delay"`
}

// UI tunes the dashboard.
type UI struct {
	FPS int `yaml:"fps"`
}

package config

import (
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/agent-muster/muster/config/internal/catalogue"
)

// Settings is config.yaml, with the defaults filled in. The tag "oneof" lists the values that a
// setting may have, and "range" its bounds. No number may be negative.
type Settings struct {
	// Driver is for agents that name none. If it is empty, muster picks one. The names that it
	// and Drivers take come from KnownDrivers, whatever their tags say.
	Driver      string               `yaml:"driver" oneof:"builtin pi claude codex"`
	Providers   map[string]Provider  `yaml:"providers"`
	Models      Models               `yaml:"models"`
	Drivers     map[string]CLI       `yaml:"drivers" keys:"pi claude codex"`
	Agents      Agents               `yaml:"agents"`
	MCPServers  map[string]MCPServer `yaml:"mcp_servers"`
	Permissions Rules                `yaml:"permissions"`
	Limits      Limits               `yaml:"limits"`
	Worktree    Worktree             `yaml:"worktree"`
	PR          PR                   `yaml:"pr"`
	Land        Land                 `yaml:"land"`
	Watchdog    Watchdog             `yaml:"watchdog"`
	Sandbox     Sandbox              `yaml:"sandbox"`
	Notify      Notify               `yaml:"notify"`
	UI          UI                   `yaml:"ui"`
	// PassEnv names the providers' keys that an agent's commands may see.
	PassEnv []string `yaml:"pass_env"`

	// Home is the user's home, for the ~ in a permission's pattern.
	Home string `yaml:"-"`
	// Project is the project that the settings were loaded for.
	Project Project `yaml:"-"`
	// Warnings tells of what was ignored, each with its file and line.
	Warnings []string `yaml:"-"`

	// known is the catalogue of the user's state folder.
	known *catalogue.Catalogue `yaml:"-"`
	// lostGuard is the first of the warnings that keeps runs from starting.
	lostGuard string `yaml:"-"`
}

// Provider is a server of models.
type Provider struct {
	API       API    `yaml:"api" oneof:"openai-chat openai-responses anthropic gemini"`
	BaseURL   string `yaml:"base_url"`
	APIKeyEnv string `yaml:"api_key_env"`
	// Models adds to the catalogue, by id. A provider that lists none and is not in it takes any id.
	Models map[string]ModelSpec `yaml:"models"`
}

// ModelSpec is what the settings say about a model. What it leaves out comes from the catalogue.
type ModelSpec struct {
	Context   int64  `yaml:"context"`
	MaxOutput int64  `yaml:"max_output"`
	Price     *Price `yaml:"price"`
	Thinking  *bool  `yaml:"thinking"`
	Vision    *bool  `yaml:"vision"`
}

// Models chooses among the models of the built-in driver. Each name is one for ResolveModel.
type Models struct {
	Default string `yaml:"default"`
	// Subagent is the tier for children. It is empty where the file says "default".
	Subagent  string            `yaml:"subagent"`
	Fallbacks []string          `yaml:"fallbacks"`
	Aliases   map[string]string `yaml:"aliases"`
	// Allow holds patterns of provider/id. Nil allows all. Ask Settings.Allows, which also heeds the project.
	Allow []string `yaml:"allow"`
	// Thinking is the level for a run that states none.
	Thinking     string       `yaml:"thinking" oneof:"off minimal low medium high xhigh max"`
	Compaction   string       `yaml:"compaction"`
	Vision       string       `yaml:"vision"`
	AutoFallback AutoFallback `yaml:"auto_fallback"`
	// ResponseAliases gives, for a provider/id, the other ids that its replies may carry.
	ResponseAliases map[string][]string `yaml:"response_aliases"`
	// Cooldown is how long a failed model with no reset time stays at the back of every pool.
	Cooldown time.Duration `yaml:"cooldown"`
}

// AutoFallback adds models from the catalogue to the end of every pool.
type AutoFallback struct {
	// Max is how many. 0 adds none.
	Max int `yaml:"max"`
	// Order is SameProviderFirst or CatalogueOrder.
	Order string `yaml:"order" oneof:"same-provider catalogue"`
}

// The values of AutoFallback.Order.
const (
	SameProviderFirst = "same-provider"
	CatalogueOrder    = "catalogue"
)

// CLI chooses among the models of an external driver, by that CLI's own names.
type CLI struct {
	Default   string   `yaml:"default"`
	Fallbacks []string `yaml:"fallbacks"`
}

// Agents changes which agents there are, and what they say.
type Agents struct {
	// Overrides has, for an agent's name, the user's changes and then the project's.
	Overrides map[string][]Override `yaml:"overrides"`
	// Enabled names the agents that can be launched. Nil enables all, and an empty list none.
	Enabled []string `yaml:"enabled"`
	// Dirs are more folders of agents, as absolute paths.
	Dirs []string `yaml:"dirs"`
}

// Override holds fields of an agent's front matter. The agents package reads them.
type Override struct {
	File        string
	FromProject bool
	// Fields is a mapping.
	Fields *yaml.Node
}

// Limits bounds the fleet. A limit of 0 is off, except for Concurrency, RetryDelay, MaxRetryWait and MaxDepth.
type Limits struct {
	// Concurrency is how many runs work at once.
	Concurrency int `yaml:"concurrency" range:"1 1024"`
	// IdleTimeout is how long a model's stream may be silent before it is retried.
	IdleTimeout time.Duration `yaml:"idle_timeout"`
	// StallAfter is how long a tool may be silent before its run is marked as stalled.
	StallAfter time.Duration `yaml:"stall_after"`
	// BashTimeout cuts a bash call that names no timeout of its own.
	BashTimeout time.Duration `yaml:"bash_timeout"`
	// RetryDelay is the wait before the first retry of a model call. It doubles each time.
	RetryDelay time.Duration `yaml:"retry_delay"`
	// MaxRetryWait is the longest Retry-After that a run waits out in its slot. Past it, the run moves on or parks.
	MaxRetryWait time.Duration `yaml:"max_retry_wait"`
	// DailyCost is what the fleet may spend in a day, in dollars.
	DailyCost float64 `yaml:"daily_cost"`
	// MaxCost, MaxTokens, MaxTurns and MaxToolCalls are the budgets of a run that states none.
	MaxCost      float64 `yaml:"max_cost"`
	MaxTokens    int64   `yaml:"max_tokens"`
	MaxTurns     int     `yaml:"max_turns"`
	MaxToolCalls int     `yaml:"max_tool_calls"`
	// WorkTime is how long a run works before it parks.
	WorkTime time.Duration `yaml:"work_time"`
	// GateTimeout cuts a gate.
	GateTimeout time.Duration `yaml:"gate_timeout"`
	// MaxDepth is how many levels of children there may be below a top-level run.
	MaxDepth int `yaml:"max_depth"`
}

// Worktree says how a run's git worktree is made.
type Worktree struct {
	// Default is where a writer works if its launch does not say: "shared" or "always" in a worktree.
	// Left empty, it is "always" in the dashboard's picker and "shared" elsewhere.
	Default string `yaml:"default" oneof:"shared always"`
	// Root is the absolute path of the folder that holds the worktrees, or empty for the default.
	Root string `yaml:"root"`
	// Copy names ignored files to bring along.
	Copy []string `yaml:"copy"`
	// Setup is a shell command to run in a new worktree.
	Setup string `yaml:"setup"`
	// Preview is a shell command that starts the project's server, and Teardown one to run before a worktree is removed.
	Preview  string `yaml:"preview"`
	Teardown string `yaml:"teardown"`
	// NoChanges is what to do about a writer that changed nothing: "off", "warn" or "fail".
	NoChanges string `yaml:"no_changes" oneof:"off warn fail"`
}

// PR says how pull requests are followed.
type PR struct {
	// Poll is the shortest time between two looks at a pull request. The time grows while nothing changes.
	Poll time.Duration `yaml:"poll"`
	// Rounds is how often one follower sends an agent back.
	Rounds int `yaml:"rounds" range:"0 20"`
}

// Watchdog is the second model that checks a run's work.
type Watchdog struct {
	// Enabled gives one to every run that can write, unless its launch says otherwise.
	Enabled bool `yaml:"enabled"`
	// Model is a model of the built-in driver. Left empty, it is the run's own, on the run's driver.
	Model string `yaml:"model"`
	// Every is how many tool calls lie between two reviews of work under way. With 0, only an answer is reviewed.
	Every int `yaml:"every"`
}

// Notify says how the user hears of a run.
type Notify struct {
	// Command is a shell command that gets each event as JSON on its standard input.
	Command string `yaml:"command"`
	// Success has the terminal announce runs that are done, too.
	Success bool `yaml:"success"`
}

// UI tunes the dashboard.
type UI struct {
	FPS   int    `yaml:"fps" range:"1 120"`
	Theme string `yaml:"theme" oneof:"auto dark light"`
	ASCII bool   `yaml:"ascii"`
	Mouse bool   `yaml:"mouse"`
	// OneLine starts the dashboard with each run on one line.
	OneLine bool `yaml:"one_line"`
	// Keys gives the keys for an action, in place of its own.
	Keys map[string][]string `yaml:"keys"`
}

// Defaults returns the settings of a user who has no config.yaml.
func Defaults() *Settings {
	return &Settings{
		Models: Models{Cooldown: 24 * time.Hour, AutoFallback: AutoFallback{Order: SameProviderFirst}},
		Limits: Limits{
			Concurrency:  16,
			IdleTimeout:  90 * time.Second,
			StallAfter:   5 * time.Minute,
			BashTimeout:  30 * time.Minute,
			RetryDelay:   time.Second,
			MaxRetryWait: time.Minute,
			WorkTime:     2 * time.Hour,
			GateTimeout:  30 * time.Minute,
			MaxDepth:     2,
		},
		Worktree: Worktree{NoChanges: "warn"},
		Sandbox:  defaultSandbox(),
		PR:       PR{Poll: time.Minute, Rounds: 3},
		UI:       UI{FPS: 30, Theme: "auto", Mouse: true},
	}
}

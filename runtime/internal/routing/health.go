package routing

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/filelock"
	"github.com/agent-muster/muster/config"
)

// nearLimitFor is how long a provider's word that its rate limit is nearly used up is believed.
const nearLimitFor = 5 * time.Minute

// nearLimit is the setback of a model that has not failed, but is about to be limited.
const nearLimit agents.Failure = "near_limit"

// Setback is why a model is at the back of every pool.
type Setback struct {
	Driver  string         `json:"driver"`
	Model   string         `json:"model"`
	Failure agents.Failure `json:"failure"`
	Message string         `json:"message"`
	Until   time.Time      `json:"until"`
	// Key is a short digest of the key that was refused. It shows when the key is new, and cannot give it back.
	Key string `json:"key,omitempty"`
}

// Health is the fleet's memory of the models that have failed.
type Health struct {
	// State is the state folder.
	State    string
	Settings *config.Settings
	Env      config.Env
}

type healthFile struct {
	Format   int       `json:"format"`
	Setbacks []Setback `json:"setbacks"`
}

func (h Health) path() string { return filepath.Join(h.State, "models.json") }

// read returns the setbacks that still hold. A file that cannot be read holds none: the worst that
// follows is a call that fails again.
func (h Health) read() []Setback {
	var file healthFile
	if data, err := os.ReadFile(h.path()); err != nil || json.Unmarshal(data, &file) != nil || file.Format != artifacts.Format {
		return nil
	}
	return slices.DeleteFunc(file.Setbacks, func(setback Setback) bool {
		return time.Now().After(setback.Until) || setback.Key != "" && setback.Key != h.keyDigest(setback.Driver, setback.Model)
	})
}

// Setbacks returns the models that have failed, and are at the back of every pool.
func (h Health) Setbacks() []Setback {
	return slices.DeleteFunc(h.read(), func(setback Setback) bool { return setback.Failure == nearLimit })
}

func (h Health) keyDigest(driver, name string) string {
	if !config.DriverNamed(driver).UsesCatalogue {
		return ""
	}
	model, _ := h.Settings.Model(name) // An unknown model has no key.
	return fmt.Sprintf("%.4x", sha256.Sum256([]byte(name+"\x00"+h.Env.Get(model.KeyEnv))))
}

// replace drops some setbacks and adds others.
func (h Health) replace(drop func(Setback) bool, add ...Setback) error {
	lock, err := filelock.Open(h.State, filelock.Exclusive)
	if err != nil {
		return fmt.Errorf("record the models' health: %w", err)
	}
	defer filelock.Release(lock)
	data, err := json.Marshal(healthFile{Format: artifacts.Format, Setbacks: append(slices.DeleteFunc(h.read(), drop), add...)})
	if err == nil {
		err = os.WriteFile(h.path()+".new", data, 0o600)
	}
	if err == nil {
		err = os.Rename(h.path()+".new", h.path())
	}
	if err != nil {
		return fmt.Errorf("record the models' health: %w", err)
	}
	return nil
}

func about(driver, model string) func(Setback) bool {
	return func(setback Setback) bool { return setback.Driver == driver && setback.Model == model }
}

// Failed sends a model to the back of every pool, until its reset or for models.cooldown.
func (h Health) Failed(driver, model string, failed *agents.ProviderError) error {
	setback := Setback{Driver: driver, Model: model, Failure: failed.Failure, Message: failed.Message, Until: time.Now().Add(h.Settings.Models.Cooldown)}
	if failed.RetryAfter > 0 {
		setback.Until = time.Now().Add(failed.RetryAfter)
	}
	if failed.Failure == agents.Unauthorized {
		setback.Key = h.keyDigest(driver, model)
	}
	return h.replace(about(driver, model), setback)
}

// Answered clears a model's setback. near notes that its rate limit is nearly used up.
func (h Health) Answered(driver, model string, near bool) error {
	if near {
		return h.replace(about(driver, model), Setback{Driver: driver, Model: model, Failure: nearLimit, Until: time.Now().Add(nearLimitFor)})
	} else if slices.ContainsFunc(h.read(), about(driver, model)) {
		return h.replace(about(driver, model))
	}
	return nil
}

// Clear forgets the setbacks of a model, or with no name those of all, and returns them.
func (h Health) Clear(model string) ([]Setback, error) {
	keep := func(setback Setback) bool { return model != "" && setback.Model != model }
	cleared := slices.DeleteFunc(h.Setbacks(), keep)
	if len(cleared) == 0 {
		return nil, nil
	}
	return cleared, h.replace(func(setback Setback) bool { return !keep(setback) })
}

// Order returns a pool with the models that have failed at its back, and why the first is not the
// pool's own first, if it is not.
func (h Health) Order(driver string, pool []artifacts.Candidate) (ordered []artifacts.Candidate, reason string) {
	if len(pool) < 2 {
		return pool, ""
	}
	setbacks := h.Setbacks()
	var back []artifacts.Candidate
	for i, candidate := range pool {
		at := slices.IndexFunc(setbacks, about(driver, candidate.Model))
		if at < 0 {
			ordered = append(ordered, candidate)
			continue
		}
		back = append(back, candidate)
		if i == 0 {
			reason = fmt.Sprintf("%s has failed lately (%s); muster models shows and clears that", Shown(driver, candidate.Model), setbacks[at].Message)
		}
	}
	if len(ordered) == 0 {
		reason = ""
	}
	return append(ordered, back...), reason
}

// nearProviders returns the built-in driver's providers that are near their rate limit, or at it.
func (h Health) nearProviders() []string {
	var providers []string
	for _, setback := range h.read() {
		if config.DriverNamed(setback.Driver).UsesCatalogue && (setback.Failure == nearLimit || setback.Failure == agents.RateLimited) {
			providers = append(providers, providerOf(setback.Model))
		}
	}
	return providers
}

func providerOf(model string) string {
	provider, _, _ := strings.Cut(model, "/")
	return provider
}

// Shown is a model's name for a person. On a CLI, the empty name is that CLI's default.
func Shown(driver, model string) string {
	if model == "" {
		return driver + "'s default model"
	}
	return model
}

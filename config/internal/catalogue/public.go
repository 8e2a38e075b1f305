package catalogue

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"
)

// PublicURL is the address of the public catalogue.
const PublicURL = "https://models.dev/api.json"

// The bounds on a refresh.
const (
	refreshTimeout = 2 * time.Minute
	maxRedirects   = 5
	maxModels      = 20_000
)

// publicNames gives, for each provider that the tables cover, its name in the public catalogue.
func publicNames() map[string]string {
	return map[string]string{
		"anthropic": "anthropic", "openai": "openai", "gemini": "google", "openrouter": "openrouter",
		"deepseek": "deepseek", "xai": "xai", "moonshot": "moonshotai", "zai": "zai", "groq": "groq",
		"cerebras": "cerebras", "fireworks": "fireworks-ai",
	}
}

// Covers reports whether the tables hold a provider's models.
func Covers(provider string) bool { return publicNames()[provider] != "" }

// Refresh downloads the public catalogue from address into the state folder. If it fails, nothing has changed.
func (c *Catalogue) Refresh(ctx context.Context, address string, proxy Proxy) error {
	if c.dir == "" {
		return errors.New("there is no state folder to keep it in")
	}
	ctx, cancel := context.WithTimeout(ctx, refreshTimeout)
	defer cancel()
	data, err := get(ctx, newClient(proxy, followSafely), address, http.Header{"Accept": {"application/json"}})
	if err != nil {
		return err
	}
	fresh, err := ParsePublic(data, time.Now().UTC())
	if err != nil {
		return err
	}
	before, _ := c.read(c.refreshedPath()) // A damaged table has nothing to keep.
	return writeWhole(c.refreshedPath(), fresh.Keeping(before).Text())
}

// followSafely does not leave HTTPS, since budgets rest on these prices.
func followSafely(next *http.Request, earlier []*http.Request) error {
	if len(earlier) > maxRedirects || earlier[0].URL.Scheme == "https" && next.URL.Scheme != "https" {
		return http.ErrUseLastResponse
	}
	return nil
}

// publicModel is a model in the api.json of models.dev.
type publicModel struct {
	id          string
	Status      string `json:"status"`
	ReleaseDate string `json:"release_date"`
	ToolCall    bool   `json:"tool_call"`
	Reasoning   bool   `json:"reasoning"`
	Options     []struct {
		Type   string   `json:"type"`
		Values []string `json:"values"`
	} `json:"reasoning_options"`
	Modalities struct{ Input, Output []string } `json:"modalities"`
	Limit      struct{ Context, Output int64 }  `json:"limit"`
	Cost       *publicCost                      `json:"cost"`
}

type publicCost struct {
	Rates
	Tiers []struct {
		Rates
		Tier struct {
			Type string `json:"type"`
			Size int64  `json:"size"`
		} `json:"tier"`
	} `json:"tiers"`
	// Over200k is the older way to state a tier.
	Over200k *Rates `json:"context_over_200k"`
}

// ParsePublic makes a table of the api.json of models.dev, with each provider's newest models first.
// It leaves out a model that is retired, cannot call tools or is described in a way that it cannot read.
func ParsePublic(data []byte, date time.Time) (Table, error) {
	var providers map[string]json.RawMessage
	if json.Unmarshal(data, &providers) != nil {
		return Table{}, errors.New("its answer is not a catalogue of models")
	}
	table, names := Table{Date: date}, publicNames()
	for _, provider := range slices.Sorted(maps.Keys(names)) {
		for _, model := range usableModels(providers[names[provider]]) {
			if entry := model.entry(provider); entry.valid() {
				table.add(provider+"/"+model.id, entry)
			}
		}
	}
	switch {
	case len(table.names) == 0:
		return Table{}, errors.New("its answer has no model of a provider that muster knows")
	case len(table.names) > maxModels:
		return Table{}, fmt.Errorf("it has more than the limit of %d models", maxModels)
	}
	return table, nil
}

func usableModels(provider json.RawMessage) []publicModel {
	var listed struct {
		Models map[string]json.RawMessage `json:"models"`
	}
	if json.Unmarshal(provider, &listed) != nil {
		return nil
	}
	var models []publicModel
	for id, text := range listed.Models {
		model := publicModel{id: id}
		if json.Unmarshal(text, &model) != nil || !validID(id) {
			continue
		}
		writes := model.Modalities.Output == nil || slices.Contains(model.Modalities.Output, "text")
		if model.ToolCall && writes && model.Status != "deprecated" {
			models = append(models, model)
		}
	}
	slices.SortFunc(models, func(a, b publicModel) int {
		return cmp.Or(cmp.Compare(b.ReleaseDate, a.ReleaseDate), cmp.Compare(a.id, b.id))
	})
	return models
}

func (m publicModel) entry(provider string) Entry {
	return Entry{
		Context: m.Limit.Context, MaxOutput: replyLimit(m.Limit.Context, m.Limit.Output),
		Thinks: m.Reasoning, Sees: slices.Contains(m.Modalities.Input, "image"),
		Levels: m.levels(provider), Prices: m.prices(),
	}
}

// replyLimit is the longest reply to ask for. Some models may fill their whole window with one, but
// providers hold what is asked for against the account's credit and its rate limit.
func replyLimit(window, stated int64) int64 {
	const least = 4096
	if window > 0 && stated > window/4*3 {
		return min(stated, max(window/8, least))
	}
	return stated
}

func (m publicModel) levels(provider string) string {
	var efforts []string
	canTurnOff := false
	for _, option := range m.Options {
		switch option.Type {
		case "effort":
			efforts = option.Values
		case "toggle":
			canTurnOff = true
		case "budget_tokens":
			// Claude thinks on a budget only when it is given one.
			canTurnOff = canTurnOff || provider == "anthropic"
		}
	}
	levels := slices.DeleteFunc(effortLevels(), func(level string) bool { return !slices.Contains(efforts, level) })
	if len(levels) > 0 && (canTurnOff || slices.Contains(efforts, "none")) {
		levels = slices.Insert(levels, 0, "off")
	}
	return strings.Join(levels, " ")
}

func effortLevels() []string { return []string{"minimal", "low", "medium", "high", "xhigh", "max"} }

func (m publicModel) prices() []Rates {
	cost := m.Cost
	if cost == nil || !isPrice(m.id, cost.Rates) {
		return nil
	}
	prices := []Rates{cost.Rates}
	for _, tier := range cost.Tiers {
		if cmp.Or(tier.Tier.Type, "context") == "context" && tier.Tier.Size > 0 {
			tier.Above = tier.Tier.Size
			prices = append(prices, tier.Rates)
		}
	}
	if len(prices) == 1 && cost.Over200k != nil {
		cost.Over200k.Above = 200_000
		prices = append(prices, *cost.Over200k)
	}
	return prices
}

// isPrice tells a free model from the zeros that lists write where they know no price.
func isPrice(id string, rates Rates) bool {
	return rates.Input != 0 || rates.Output != 0 || strings.HasSuffix(id, ":free")
}

package config

import (
	"cmp"

	"github.com/agent-muster/muster/config/internal/catalogue"
)

// Price is in dollars per million tokens.
type Price struct {
	Input      float64 `yaml:"input"`
	Output     float64 `yaml:"output"`
	CacheRead  float64 `yaml:"cache_read"`
	CacheWrite float64 `yaml:"cache_write"`
	// Tiers are the prices for long prompts, in any order. An unused one is zero. It is not a slice,
	// so that a Price can be compared.
	Tiers [4]PriceTier `yaml:"tiers"`
}

// PriceTier is the price of every token of a call whose prompt, cached tokens included, has more than
// Above tokens.
type PriceTier struct {
	Above      int64   `yaml:"above"`
	Input      float64 `yaml:"input"`
	Output     float64 `yaml:"output"`
	CacheRead  float64 `yaml:"cache_read"`
	CacheWrite float64 `yaml:"cache_write"`
}

// Cost is what one call with so many tokens costs, in dollars. input leaves out the cached ones.
func (p Price) Cost(input, output, cacheRead, cacheWrite int64) float64 {
	rates := PriceTier{Input: p.Input, Output: p.Output, CacheRead: p.CacheRead, CacheWrite: p.CacheWrite}
	for _, tier := range p.Tiers {
		if tier.Above > rates.Above && input+cacheRead+cacheWrite > tier.Above {
			rates = tier
		}
	}
	return (float64(input)*rates.Input + float64(output)*rates.Output +
		float64(cacheRead)*rates.CacheRead + float64(cacheWrite)*rates.CacheWrite) / 1e6
}

// withCachePrices fills in the cache prices that were left out. If they were free, a budget would not hold.
func (p Price) withCachePrices() *Price {
	p.CacheRead = cmp.Or(p.CacheRead, p.Input)
	p.CacheWrite = cmp.Or(p.CacheWrite, p.Input)
	for i := range p.Tiers {
		tier := &p.Tiers[i]
		if p.Input > 0 {
			rise := tier.Input / p.Input
			tier.CacheRead = cmp.Or(tier.CacheRead, p.CacheRead*rise)
			tier.CacheWrite = cmp.Or(tier.CacheWrite, p.CacheWrite*rise)
		}
		tier.CacheRead = cmp.Or(tier.CacheRead, tier.Input)
		tier.CacheWrite = cmp.Or(tier.CacheWrite, tier.Input)
	}
	return &p
}

// cataloguePrice returns nil where the price is unknown.
func cataloguePrice(prices []catalogue.Rates) *Price {
	if len(prices) == 0 {
		return nil
	}
	usual := prices[0]
	price := Price{Input: usual.Input, Output: usual.Output, CacheRead: usual.CacheRead, CacheWrite: usual.CacheWrite}
	for i, tier := range prices[1:] {
		price.Tiers[i] = PriceTier(tier)
	}
	return price.withCachePrices()
}

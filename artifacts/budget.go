package artifacts

import "cmp"

// Budget bounds what a run may use. A limit of 0 is left to the settings. For a run with children,
// MaxCost and MaxTokens bound the whole tree.
type Budget struct {
	MaxCost      float64 `json:"max_cost,omitempty"`
	MaxTokens    int64   `json:"max_tokens,omitempty"`
	MaxTurns     int     `json:"max_turns,omitempty"`
	MaxToolCalls int     `json:"max_tool_calls,omitempty"`
}

// Over returns the budget with the limits that it leaves out taken from another.
func (b Budget) Over(other Budget) Budget {
	return Budget{
		MaxCost: cmp.Or(b.MaxCost, other.MaxCost), MaxTokens: cmp.Or(b.MaxTokens, other.MaxTokens),
		MaxTurns: cmp.Or(b.MaxTurns, other.MaxTurns), MaxToolCalls: cmp.Or(b.MaxToolCalls, other.MaxToolCalls),
	}
}

// Tokens counts all the tokens that were sent and received, cached ones included.
func (u Usage) Tokens() int64 { return u.Input + u.Output + u.CacheRead + u.CacheWrite }

// Tokens counts all the tokens that were sent and received, cached ones included.
func (u CallUsage) Tokens() int64 { return u.Input + u.Output + u.CacheRead + u.CacheWrite }

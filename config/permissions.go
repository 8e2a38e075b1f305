package config

// Action is what a permission rule says about a tool call.
type Action string

// The actions, from the loosest to the strictest.
const (
	Allow Action = "allow"
	Ask   Action = "ask"
	Deny  Action = "deny"
)

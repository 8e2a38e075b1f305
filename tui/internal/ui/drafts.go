package ui

import (
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/tui/internal/drafts"
)

// Drafts holds what was typed and not sent.
type Drafts = *drafts.Store

// DraftKey names the draft of a verb for a run.
func DraftKey(verb artifacts.Verb, run string) string { return string(verb) + " " + run }

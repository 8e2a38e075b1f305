package drivers

import (
	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/claude"
	"github.com/agent-muster/muster/agents/drivers/internal/codex"
	"github.com/agent-muster/muster/agents/drivers/internal/pi"
	"github.com/agent-muster/muster/config"
)

// HandoverOf returns the hand-over of a driver whose row has HandsOver set, and nil for any other.
func HandoverOf(name string) agents.Handover {
	switch config.DriverNamed(name).Package {
	case "pi":
		return pi.Handover{}
	case "claude":
		return claude.Handover{}
	case "codex":
		return codex.Handover{}
	}
	return nil
}

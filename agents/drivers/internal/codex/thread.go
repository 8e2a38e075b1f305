package codex

import (
	"strings"

	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/config"
)

func (p *protocol) Command(env config.Env) ([]string, config.Env) { return []string{"app-server"}, env }

func (p *protocol) Greet() { p.opening.greet() }

// A handle is "THREAD@TURN", with the latest turn at the time, where a fork ends.
func (p *protocol) handle() string { return p.thread + "@" + p.turn }

// clientID names a batch by its run and its messages, which Codex keeps with it.
func (p *protocol) clientID(batch child.Batch) string {
	if len(batch.IDs) == 0 {
		return ""
	}
	return p.Spec.Launch.ID + ":" + strings.Join(batch.IDs, ",")
}

func (p *protocol) messageIDs(clientID string) []string {
	if ids, ours := strings.CutPrefix(clientID, p.Spec.Launch.ID+":"); ours {
		return strings.Split(ids, ",")
	}
	return nil
}

package doctor

import (
	"context"

	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/sandbox"
)

// examineSandbox starts a real one. What keeps that from working is a fault only if the settings turn it on.
func (d Doctor) examineSandbox(ctx context.Context, e *examination, settings *config.Settings, dir string) {
	if _, err := sandbox.PolicyOf(settings, dir, runner.PrivateFolders(d.site.Paths, settings)); err != nil {
		e.add(SeverityFault, "sandbox", err.Error(), "")
		return
	}
	switch err := sandbox.Try(ctx, d.site.Env); {
	case err == nil && settings.Sandbox.Enabled:
		e.add(SeverityOK, "sandbox", "starts, and every run gets one", "")
	case err == nil:
		e.add(SeverityOK, "sandbox", "starts; a run gets one with --sandbox", "")
	case settings.Sandbox.Enabled:
		e.add(SeverityFault, "sandbox", err.Error(), "sandbox.enabled is set, so until then only a launch with --no-sandbox works")
	default:
		e.add(SeverityAbsent, "sandbox", err.Error(), "")
	}
}

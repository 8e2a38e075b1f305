package runs

import (
	"context"
	"fmt"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/grants"
)

// AllowInProject answers an approval with "always", and saves what that covers for the run's project.
// It is no word of a reply, so that an agent which answers its children cannot do it.
func (r Replies) AllowInProject(ctx context.Context, ref string) (artifacts.Receipt, error) {
	run, request, err := r.findOpen(ref)
	if err != nil {
		return artifacts.Receipt{}, err
	}
	id := request.ID
	switch {
	case request.Kind != artifacts.Approval:
		return artifacts.Receipt{}, fmt.Errorf("request %s is no approval, so there is nothing to save; answer it in words", id)
	case request.IsForPlan():
		return artifacts.Receipt{}, fmt.Errorf("request %s is for a plan, and each plan is approved by itself; reply with allow", id)
	case run.Remote != nil:
		return artifacts.Receipt{}, fmt.Errorf("request %s comes from another machine, whose word cannot change this project's rules; reply with always", id)
	case request.Project == "":
		return artifacts.Receipt{}, fmt.Errorf("request %s does not say what it covers, so it cannot be saved; reply with always", id)
	}
	// The reply goes first: if someone else has denied the call meanwhile, nothing is saved.
	receipt, err := r.Reply(ctx, id, artifacts.Always)
	if err != nil || receipt.State == artifacts.ReceiptFailed {
		return receipt, err
	}
	if err := grants.Of(r.set.site.Paths.State, request.Project).Add(request.Covers); err != nil {
		return receipt, fmt.Errorf("the calls are allowed for this run, but could not be saved for the project: %w", err)
	}
	return receipt, nil
}

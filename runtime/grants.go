package runtime

import (
	"context"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/grants"
)

// Grant lets some calls run in a project without a request. It never lifts a rule that denies them.
type Grant = grants.Grant

// AllowInProject answers an approval with "always", and saves what that covers for every run of the project.
// Call it only on a person's word.
func (f *Fleet) AllowInProject(ctx context.Context, request string) (artifacts.Receipt, error) {
	return f.runs.Replies().AllowInProject(ctx, request)
}

// Grants returns what is saved for the project of the folder dir, oldest first. With an error, it still
// returns what it could read.
func (f *Fleet) Grants(dir string) ([]Grant, error) { return f.grantsOf(dir).List() }

// RevokeGrant takes back a grant of the project of the folder dir.
func (f *Fleet) RevokeGrant(dir, id string) error { return f.grantsOf(dir).Revoke(id) }

func (f *Fleet) grantsOf(dir string) grants.Book {
	return grants.Of(f.Paths().State, config.ProjectRoot(dir))
}

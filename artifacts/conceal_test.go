package artifacts

import (
	"testing"

	"github.com/agent-muster/muster/artifacts/plain"
)

func TestAPlacedLaunchKeepsAModelThatIsNamedLikeAKey(t *testing.T) {
	var store Store
	store.Conceal(func() plain.Secrets { return plain.Secrets{"local-server"} })
	placed := Placed{Launch: Launch{Task: "Use the key local-server", Model: "local-server/big", Cwd: "/srv/local-server"}}
	got := store.concealed(Event{Placed: &placed}).Placed.Launch
	if got.Task != "Use the key [masked]" || got.Model != placed.Launch.Model || got.Cwd != placed.Launch.Cwd {
		t.Errorf("got %+v", got)
	}
}

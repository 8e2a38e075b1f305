package agents

import (
	"context"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

// Handover passes the conversations of an agent CLI between muster and a person. It is for muster's own use.
type Handover interface {
	// Screen returns the program that opens a run's conversation in the CLI's own screen, and the place
	// where that conversation ends now. The conversation must be the run's own, and not a fork's source.
	Screen(spec Spec) (Program, Bookmark, error)
	// Retell returns the events for what a conversation holds after a bookmark. If there are any, the last is
	// the handle of its end.
	Retell(spec Spec, since Bookmark) ([]artifacts.Event, error)
	// Copy copies the conversation at the spec's handle for the run, and returns the copy's handle.
	Copy(ctx context.Context, spec Spec) (handle string, err error)
	// TakesRole reports whether a conversation that a person began can be given a run's prompt and
	// contact_supervisor. If not, the role is sent as a message.
	TakesRole() bool
	// List returns the conversations that a person started, in the folders that keep accepts. keep is called
	// from several goroutines. A file that cannot be read gives a warning.
	List(env config.Env, keep func(folder string) bool) (found []SavedConversation, warnings []string)
}

// Bookmark is a place in the file in which a CLI keeps a conversation.
type Bookmark struct {
	File string `json:"file"`
	// Lines counts the lines before it.
	Lines int `json:"lines"`
}

// SavedConversation is a conversation that a person started in a CLI. Its JSON is what "muster adopt --json" lists.
type SavedConversation struct {
	// Session is the CLI's id for it.
	Session string    `json:"session"`
	Driver  string    `json:"driver"`
	Cwd     string    `json:"cwd"`
	Title   string    `json:"title"`
	Updated time.Time `json:"updated"`
	// Live is set if it is known to be open in the CLI now.
	Live bool   `json:"live"`
	File string `json:"-"`
}

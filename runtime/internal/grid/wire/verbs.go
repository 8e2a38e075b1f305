package wire

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/budget"
	"github.com/agent-muster/muster/runtime/internal/gridfile"
)

// Verb is a kind of question, with the types of the question and of its answer. Each can be put twice.
type Verb[Question, Answer any] string

// The questions. The handler of each, in package hub, says what it does.
const (
	Join     Verb[Joining, Welcome]          = "join"
	Renew    Verb[Renewal, Renewed]          = "renew"
	Machines Verb[None, []gridfile.Machine]  = "machines"
	Invite   Verb[Invitee, string]           = "invite"
	Drain    Verb[string, None]              = "drain"
	Remove   Verb[string, None]              = "remove"
	Ledgers  Verb[string, map[string]int64]  = "ledgers"
	Fates    Verb[[]string, map[string]Fate] = "fates"
	Append   Verb[Piece, Appended]           = "append"
	Read     Verb[Reading, Stretch]          = "read"
	Roster   Verb[Cursor, Page]              = "roster"
	Follow   Verb[map[string]int64, []Row]   = "follow"
	Offer    Verb[Launching, []Pack]         = "offer"
	Launch   Verb[Launching, None]           = "launch"
	Choose   Verb[Launching, bool]           = "choose"
	Command  Verb[Order, string]             = "command"
	Orders   Verb[string, Grants]            = "orders"
	Describe Verb[string, Group]             = "describe"
	Took     Verb[Taken, None]               = "took"
	Borrow   Verb[string, Claim]             = "borrow"
	Release  Verb[Releasing, string]         = "release"
	TakeHome Verb[Homecoming, None]          = "takehome"
)

// None is a question or an answer that says nothing.
type None struct{}

// Joining trades an invitation for a name.
type Joining struct {
	Secret string `json:"secret"`
	// Name counts if the invitation has none. Key is the new member's public one, or any text of its own on an external cluster.
	Name string `json:"name"`
	Key  string `json:"key"`
	Desk bool   `json:"desk"`
}

// Welcome is a new member's name.
type Welcome struct {
	Name string `json:"name"`
}

// Invitee is whom an invitation is for.
type Invitee struct {
	Name string `json:"name"`
	Desk bool   `json:"desk"`
}

// Report is what a member says of itself.
type Report struct {
	Version string   `json:"version"`
	Slots   int      `json:"slots,omitempty"`
	Labels  []string `json:"labels,omitempty"`
	// Drivers and Providers are those that it can use.
	Drivers   []string `json:"drivers,omitempty"`
	Providers []string `json:"providers,omitempty"`
	Sandbox   bool     `json:"sandbox,omitempty"`
	// Format is the newest of a run that it knows, and Fields are those of a launch.
	Format int      `json:"format,omitempty"`
	Fields []string `json:"fields,omitempty"`
	// Started is when it began to serve.
	Started time.Time `json:"started,omitzero"`
}

// Renewal keeps a member online, and a host's lease alive.
type Renewal struct {
	// Term grows each time that the host's lease has lapsed, by which it says that it has ended the runs under the old one.
	Term   int64  `json:"term"`
	Report Report `json:"report"`
}

// Renewed is a lease, which counts from when the renewal was sent.
type Renewed struct {
	Lease     time.Duration    `json:"lease_ns"`
	Allowance budget.Allowance `json:"allowance"`
}

// The owner of the ledgers, and the names of a run's files that are no blobs.
const (
	Spend   = "spend"
	Events  = "events"
	Journal = "journal"
)

// File names an append-only file at the hub. Its Owner is a run's id, a repository's key, or Spend.
type File struct {
	Owner string `json:"owner"`
	Name  string `json:"name"`
}

// Claim is the right to append to the logs of a group, which is a run that was placed and the children that stay with it.
type Claim struct {
	Head  string `json:"head"`
	Epoch int64  `json:"epoch"`
}

// Piece is bytes for a file. A repeat changes nothing, and a gap is answered with the offset to send from.
type Piece struct {
	File   File   `json:"file"`
	Claim  Claim  `json:"claim,omitzero"`
	Offset int64  `json:"offset"`
	Data   []byte `json:"data"`
	// Whole ends a shipment. Readers and later owners get a file only up to such a piece.
	Whole bool `json:"whole,omitempty"`
	// Parent goes with the log of a child, so that the hub learns of it.
	Parent string `json:"parent,omitempty"`
	// Row and Checkpoint go with the last piece of a log's shipment, and are as of its end.
	Row        json.RawMessage `json:"row,omitempty"`
	Checkpoint Checkpoint      `json:"checkpoint,omitzero"`
	// DropsLast says that no checkpoint builds on the one that this replaces.
	DropsLast bool `json:"drops_last,omitempty"`
}

// Appended says where a file ends now.
type Appended struct {
	Next int64 `json:"next"`
	// IsWatched is set if somebody follows the log.
	IsWatched bool `json:"is_watched,omitempty"`
}

// Pack is a blob of git objects that leads to a commit. That of a history belongs to a repository, and any other to a run.
type Pack struct {
	Commit  string `json:"commit"`
	Blob    string `json:"blob"`
	History bool   `json:"history,omitempty"`
}

// IsValid reports whether the pack's names have their forms.
func (p Pack) IsValid() bool { return commitPattern.MatchString(p.Commit) && IsBlob(p.Blob) }

// Checkpoint is the work of a run. With Stale, its host could not store a later one.
type Checkpoint struct {
	Pack
	Stale bool `json:"stale,omitempty"`
}

// Reading asks for a file from an offset on. For is a group of a host's, by which it may read a repository's blobs.
type Reading struct {
	File   File   `json:"file"`
	Offset int64  `json:"offset"`
	For    string `json:"for,omitempty"`
}

// Stretch is a part of a file. It may be empty before the End, while the hub looks for the place.
type Stretch struct {
	Data       []byte     `json:"data"`
	End        int64      `json:"end"`
	Checkpoint Checkpoint `json:"checkpoint,omitzero"`
	// Whereabouts are those of the run that the file belongs to, and are no older than Data.
	Whereabouts Whereabouts `json:"whereabouts,omitzero"`
}

// Cursor is how far a member has read the roster. Below, which a host must give, keeps it to the groups below one of its own.
type Cursor struct {
	Boot    string `json:"boot"`
	Version int64  `json:"version"`
	Below   string `json:"below,omitempty"`
}

// Page is the rows that have changed. With another Boot than was asked for, it begins the whole roster anew.
type Page struct {
	Cursor Cursor   `json:"cursor"`
	Rows   []Row    `json:"rows"`
	Gone   []string `json:"gone,omitempty"`
	More   bool     `json:"more,omitempty"`
}

// Whereabouts are the hub's word on where a run is, as of a Version of its row.
type Whereabouts struct {
	Version   int64            `json:"version"`
	Ancestors []string         `json:"ancestors,omitempty"`
	Machine   string           `json:"machine,omitempty"`
	Remote    artifacts.Remote `json:"remote,omitzero"`
}

// Row is a run as the hub has it. Only Run is its owner's word.
type Row struct {
	ID string `json:"id"`
	Whereabouts
	// Loan is set if the asker has borrowed the run.
	Loan Claim           `json:"loan,omitzero"`
	Run  json.RawMessage `json:"run"`
}

// Wish is what a run needs of its host.
type Wish struct {
	On      string   `json:"on"`
	Driver  string   `json:"driver,omitempty"`
	Model   string   `json:"model,omitempty"`
	Sandbox bool     `json:"sandbox,omitempty"`
	Format  int      `json:"format"`
	Fields  []string `json:"fields"`
}

// Targets returns the name or the labels in On. With "any" there are none.
func (w Wish) Targets() []string {
	if w.On == gridfile.Any {
		return nil
	}
	return strings.Split(w.On, ",")
}

// Baggage is what a run and all below it start from, besides their own checkpoints.
type Baggage struct {
	Repo    string `json:"repo"`
	History Pack   `json:"history"`
	// Parcel is the name of the repository's blob that holds a gridfile.Parcel.
	Parcel string `json:"parcel"`
}

// Launching is a new group. Its sender has it on loan, under the epoch 1, until it has shipped its log.
type Launching struct {
	ID        string   `json:"id"`
	Ancestors []string `json:"ancestors,omitempty"`
	Wish      Wish     `json:"wish"`
	Baggage   Baggage  `json:"baggage"`
	// Under is the claim of the host that has its parent. It then gets that group's baggage.
	Under Claim `json:"under,omitzero"`
}

// Order is a command on its way. A long one, or one with pictures, is in a blob of its run, as an Envelope.
type Order struct {
	Run     string            `json:"run"`
	Command artifacts.Command `json:"command"`
	Blob    string            `json:"blob,omitempty"`
	// Number is the hub's, and gives the order of the commands.
	Number uint64 `json:"number,omitempty"`
}

// Envelope is a command with its pictures, in the order of their paths.
type Envelope struct {
	Command  artifacts.Command `json:"command"`
	Pictures [][]byte          `json:"pictures,omitempty"`
}

// Grants is all that a host is to work on. It is the answer to the Version that the host had before.
type Grants struct {
	Version string  `json:"version"`
	Grants  []Grant `json:"grants"`
}

// Grant is a group that is at work or has commands waiting.
type Grant struct {
	Claim
	// Term is that of the lease which it may work under. With Named, it needs none.
	Term  int64 `json:"term"`
	Named bool  `json:"named,omitempty"`
	// Tries counts the runners that it has lost in a row.
	Tries int `json:"tries,omitempty"`
	// Orders has the first command of each run that has any.
	Orders []Order `json:"orders,omitempty"`
}

// Group is what a host must fetch to take a group over.
type Group struct {
	Baggage Baggage `json:"baggage"`
	// Runs has each after its parent.
	Runs []string `json:"runs"`
}

// Taken says that the receipt of a command is in the hub's log.
type Taken struct {
	Claim  Claim  `json:"claim"`
	Run    string `json:"run"`
	Number uint64 `json:"number"`
}

// Releasing gives a group back. Tries counts the runners that it has lost in a row.
type Releasing struct {
	Claim
	Tries int `json:"tries,omitempty"`
}

// Homecoming has a run at rest join the group of its parent, or with no such claim leave the grid for the desk that has borrowed it.
type Homecoming struct {
	Run  string `json:"run"`
	Into Claim  `json:"into,omitzero"`
}

// Fate is what has become of a group that a host once had.
type Fate string

// The fates that let a host tidy up.
const (
	Closed Fate = "closed" // none of its work is left unapplied
	Pruned Fate = "pruned"
)

// CanMove reports whether a run on a driver keeps all its conversation in its log.
func CanMove(driver string) bool { return driver == "builtin" || driver == artifacts.DriverWorkflow }

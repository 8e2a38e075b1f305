package artifacts

import (
	"encoding/json"
	"path/filepath"
	"time"
)

// Workspace is what a launch decided about the place of a run's work, and its proof.
type Workspace struct {
	// Place is set for a run that gets a worktree of its own.
	Place *Place `json:"place,omitempty"`
	// Host is the id of the run whose worktree this one goes on in.
	Host string `json:"host,omitempty"`
	// Auto lets the run take a worktree as it starts, if another writer is at work in its checkout by then.
	Auto bool `json:"auto,omitempty"`
	// IgnoredOf has the runs whose ignored files the new worktree starts with.
	IgnoredOf []string `json:"ignored_of,omitempty"`
	// Gates are shell commands that must pass before the run is done.
	Gates []string `json:"gates,omitempty"`
	// GateOptions is nil, or has an entry for each of Gates.
	GateOptions []GateOptions `json:"gate_options,omitempty"`
}

// GateOptions say how one gate is run.
type GateOptions struct {
	// Timeout, unless it is zero, takes the place of limits.gate_timeout.
	Timeout time.Duration `json:"timeout_ns,omitempty"`
	// PrintsJSON has the gate pass only if its stdout is JSON, which must match Schema if there is one.
	PrintsJSON bool            `json:"prints_json,omitempty"`
	Schema     json.RawMessage `json:"schema,omitempty"`
}

// Worktree is the git worktree that a run works in.
type Worktree struct {
	Path   string `json:"path"`
	Branch string `json:"branch"`
	Base   string `json:"base"`
}

// Place is all that is needed to make a worktree, to read it, and to make it again.
type Place struct {
	// Checkout is the top of the working tree that the run was launched in, and Sub the way from there to its folder.
	Checkout string `json:"checkout"`
	Sub      string `json:"sub,omitempty"`
	// GitDir is the directory that the repository's worktrees have in common.
	GitDir string `json:"git_dir"`
	// Root is the folder for the project's worktrees. Name is this one's there, and its branch's.
	Root string `json:"root"`
	Name string `json:"name,omitempty"`
	// LaunchedOn is the branch that the checkout was on at the launch, if it was on one.
	LaunchedOn string `json:"launched_on,omitempty"`
	// Start is the commit that the run started from. Base is the one that its changes are measured
	// from: Start, or a snapshot on top of it.
	Start string `json:"start"`
	Base  string `json:"base"`
	// Head is the commit that the worktree's branch began at, which holds nothing that the user had not
	// committed. If it is empty, the branch began at Base.
	Head string `json:"head,omitempty"`
	// Tree is the work as it was last seen, as a git tree.
	Tree string `json:"tree"`
	// Filled is set while the folder holds the work. Otherwise Tree does.
	Filled bool `json:"filled,omitempty"`
	// Sandboxed is set once the work may hold files from a sandboxed run. git then reads them only in a sandbox.
	Sandboxed bool `json:"sandboxed,omitempty"`
	// Prepared is set once worktree.copy and worktree.setup have been carried out.
	Prepared bool `json:"prepared,omitempty"`
	// Ready is when they were, in nanoseconds by the clock of the files. An ignored file that is newer is the agent's.
	Ready int64 `json:"ready,omitempty,string"`
	// Resolving is set once conflict markers were put in Tree for the agent to resolve.
	Resolving bool `json:"resolving,omitempty"`
	// Tip is the agent's last commit, while work that has come from another machine is not in its folder yet.
	Tip string `json:"tip,omitempty"`
	// Remote is set if the folder is on another machine, so that none is made here. A host clears it as it takes the run.
	Remote bool `json:"remote,omitempty"`
}

// WorkState says what has become of the work in a run's worktree. It is empty for a run that has none of its own.
type WorkState string

// The states of work.
const (
	WorkOpen      WorkState = "open"      // it is in the worktree
	WorkMerged    WorkState = "merged"    // it is in the worktree, and has reached the checkout by other means
	WorkApplied   WorkState = "applied"   // it was applied, and the worktree removed
	WorkDiscarded WorkState = "discarded" // the worktree was removed, and only the patch is left
)

// InWorktree reports whether work in this state still has its worktree.
func (s WorkState) InWorktree() bool { return s == WorkOpen || s == WorkMerged }

// Work is what muster saw of a run's work itself. A Work that is part of a Run never changes.
type Work struct {
	State WorkState `json:"state,omitempty"`
	// Files, Added and Removed count the changed files and lines. Without a worktree, they count what
	// the edit and write tools did.
	Files   int `json:"files"`
	Added   int `json:"added"`
	Removed int `json:"removed"`
	// Edited has the first few files that a run without a worktree edited.
	Edited []string `json:"edited,omitempty"`
	// Ignored names the files that the agent wrote and git ignores, which the counts leave out. A folder with
	// many is named in their place, with a slash. IgnoredApplied is set once they were applied too.
	Ignored        []string `json:"ignored,omitempty"`
	IgnoredApplied bool     `json:"ignored_applied,omitempty"`
	// Missing has the first few files whose changes were applied, and later found to be taken out again.
	// If that is all of the work, it is open again, though it has no folder.
	Missing []string `json:"missing,omitempty"`
	// Settled is set if the counts were taken after the run's processes had ended.
	Settled bool `json:"settled,omitempty"`
	// Unchanged flags a writing agent that finished and had changed nothing.
	Unchanged bool `json:"unchanged,omitempty"`
	// Gate is the outcome of the latest round of gates.
	Gate *Gate `json:"gate,omitempty"`
	// StaleGate has that outcome in place of Gate, while the files are not those that it tested.
	StaleGate *Gate `json:"stale_gate,omitempty"`
	// Patch is the path of the latest patch that was saved with the run.
	Patch string `json:"patch,omitempty"`
	// Kept is the folder with the files of a removed worktree that no patch holds.
	Kept string `json:"kept,omitempty"`
	// Commit is the commit that the work was applied as, and Branch the branch that was made for it.
	Commit string `json:"commit,omitempty"`
	Branch string `json:"branch,omitempty"`
	// Landed is set if applied work was landed. Branch is then the one that it landed on.
	Landed LandedBy `json:"landed,omitempty"`
	// Host is the run whose worktree this one works in, and Guest the latest run that came to work in this one's.
	Host  string `json:"host,omitempty"`
	Guest string `json:"guest,omitempty"`
	// Shares is set once a writer has begun to work in the checkout itself.
	Shares bool  `json:"shares,omitempty"`
	Place  Place `json:"place,omitzero"`
}

// LandedBy is the way in which work has landed.
type LandedBy string

// The ways to land.
const (
	LandedByQueue       LandedBy = "queue"
	LandedByPullRequest LandedBy = "pull_request"
)

// Outcome says in a word what has become of the work: its state, or "landed".
func (w Work) Outcome() string {
	if w.State == WorkApplied && w.Landed != "" {
		return "landed"
	}
	return string(w.State)
}

// Gate is the outcome of a round of gates.
type Gate struct {
	Passed bool `json:"passed"`
	// Command is the start of the gate that failed, or of the last one if all passed.
	Command string `json:"command"`
	// Outcome is in a word or two, such as "exit 1".
	Outcome string `json:"outcome"`
	// Failures counts the rounds that have failed in a row.
	Failures int `json:"failures,omitempty"`
	// Unmoved says what the gate took from the checkout and not from the worktree, if anything.
	Unmoved string `json:"unmoved,omitempty"`
	// Verdict is the JSON from the gate of the round that prints some.
	Verdict string `json:"verdict,omitempty"`
	// Tree is the work in the worktree as the round left it.
	Tree string `json:"tree,omitempty"`
}

// WorkChange is an event about a run's work. It replaces what was known before.
type WorkChange struct {
	Work     Work      `json:"work"`
	Worktree *Worktree `json:"worktree,omitempty"`
}

func (s *Status) applyWork(change WorkChange) {
	if gate := change.Work.Gate; gate != nil {
		short := *gate
		short.Command = firstLine(gate.Command)
		change.Work.Gate = &short
	}
	// The run's folder goes with a repository that was moved.
	if was, now := s.Run.SeenWork().Place, change.Work.Place; was.Checkout != "" && now.Checkout != "" && was.Checkout != now.Checkout {
		s.Launch.Cwd = filepath.Join(now.Checkout, now.Sub)
		s.Run.Cwd = s.Launch.Cwd
	}
	s.Run.Work, s.Run.Worktree = &change.Work, change.Worktree
}

// SeenWork returns a copy of the run's Work, which is zero if nothing was seen yet.
func (r Run) SeenWork() Work {
	if r.Work == nil {
		return Work{}
	}
	return *r.Work
}

// HasUnappliedWork reports whether the run holds changes that exist nowhere else. A worktree that
// has not been read since its agent was last in it counts as holding some.
func (r Run) HasUnappliedWork() bool {
	work := r.SeenWork()
	return work.State == WorkOpen && (work.Files > 0 || len(work.Ignored) > 0 || !work.Settled)
}

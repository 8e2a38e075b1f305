// Package artifacts reads and writes run directories.
//
// A run is a directory, and its event log is the truth: the status file and the fleet's index are
// caches of it. Whoever holds a run's lock owns the run, and only the owner appends. Everyone else
// reads the log, or leaves a command in the inbox.
//
// # For muster's own use
//
// Other programs read runs here, and change them through runtime.Fleet. The names below are exported for
// the runtime. They stay, but a program that uses them can break the rules above.
//
//   - The write side: [Owner], [Sent], [Letter], [Command], [ErrOwned], [NewCommandID], [Status.Loss],
//     and the methods Create, NewID, Own, Adopt, Send, Inbox, RecordSpend and Sweep of [Store]
//   - The runner's bookkeeping: [Place], [Answered], [OncePrefix], [LiftPrefix], and the fields of
//     [Status] other than Run and Launch
//   - Helpers: [IsDiskFull], [WriteError], [RemoveAll], [Dollars], [Advice.Errorf] and [Advice.RunError]
package artifacts

// Format is the version of the files that this package writes. Only a sandboxed run has another.
const Format = 1

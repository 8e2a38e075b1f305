// Package artifacts reads and writes run directories.
//
// A run is a directory, and its event log is the truth: the status file and the fleet's index are
// caches of it. Whoever holds a run's lock owns the run, and only the owner appends. Everyone else
// reads the log, or leaves a command in the inbox.
package artifacts

// Format is the version of the files that this package writes, and the newest that it reads.
const Format = 1

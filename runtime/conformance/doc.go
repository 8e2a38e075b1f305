// Package conformance holds the tests that every driver must pass: one table of verbs and faults, run
// through the Fleet against a scripted model.
//
// "make test" runs them on the built-in driver, and "make test-agents" also on the real agent CLIs.
// TestThroughAGrid runs the same rows from a desk, on a host.
package conformance

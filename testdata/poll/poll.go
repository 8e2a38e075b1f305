// Package poll lets a test wait for a condition, and say that it takes long. It is under testdata so that every
// layer's tests can import it, and none of its names is promised.
package poll

import (
	"context"
	"testing"
	"time"
)

// Patience bounds a wait. It is no measure of speed.
const Patience = 90 * time.Second

// Holds asks condition until it is true, and reports false if ctx or Patience ends first.
func Holds(ctx context.Context, condition func() bool) bool {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	for pause := 2 * time.Millisecond; !condition(); pause = min(pause+time.Millisecond, 20*time.Millisecond) {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return false
		}
	}
	return true
}

// Until is Holds, and fails the test if the wait is in vain. It also works in a test's clean-up.
func Until(tb testing.TB, what string, condition func() bool) {
	tb.Helper()
	if !Holds(context.Background(), condition) {
		tb.Fatalf("waited in vain: %s", what)
	}
}

// TakesLong skips a test under -short, which plain "make test" passes. CI runs it.
func TakesLong(tb testing.TB) {
	tb.Helper()
	if testing.Short() {
		tb.Skip("it takes long; make test ALL=1 runs it")
	}
}

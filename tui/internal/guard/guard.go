// Package guard keeps Bubble Tea from asking the terminal for its background while the program
// starts, which stalls every command for five seconds on a terminal that does not answer.
//
// Go initialises packages in the order of their paths once their imports are ready. This one must
// therefore import lipgloss and nothing else.
package guard

import "github.com/charmbracelet/lipgloss"

func init() { lipgloss.SetHasDarkBackground(true) } //nolint:gochecknoinits // It must run before Bubble Tea's own init.

package cli

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/agent-muster/muster/runtime"
)

func commentCommand() command {
	return command{
		name: "comment",
		operands: []operand{
			{name: "ID", complete: completeRuns(hasChanges)},
			{name: "FILE[:LINE]", complete: completeFiles},
			{name: "TEXT", repeated: true},
		},
		summary: "Send a run review comments on its changes",
		about: "FILE is as muster diff names it, and LINE is its new number. More pairs of a place and a TEXT may follow. " +
			"They go as one message, each with its file, line and code, and a run at rest is resumed with it.",
		examples: []string{`muster comment cache lib/price.go:42 "This leaks the lock" README.md "Mention the cache"`},
		setup: func(flags *flagSet) action {
			asJSON := flags.json()
			return onFleet(func(ctx context.Context, a *app, fleet *runtime.Fleet, operands []string) error {
				if len(operands)%2 == 0 {
					return usagef("each FILE[:LINE] needs one TEXT; put each whole TEXT in quotes")
				}
				diff, err := fleet.Diff(ctx, operands[0])
				if err != nil {
					return err
				}
				var comments []runtime.Comment
				for pair := range slices.Chunk(operands[1:], 2) {
					text, err := a.text(ctx, pair, 1)
					if err != nil {
						return err
					}
					file, line := splitFileLine(pair[0])
					comment, err := diff.CommentAt(file, line, text)
					if err != nil {
						return err
					}
					comments = append(comments, comment)
				}
				run, err := fleet.Review(ctx, operands[0], comments)
				if err != nil {
					return err
				}
				return a.print(*asJSON, run, func() string { return outcome(run) + ", with " + count(len(comments), "comment") })
			})
		},
	}
}

// splitFileLine reads FILE[:LINE]. A colon with no number after it is part of the name.
func splitFileLine(place string) (file string, line int) {
	colon := strings.LastIndexByte(place, ':')
	if line, err := strconv.Atoi(place[colon+1:]); colon > 0 && err == nil && line > 0 {
		return place[:colon], line
	}
	return place, 0
}

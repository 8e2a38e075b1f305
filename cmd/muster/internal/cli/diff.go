package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/plain"
	"github.com/agent-muster/muster/runtime"
)

func diffCommand() command {
	return command{
		name:     "diff",
		operands: []operand{{name: "ID", complete: completeRuns(hasChanges)}},
		summary:  "Show a run's changes",
		about: "It reads the worktree as it is now, even while the run is at work. For a run without one it shows what the edit and write tools did.\n\n" +
			"In a file or a pipe, a worktree's changes are the exact patch, binary files included, which git apply takes. " +
			"With --since-review or --context they lack the content of binary files.",
		examples: []string{"muster diff cache", "muster diff cache --stat", "muster diff cache --since-review", "muster diff cache > cache.patch"},
		setup: func(flags *flagSet) action {
			stat := flags.Bool("stat", false, "list only the files, with their counts")
			var spec runtime.DiffSpec
			flags.BoolVar(&spec.SinceReview, "since-review", false, "show only what changed since comments were last sent")
			flags.Var((*decimalValue)(&spec.Context), "context", "show `N` lines around each change, in place of 3")
			asJSON := flags.json()
			return onFleet(func(ctx context.Context, a *app, fleet *runtime.Fleet, operands []string) error {
				if flags.Changed("context") && spec.Context < 1 {
					return usagef("--context takes 1 or more lines")
				}
				piped := !*stat && !*asJSON && !isTerminal(a.process.Stdout)
				if piped && spec == (runtime.DiffSpec{}) {
					return printPatch(ctx, a, fleet, operands[0])
				}
				diff, err := fleet.Changes(ctx, operands[0], spec)
				switch {
				case err != nil:
					return err
				case *asJSON:
					return a.printJSON(diff)
				case len(diff.Files) == 0 && spec.SinceReview:
					a.notef("Nothing has changed since the review.")
				case len(diff.Files) == 0:
					explainNoChanges(a, fleet, operands[0])
				case *stat:
					a.printf("%s", describeStat(diff.Diff))
				case piped:
					_, err = io.WriteString(a.out, diff.Text)
				default:
					a.printDiff(diff.Text)
					noteIgnored(a, diff.Diff, "Git ignores")
				}
				return err
			})
		},
	}
}

func explainNoChanges(a *app, fleet *runtime.Fleet, ref string) {
	switch run, err := fleet.Get(ref); {
	case err == nil && run.Driver == artifacts.DriverWorkflow:
		a.notef("A workflow changes nothing itself. To see which of its children did: muster status %s", a.refOf(run))
	case err == nil && run.SeenWork().State == "":
		a.notef("The run has no worktree and has edited no file. What its commands changed shows in git diff.")
	default:
		a.notef("The run has no changes.")
	}
}

func hasChanges(run artifacts.Run) bool {
	return run.Worktree != nil || run.SeenWork().Files+len(run.SeenWork().Ignored) > 0
}

func printPatch(ctx context.Context, a *app, fleet *runtime.Fleet, ref string) error {
	patch, err := fleet.Patch(ctx, ref)
	if err != nil {
		return err
	}
	diff, _ := fleet.Diff(ctx, ref) // The patch stands without the note.
	if !noteIgnored(a, diff, "The patch leaves out what git ignores:") && len(patch) == 0 {
		explainNoChanges(a, fleet, ref)
	}
	_, err = a.out.Write(patch)
	return err
}

// noteIgnored names the ignored files in a diff after some words, and reports whether there are any.
func noteIgnored(a *app, diff runtime.Diff, words string) bool {
	var names []string
	for _, file := range diff.Files {
		if file.Ignored {
			names = append(names, file.Path)
		}
	}
	if len(names) > 0 {
		a.notef("%s %s. To take that too: muster apply --ignored", words, strings.Join(names, ", "))
	}
	return len(names) > 0
}

// printDiff is for a terminal. It spells out controls, since a change must not hide from its reviewer.
func (a *app) printDiff(text string) {
	styles := map[byte]string{'+': "32", '-': "31", '@': "36", 'd': "1"}
	coloured := a.process.Env.Get("NO_COLOR") == "" && a.process.Env.Get("TERM") != "dumb"
	var shown strings.Builder
	for line := range strings.Lines(plain.Reveal(strings.ReplaceAll(text, "\r\n", "\n"))) {
		if style := styles[line[0]]; coloured && style != "" {
			line = "\x1b[" + style + "m" + strings.TrimSuffix(line, "\n") + "\x1b[m\n"
		}
		shown.WriteString(line)
	}
	fmt.Fprint(a.out, shown.String())
}

func describeStat(diff runtime.Diff) string {
	var rows [][]string
	for _, file := range diff.Files {
		rows = append(rows, []string{file.Path, when(!file.Binary, lineCounts(file.Added, file.Removed)), file.Summary})
	}
	return table(rows, 0) + "\n" + count(len(diff.Files), "file") + ", " + lineCounts(diff.Added, diff.Removed)
}

func lineCounts(added, removed int) string { return fmt.Sprintf("+%d −%d", added, removed) }

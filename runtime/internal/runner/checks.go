package runner

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/workflow/schema"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// check judges the answer or the work of an agent that says it has finished, and may rewrite the answer.
// It returns nil to pass it on, errSentBack once it has queued a message for the agent, or the run's error.
type check func(ctx context.Context, answer *string) error

// errSentBack means that the agent takes another turn.
var errSentBack = errors.New("the agent is sent back")

// sentBackUnless returns err, or errSentBack if there is none.
func sentBackUnless(err error) error {
	if err != nil {
		return err
	}
	return errSentBack
}

// runChecks stops at the first check that an answer does not pass.
func runChecks(ctx context.Context, checks []check, answer *string) error {
	for _, check := range checks {
		if err := check(ctx, answer); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

func checkNotEmpty(_ context.Context, answer *string) error {
	if strings.TrimSpace(*answer) == "" {
		return &artifacts.Error{Code: artifacts.CodeNoAnswer, Message: "the agent finished with an empty answer; resume the run to ask for one"}
	}
	return nil
}

// schemaRounds is how often an answer that fails its schema goes back to the agent.
const schemaRounds = 2

// schemaCheck holds an answer to the launch's schema, and replaces it with the JSON that it holds.
type schemaCheck struct {
	log *liveLog
}

func (c schemaCheck) check(ctx context.Context, answer *string) error {
	launch := c.log.status().Launch
	if len(launch.Schema) == 0 {
		return nil
	}
	output, err := schema.Judge(ctx, launch.Schema, *answer)
	if err == nil {
		*answer = output
		return nil
	}
	mismatch, isMismatch := errors.AsType[schema.MismatchError](err)
	if !isMismatch {
		return &artifacts.Error{Code: artifacts.CodeSchema, Message: err.Error()}
	}
	rounds, err := countSchemaRounds(c.log.history())
	if err != nil {
		return err
	}
	if rounds >= schemaRounds || slices.Contains(launch.Unsupported, string(artifacts.Steer)) {
		return &artifacts.Error{Code: artifacts.CodeSchema, Message: fmt.Sprintf(
			"the answer does not match its schema: %.500v; muster log %s shows it", mismatch, launch.ID)}
	}
	text := fmt.Sprintf("Your answer does not match its schema: %.2000v\n\nAnswer again. %s", mismatch, schema.Instruction(launch.Schema))
	return sentBackUnless(c.log.record(schemaRound(text)))
}

// schemaRound returns the event that sends an answer back with this text.
func schemaRound(text string) artifacts.Event {
	event := say(text)
	event.Receipt.Message.SchemaRound = true
	return event
}

// countSchemaRounds counts in the log, so that a park or a crash gives no new rounds. A resume after a failure does.
func countSchemaRounds(history iter.Seq2[artifacts.Event, error]) (rounds int, err error) {
	for event, err := range history {
		switch {
		case err != nil:
			return 0, err
		case event.State != nil && event.State.To.Ended():
			rounds = 0
		case event.Receipt != nil && queuesSchemaRound(*event.Receipt):
			rounds++
		}
	}
	return rounds, nil
}

func queuesSchemaRound(receipt artifacts.Receipt) bool {
	return receipt.State == artifacts.ReceiptQueued && receipt.Message != nil && receipt.Message.SchemaRound
}

// workChanger records a change to what is known of a run's work, with any other events.
type workChanger func(change func(*artifacts.Work), events ...artifacts.Event) error

// changesCheck applies worktree.no_changes to a writer that has changed nothing. It is two steps, since
// it must look before the gates run, and speak only once they have passed.
type changesCheck struct {
	launch         artifacts.Launch
	rule           string
	changedNothing func(context.Context) bool
	changeWork     workChanger

	unchanged bool
}

func (c *changesCheck) look(ctx context.Context, _ *string) error {
	c.unchanged = c.rule != "off" && IsWriter(c.launch) && c.changedNothing(ctx)
	return nil
}

func (c *changesCheck) check(context.Context, *string) error {
	if !c.unchanged {
		return nil
	}
	mark := func(work *artifacts.Work) { work.Unchanged = true }
	if err := c.changeWork(mark, notice(artifacts.NoticeWarning, "the agent finished without changing a file")); err != nil {
		return err
	}
	if c.rule != "fail" {
		return nil
	}
	sendBack := artifacts.Advice{Verb: artifacts.Resume, Run: c.launch.ID, NeedsText: true}
	return sendBack.RunError(artifacts.CodeNoChanges, "the agent finished without changing a file (worktree.no_changes)", "to send it back")
}

// saveAnswer writes the answer to the file that the agent names, inside the run's folder. The answer
// is in the log either way, so a file that cannot be written is only a warning.
func saveAnswer(log *liveLog, answer string) error {
	status := log.status()
	name := status.Launch.Agent.Output
	if name == "" {
		return nil
	}
	if err := writeInside(Folder(status), name, strings.TrimRight(answer, "\n")+"\n"); err != nil {
		return log.record(notice(artifacts.NoticeWarning, "could not save the answer: %v", err))
	}
	return log.record(notice(artifacts.NoticeInfo, "saved the answer to %s", name))
}

// writeInside writes a file and makes its folders. No link can lead it out of folder.
func writeInside(folder, name, text string) error {
	// A sandboxed agent can make a link of any folder below the top of its worktree, the one that it works in too.
	if top := worktree.ConfinedTop(folder); top != "" && filepath.IsLocal(name) {
		below, _ := filepath.Rel(top, folder) // Both are absolute.
		folder, name = top, filepath.Join(below, name)
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	// Opening a FIFO would otherwise wait for ever.
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|syscall.O_NONBLOCK, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

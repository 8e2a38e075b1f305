package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/workflow/schema"
)

// checkAnswer judges the answer of an agent that says it has finished, and returns the run's output.
// It reports true if it has queued a message that sends the agent back.
func (r *run) checkAnswer(ctx context.Context, answer string) (output string, again bool, err error) {
	if strings.TrimSpace(answer) == "" && !r.isWorkflow {
		return "", false, &artifacts.Error{Code: artifacts.CodeNoAnswer, Message: "the agent finished with an empty answer; resume the run to ask for one"}
	}
	if launch := r.journal.status().Launch; len(launch.Schema) > 0 {
		return r.holdToSchema(ctx, launch, answer)
	}
	return answer, false, nil
}

// schemaRounds is how often an answer that fails its schema goes back to the agent.
const schemaRounds = 2

const schemaComplaint = "Your answer does not match its schema: "

func (r *run) holdToSchema(ctx context.Context, launch artifacts.Launch, answer string) (output string, again bool, err error) {
	output, err = schema.Judge(ctx, launch.Schema, answer)
	mismatch, mismatches := errors.AsType[schema.MismatchError](err)
	if err == nil {
		return output, false, nil
	} else if !mismatches {
		return "", false, &artifacts.Error{Code: artifacts.CodeSchema, Message: err.Error()}
	}
	rounds, err := r.schemaRoundsUsed()
	if err != nil {
		return "", false, err
	}
	if rounds >= schemaRounds || slices.Contains(launch.Unsupported, string(artifacts.Steer)) {
		return "", false, &artifacts.Error{Code: artifacts.CodeSchema, Message: fmt.Sprintf(
			"the answer does not match its schema: %.500v; muster log %s shows it", mismatch, r.id)}
	}
	return "", true, r.journal.record(say(fmt.Sprintf("%s%.2000v\n\nAnswer again. %s", schemaComplaint, mismatch, schema.Instruction(launch.Schema))))
}

// schemaRoundsUsed counts in the log, so that a park or a crash gives no new rounds, while a resume after a failure does.
func (r *run) schemaRoundsUsed() (rounds int, err error) {
	for event, err := range r.History() {
		switch receipt := event.Receipt; {
		case err != nil:
			return 0, err
		case event.State != nil && event.State.To.Ended():
			rounds = 0
		case receipt == nil || receipt.Message == nil || receipt.State != artifacts.ReceiptQueued:
		case receipt.Message.Origin == artifacts.FromMuster && strings.HasPrefix(receipt.Message.Text, schemaComplaint):
			rounds++
		}
	}
	return rounds, nil
}

// saveAnswer writes the answer to the file that the agent names, inside the run's folder. The answer
// is in the log either way, so a file that cannot be written is only a warning.
func (r *run) saveAnswer(answer string) error {
	status := r.journal.status()
	name := status.Launch.Agent.Output
	if name == "" {
		return nil
	}
	root, err := os.OpenRoot(Folder(status))
	if err == nil {
		defer root.Close()
		if err = root.MkdirAll(filepath.Dir(name), 0o755); err == nil {
			err = root.WriteFile(name, []byte(strings.TrimRight(answer, "\n")+"\n"), 0o644)
		}
	}
	if err != nil {
		return r.journal.record(notice(artifacts.NoticeWarning, "could not save the answer: %v", err))
	}
	return r.journal.record(notice(artifacts.NoticeInfo, "saved the answer to %s", name))
}

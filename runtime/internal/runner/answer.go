package runner

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/agent-muster/muster/artifacts"
)

// checkAnswer judges the answer of an agent that says it has finished, and returns the run's output.
// It reports true if it has queued a message that sends the agent back.
func (r *run) checkAnswer(answer string) (output string, again bool, err error) {
	if strings.TrimSpace(answer) == "" && !r.isWorkflow {
		return "", false, &artifacts.Error{Code: artifacts.CodeNoAnswer, Message: "the agent finished with an empty answer; resume the run to ask for one"}
	}
	return answer, false, nil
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

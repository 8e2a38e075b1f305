package outside

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	tea "github.com/charmbracelet/bubbletea"
)

// EditAt opens a file, whose path is absolute, in the user's editor at a line.
func (t *Terminal) EditAt(path string, line int) tea.Cmd {
	editor := t.editor()
	return t.handOver(func(run func(*exec.Cmd) error) error {
		if _, err := os.Stat(path); err != nil {
			return fmt.Errorf("cannot open the file: %w", err)
		}
		// The user's setting may hold flags, so a shell reads it. The path is only ever an argument.
		args := append([]string{"-c", editor + ` "$@"`, "sh"}, argumentsFor(editor, path, line)...)
		if err := run(exec.Command("/bin/sh", args...)); err != nil {
			return fmt.Errorf("%s failed (%w); set EDITOR to choose another program", editor, err)
		}
		return nil
	})
}

// argumentsFor names a line as the editor wants it. Most take it as vi does.
func argumentsFor(editor, path string, line int) []string {
	number := strconv.Itoa(line)
	for word := range strings.FieldsSeq(editor) {
		switch filepath.Base(strings.Trim(word, `"'`)) {
		case "code", "code-insiders", "codium", "cursor", "windsurf":
			return []string{"--goto", path + ":" + number}
		case "subl", "zed", "hx", "helix":
			return []string{path + ":" + number}
		case "idea", "goland", "pycharm", "webstorm", "kate", "mate", "xed":
			return []string{"--line", number, path}
		}
	}
	return []string{"+" + number, path}
}

package schedule

import (
	"errors"
	"strings"
)

// maxLine is the longest line that every cron takes.
const maxLine = 990

// Crontab is how cron is to call muster.
type Crontab struct {
	Program string
	// Env holds NAME=VALUE for what cron's environment lacks. None of it is secret.
	Env []string
	// EnvFile is read by the shell if it exists. Log takes the output of the latest call.
	EnvFile, Log string
}

// Line is the line that calls run-due each minute.
func (c Crontab) Line() (string, error) {
	steps := []string{"set -a"}
	for _, entry := range c.Env {
		name, value, _ := strings.Cut(entry, "=")
		steps = append(steps, name+"="+quote(value))
	}
	steps = append(steps, "f="+quote(c.EnvFile), `[ -f "$f" ] && . "$f"`, quote(c.Program)+" schedule run-due >"+quote(c.Log)+" 2>&1")
	line := "* * * * * " + strings.Join(steps, "; ")
	switch {
	case strings.ContainsAny(line, "\r\n"):
		return "", errors.New("a path in it holds a line break")
	case len(line) > maxLine:
		return "", errors.New("its paths make it longer than cron allows")
	}
	return line, nil
}

// quote makes text one word for the shell, after cron has read it. cron ends the command at a bare %,
// and some crons join two backslashes, so each stands apart from its neighbours.
func quote(text string) string {
	special := func(r rune) bool {
		return !strings.ContainsRune("/._-:+", r) && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	}
	if text != "" && !strings.ContainsFunc(text, special) {
		return text
	}
	return "'" + strings.NewReplacer("'", `'"'"'`, "%", `'\%'`, `\`, `\''`).Replace(text) + "'"
}

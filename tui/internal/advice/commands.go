package advice

import (
	"regexp"
	"strings"
	"sync"

	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/limits"
)

// commands finds the command lines, in a message that is not advice as data, that a key stands for.
var commands = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\bmuster (apply --undo|apply --resolve|apply|discard|diff|resume|stop|park|requests)\b( [\w-]+)?( --)?`)
})

func commandAction(command string) keys.Action {
	return map[string]keys.Action{
		"apply --undo": keys.TakeBack, "apply --resolve": keys.Resolve, "apply": keys.Apply, "discard": keys.Discard,
		"diff": keys.Diff, "resume": keys.Resume, "stop": keys.Stop, "park": keys.Park, "requests": keys.Inbox,
	}[command]
}

// InKeys puts a key in the place of each command in a message that acts on the run with this id, or on
// no run in particular. It changes only what is shown.
func InKeys(bindings *keys.Map, id, message string) string {
	if !strings.Contains(message, "muster ") && !strings.Contains(message, "--") {
		return message
	}
	message = commands().ReplaceAllStringFunc(message, func(found string) string {
		parts := commands().FindStringSubmatch(found)
		key, next := bindings.Key(commandAction(parts[1])), strings.TrimSpace(parts[2])
		switch {
		case key == "", parts[3] != "":
			return found
		case next == id && id != "":
			return "the key " + key
		case parts[1] == "requests" && !strings.HasPrefix(next, "--"):
			return "the key " + key + parts[2]
		default:
			return found
		}
	})
	if key := bindings.Key(keys.Move); key != "" {
		message = strings.ReplaceAll(message, "with --model", "with the key "+key)
	}
	return message
}

// flags finds the flags in a message.
var flags = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\B--(permissions all\b|[a-z-]+)`) })

// InOptions puts the picker's options in the place of the flags of "muster run" in a message about a launch.
func InOptions(bindings *keys.Map, message string) string {
	options := map[string]string{
		"--no-worktree": "Worktree: no", "--worktree": "Worktree", "--permissions all": "Permissions: all", "--permissions": "Permissions",
		"--driver": "Driver", "--model": "Model", "--name": "Name", "--base": "Base", "--gate": "Gate", "--timeout": "Timeout",
		"--image": "Images", "--schema": "Schema", "--team": "Team", "--args": "Args",
	}
	for _, limit := range limits.All() {
		options["--max-"+limit.Name()] = limit.Label()
	}
	if key := bindings.Key(keys.Apply); key != "" {
		message = strings.ReplaceAll(message, "muster apply ", "the key "+key+" ")
	}
	return flags().ReplaceAllStringFunc(message, func(flag string) string {
		if option, known := options[flag]; known {
			return "the option " + option
		}
		return flag
	})
}

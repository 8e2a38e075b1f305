package permission

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// sideDoors lists the arguments with which a program runs another, or writes or deletes a file, though its
// name does not say so. A short option also counts inside a cluster, as -i does in -ni.
func sideDoors(program string) []string {
	switch program {
	case "find":
		return []string{"-delete", "-fprint", "-fprint0", "-fprintf", "-fls"}
	case "fd", "fdfind":
		return []string{"-x", "-X", "--exec", "--exec-batch"}
	case "rg":
		return []string{"--pre", "--hostname-bin"}
	case "sed", "gsed":
		return []string{"-i", "-I", "--in-place", "-f", "--file"}
	case "awk", "gawk", "mawk":
		return []string{"-i", "--include", "-f", "--file"}
	case "yq":
		return []string{"-i", "--inplace"}
	case "sort":
		return []string{"-o", "--output", "--compress-program"}
	case "tree", "shuf", "iconv", "base64", "time":
		return []string{"-o", "--output"}
	case "tar":
		return []string{"-I", "--use-compress-program", "--to-command", "--checkpoint-action"}
	case "rsync":
		return []string{"-e", "--rsh", "--rsync-path"}
	case "curl":
		return []string{"-o", "-O", "--output", "--remote-name", "-K", "--config"}
	case "go":
		return []string{"-exec", "--exec", "-toolexec", "--toolexec", "-vettool", "--vettool"}
	case "git":
		return []string{"--output", "--exec", "--exec-path", "--upload-pack", "--receive-pack", "--open-files-in-pager", "--extcmd", "--config-env"}
	}
	return nil
}

// gitDoors are the side doors that only one of git's subcommands has.
func gitDoors(subcommand string) []string {
	switch subcommand {
	case "rebase", "difftool":
		return []string{"-x"}
	case "grep":
		return []string{"-O"}
	case "clone":
		return []string{"-u", "-c", "--config"}
	case "bisect":
		return []string{"run"}
	case "submodule":
		return []string{"foreach"}
	}
	return nil
}

// scriptDoor returns what finds, in the script of sed or awk, a step that runs a command or writes a file.
func scriptDoor(program string) *regexp.Regexp {
	switch program {
	case "sed", "gsed":
		return regexp.MustCompile(`(^|[;{}\n\d$/|#,!])\s*[gpiImM\d]*([wW]\s+\S|[wW][/.~]|e[gpiImM]*(\s|;|$))`)
	case "awk", "gawk", "mawk":
		return regexp.MustCompile(`system\s*\(|\|\s*getline|\|&|\bprintf?\b[^;}]*[>|]`)
	}
	return nil
}

// hiddenEffects returns the words with which a command does more than its program is known for. Leave for
// the program does not cover them.
func (c command) hiddenEffects() []string {
	if len(c.words) == 0 {
		return nil
	}
	program, args := path.Base(c.words[0]), c.words[1:]
	doors, script := sideDoors(program), scriptDoor(program)
	var found []string
	if program == "git" && len(args) > 0 {
		at := gitSubcommand(args)
		doors = append(doors, gitDoors(args[at])...)
		if slices.Contains(args[:at], "-c") {
			found = append(found, "-c")
		}
	}
	for _, arg := range args {
		at := slices.IndexFunc(doors, func(door string) bool { return isOption(arg, door) })
		switch {
		case at >= 0:
			found = append(found, doors[at])
		// Any argument of find can be an action.
		case script != nil && script.MatchString(arg), program == "find" && strings.HasPrefix(arg, unknown):
			found = append(found, arg)
		}
	}
	return found
}

// gitSubcommand returns the index of the first argument that is neither an option nor its value, or of the last.
func gitSubcommand(args []string) int {
	for i := 0; i < len(args); i++ {
		switch {
		case slices.Contains([]string{"-C", "-c", "--git-dir", "--work-tree", "--namespace"}, args[i]):
			i++
		case !strings.HasPrefix(args[i], "-"):
			return i
		}
	}
	return len(args) - 1
}

func isOption(arg, option string) bool {
	name, _, _ := strings.Cut(arg, "=")
	if name == option {
		return true
	}
	cluster, isOption := strings.CutPrefix(arg, "-")
	if len(option) != 2 || !isOption {
		return false
	}
	// What follows the letters is a value, as in -i.bak.
	letters := cluster[:len(cluster)-len(strings.TrimLeft(cluster, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"))]
	return strings.Contains(letters, option[1:])
}

// wrapped returns the commands that c may have a wrapper run, such as the rm of xargs rm or find -exec rm.
func (c command) wrapped() []command {
	var inner []command
	for _, start := range c.starts() {
		words := c.words[start:]
		if start == 0 || words[0] == "{}" || isNumber(words[0]) {
			continue
		}
		if end := slices.IndexFunc(words, func(word string) bool { return word == ";" || word == "+" }); end > 0 {
			words = words[:end]
		}
		inner = append(inner, command{words: words})
	}
	return inner
}

// isNumber also takes one with a unit, such as 5s.
func isNumber(word string) bool {
	return strings.ContainsAny(word[:1], "0123456789") && strings.Trim(word, "0123456789.smhd") == ""
}

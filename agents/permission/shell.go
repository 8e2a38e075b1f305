package permission

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// unknown stands in a command for text that only running the shell would tell.
const unknown = "\x00"

// Past these limits a line counts as one that cannot be parsed.
const (
	maxLine     = 128 << 10
	maxBrackets = 4096
	maxScripts  = 8
)

// command is one simple command of a line, with its quotes removed. A write to a file through a
// redirection is the command "> FILE".
type command struct {
	// assigns are the variables that are set for it, as NAME=value.
	assigns []string
	words   []string
}

func (c command) text() string { return strings.Join(slices.Concat(c.assigns, c.words), " ") }

func unknownCommand() []command { return []command{{words: []string{unknown}}} }

// split returns every command that a line may run, in lists, pipes, substitutions, functions and the
// scripts given to a shell.
func split(line string) []command { return splitScript(line, 0) }

func splitScript(script string, depth int) []command {
	// The parser recurses at each bracket.
	brackets := strings.Count(script, "(") + strings.Count(script, "{")
	if depth > maxScripts || len(script) > maxLine || brackets > maxBrackets || strings.Contains(script, unknown) {
		return unknownCommand()
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return unknownCommand()
	}
	var commands []command
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CallExpr:
			c := command{assigns: assignments(node.Assigns)}
			for i, word := range node.Args {
				c.words = append(c.words, literal(word, i < 2))
			}
			commands = append(append(commands, c), c.scripts(depth)...)
		case *syntax.DeclClause:
			commands = append(commands, command{words: append([]string{node.Variant.Value}, assignments(node.Args)...)})
		case *syntax.Redirect:
			if file, ok := writtenBy(node); ok {
				commands = append(commands, writeTo(file))
			}
		}
		return true
	})
	return commands
}

// writeTo counts a path with an unknown part as wholly unknown, since that part may hold "..".
func writeTo(file string) command {
	if strings.Contains(file, unknown) {
		return command{words: []string{">", unknown}}
	}
	return command{words: []string{">", path.Clean(file)}}
}

func assignments(assigns []*syntax.Assign) []string {
	var texts []string
	for _, assign := range assigns {
		text := ""
		if assign.Name != nil {
			text = assign.Name.Value
		}
		if !assign.Naked {
			text += "="
		}
		if assign.Value != nil {
			text += literal(assign.Value, false)
		}
		texts = append(texts, text)
	}
	return texts
}

func writtenBy(redirect *syntax.Redirect) (file string, ok bool) {
	file = literal(redirect.Word, false)
	switch redirect.Op {
	case syntax.RdrOut, syntax.AppOut, syntax.RdrAll, syntax.AppAll, syntax.ClbOut, syntax.RdrInOut:
		return file, !slices.Contains([]string{"/dev/null", "/dev/stdout", "/dev/stderr"}, file)
	case syntax.DplOut:
		return file, strings.Trim(file, "0123456789-") != ""
	default:
		return "", false
	}
}

// literal returns a word as its program would get it. A glob could spell any program or subcommand,
// so it is unknown where the word names one.
func literal(word *syntax.Word, names bool) string {
	var text strings.Builder
	for _, part := range word.Parts {
		switch part := part.(type) {
		case *syntax.Lit:
			value := part.Value
			if i := expansionAt(value, names); i >= 0 {
				value = value[:i] + unknown + value[i:]
			}
			text.WriteString(unescape(value, ""))
		case *syntax.SglQuoted:
			if part.Dollar && strings.Contains(part.Value, `\`) {
				text.WriteString(unknown)
			} else {
				text.WriteString(part.Value)
			}
		case *syntax.DblQuoted:
			for _, inner := range part.Parts {
				if lit, ok := inner.(*syntax.Lit); ok {
					text.WriteString(unescape(lit.Value, "$`\"\\"))
				} else {
					text.WriteString(unknown)
				}
			}
		default:
			text.WriteString(unknown)
		}
	}
	return text.String()
}

// expansionAt returns where the shell starts to expand braces in unquoted text, or globs too, or -1.
func expansionAt(text string, globs bool) int {
	special := ""
	if globs && text != "[" {
		special = "*?["
	}
	// Braces that close with no comma or range between them, as in stash@{0}, stay as they are.
	if strings.Contains(text, ",") || strings.Contains(text, "..") || !strings.Contains(text, "}") {
		special += "{"
	}
	return strings.IndexAny(text, special)
}

// unescape removes the backslash before each of the special characters, or before any if none is given.
func unescape(s, special string) string {
	var text strings.Builder
	for i := 0; i < len(s); i++ {
		if s[i] == '\\' && i+1 < len(s) && (special == "" || strings.IndexByte(special, s[i+1]) >= 0) {
			i++
		}
		text.WriteByte(s[i])
	}
	return text.String()
}

// isWrapper reports whether a program runs another that its arguments name.
func isWrapper(program string) bool {
	return slices.Contains([]string{
		"env", "sudo", "doas", "command", "builtin", "exec", "nohup", "setsid", "nice", "ionice", "time",
		"timeout", "stdbuf", "xargs", "find", "watch", "flock", "busybox", "caffeinate", "parallel",
	}, path.Base(program))
}

func isShell(program string) bool {
	return slices.Contains([]string{"sh", "bash", "zsh", "dash", "ksh", "ash", "fish"}, path.Base(program))
}

// starts lists the words at which a program may be named. A wrapper's own options are not known, so
// a number, or a word after an option, may be either the program or a value that comes before it.
func (c command) starts() []int {
	if len(c.words) == 0 {
		return nil
	}
	starts := []int{0}
	// command -v only looks a name up.
	if !isWrapper(c.words[0]) || c.words[0] == "command" && len(c.words) > 1 && strings.EqualFold(c.words[1], "-v") {
		return starts
	}
	wrapper := path.Base(c.words[0])
	seeking := wrapper != "find"
	for i := 1; i < min(len(c.words), maxWords); i++ {
		switch word := c.words[i]; {
		case slices.Contains([]string{"-exec", "-execdir", "-ok", "-okdir"}, word):
			seeking = true
		case !seeking || word == "" || word[0] == '-' || isAssignment(word):
		default:
			starts = append(starts, i)
			isValue := wrapper != "find" && mayTakeValue(c.words[i-1]) || word[0] >= '0' && word[0] <= '9'
			seeking = isValue || wrapper == "flock" // Its first argument is a file.
			if isWrapper(word) {
				wrapper = path.Base(word)
				seeking = isValue || wrapper != "find"
			}
		}
	}
	return starts
}

// mayTakeValue reports whether a word is an option with no value attached, as -n1 and --null=x have.
func mayTakeValue(word string) bool {
	return strings.HasPrefix(word, "-") && !strings.ContainsAny(word, "={0123456789")
}

func isAssignment(word string) bool {
	name, _, ok := strings.Cut(word, "=")
	return ok && syntax.ValidName(name)
}

// scripts returns the commands that c hands to a shell.
func (c command) scripts(depth int) []command {
	var commands []command
	for _, i := range c.starts() {
		// Each script after the first counts as one level more, which bounds the work on a line.
		if found := c.scriptAt(i, depth+1); found != nil {
			commands = append(commands, found...)
			depth++
		}
	}
	return commands
}

func (c command) scriptAt(i, depth int) []command {
	program, args := c.words[i], c.words[i+1:]
	switch {
	case program == "eval":
		return splitScript(strings.Join(args, " "), depth)
	case program == "trap" && len(args) > 1 && args[0] == "--":
		return splitScript(args[1], depth)
	case program == "trap" && len(args) > 1:
		return splitScript(args[0], depth)
	case isShell(program):
		return shellScript(args, depth)
	case i > 0 && slices.Contains([]string{"watch", "flock", "parallel", "env"}, path.Base(c.words[0])) && strings.ContainsAny(program, " \n;|&"):
		return splitScript(program, depth)
	}
	return nil
}

// shellScript reads the arguments of a shell. A script in a file is a program like any other, but
// one that comes on standard input could be anything.
func shellScript(args []string, depth int) []command {
	inline := false
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "--version" || arg == "--help":
			return nil
		case strings.HasPrefix(arg, "--"):
		case strings.HasPrefix(arg, "-") || strings.HasPrefix(arg, "+"):
			if strings.Contains(arg, "s") {
				return unknownCommand()
			}
			inline = inline || strings.Contains(arg, "c")
			if strings.ContainsAny(arg, "oO") {
				i++
			}
		case inline:
			return splitScript(arg, depth)
		case strings.HasPrefix(arg, unknown) || strings.HasPrefix(arg, "/dev/"):
			return unknownCommand()
		default:
			return nil
		}
	}
	return unknownCommand()
}

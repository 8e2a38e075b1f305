package cli

import (
	"errors"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/pflag"

	"github.com/agent-muster/muster/config/suggest"
)

// flagSet is a command's flags, with what completes their values. In a flag's usage, a word in
// backquotes names its value.
type flagSet struct {
	*pflag.FlagSet
	help       bool
	completers map[string]completer
}

func newFlagSet() *flagSet {
	f := &flagSet{FlagSet: pflag.NewFlagSet("muster", pflag.ContinueOnError), completers: map[string]completer{}}
	f.SortFlags = false
	f.SetOutput(io.Discard)
	f.BoolVarP(&f.help, "help", "h", false, "show the help")
	return f
}

// json declares --json.
func (f *flagSet) json() *bool { return f.Bool("json", false, "print JSON") }

// text declares a flag with a free value.
func (f *flagSet) text(value *string, name, usage string, complete completer) {
	f.StringVar(value, name, "", usage)
	f.completers[name] = complete
}

// word declares a flag whose value cannot be empty, since an unset shell variable would silently turn it off.
func (f *flagSet) word(value *string, name, usage string, complete completer) {
	f.Func(name, usage, func(word string) error {
		*value = word
		if word == "" {
			return errors.New("its value is empty")
		}
		return nil
	})
	f.completers[name] = complete
}

// choice declares a flag that takes one of a few words. What value holds is its default.
func (f *flagSet) choice(value *string, name, usage string, choices ...string) {
	f.Var(&choiceValue{value, choices}, name, usage)
	f.completers[name] = oneOf(choices...)
}

// duration declares a flag that takes a length of time. What value holds is its default.
func (f *flagSet) duration(value *time.Duration, name, usage string) {
	f.Var((*durationValue)(value), name, usage)
}

// parse sets the flags that are among words, and returns the operands.
func (f *flagSet) parse(words []string) ([]string, error) {
	split := f.split(words)
	err := f.Parse(split.flags)
	var unknown *pflag.NotExistError
	var invalid *pflag.InvalidValueError
	switch {
	case err == nil:
		return split.operands, nil
	case errors.As(err, &unknown):
		return nil, f.unknownFlag(unknown)
	case errors.As(err, &invalid) && errors.Is(err, strconv.ErrSyntax):
		return nil, usagef("--%s: %q is not a value that it takes", invalid.GetFlag().Name, invalid.GetValue())
	case errors.As(err, &invalid):
		return nil, usagef("--%s: %v", invalid.GetFlag().Name, invalid.Unwrap())
	case split.wantsValue != nil:
		return nil, usagef("--%s needs a value", split.wantsValue.Name)
	default:
		return nil, usageError(err.Error())
	}
}

func (f *flagSet) unknownFlag(err *pflag.NotExistError) error {
	var names []string
	f.VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	dashes, name := "--", err.GetSpecifiedName()
	if shorts := err.GetSpecifiedShortnames(); shorts != "" {
		dashes, name = "-", shorts
	}
	if nearest := suggest.Nearest(name, names); nearest != "" {
		return usagef("unknown flag %s%s; did you mean --%s?", dashes, name, nearest)
	}
	return usagef("unknown flag %s%s", dashes, name)
}

// splitWords is a command's words, sorted by what they are.
type splitWords struct {
	flags, operands []string
	// wantsValue is the last flag, if its value is still to come.
	wantsValue *pflag.Flag
}

// split sorts words as pflag would, but for one thing: a task such as "- fix this" or a reply
// such as -1 stays text, since no flag has a space in its name or begins with a digit.
func (f *flagSet) split(words []string) splitWords {
	var s splitWords
	for i, word := range words {
		name, _, hasValue := strings.Cut(word, "=")
		switch {
		case s.wantsValue != nil:
			s.flags, s.wantsValue = append(s.flags, word), nil
		case word == "--":
			s.operands = append(s.operands, words[i+1:]...)
			return s
		case word == "-", !strings.HasPrefix(word, "-"), strings.ContainsFunc(name, unicode.IsSpace), unicode.IsDigit(rune(word[1])):
			s.operands = append(s.operands, word)
		default:
			s.flags = append(s.flags, word)
			if flag := f.named(name); flag != nil && flag.NoOptDefVal == "" && !hasValue {
				s.wantsValue = flag
			}
		}
	}
	return s
}

// named returns the flag that a word such as --mode or -f stands for, or nil.
func (f *flagSet) named(word string) *pflag.Flag {
	if name, ok := strings.CutPrefix(word, "--"); ok {
		return f.Lookup(name)
	}
	if len(word) == 2 && word[0] == '-' {
		return f.ShorthandLookup(word[1:])
	}
	return nil
}

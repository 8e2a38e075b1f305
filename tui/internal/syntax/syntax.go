// Package syntax finds the comments, strings, numbers and keywords in a line of code.
//
// It does not use chroma, whose lexers are all loaded as a process starts, and so by every runner. A diff
// also needs what those lack: to start at any line, from one byte of state, and so read only the lines in view.
package syntax

import (
	"path"
	"slices"
	"strings"
)

// Kind is the part that some text plays in the code.
type Kind uint8

// The kinds. Plain is all that has no other.
const (
	Plain Kind = iota
	Comment
	String
	Constant
	Keyword
	Function
)

// State is what earlier lines have left open, such as a comment. Its zero value is nothing.
type State uint8

// region is a comment or a string.
type region struct {
	// An empty close is the end of the line.
	open, close string
	kind        Kind
	// long lets it go on over lines, and raw takes the meaning from a backslash.
	long, raw bool
	// apart says that it opens only where no word ends, so that neither the ' of "it's" nor the # of "$#" does.
	apart bool
	// char says that it holds one character, so that a lifetime or a prime opens none.
	char bool
}

// Language is the rules of one language. A nil Language finds nothing.
type Language struct {
	// names are its extensions, its files' names and the labels of its code fences, between spaces.
	names string
	// regions are tried in order.
	regions  []region
	keywords string
	anyCase  bool
	// keys marks a word that a colon or an equals sign follows, as in a file of settings.
	keys bool
	// tags marks a word that follows < or </.
	tags bool
}

// For returns the language of a file or of a code fence's label, or nil.
func For(name string) *Language {
	base := strings.ToLower(path.Base(name))
	for _, wanted := range []string{base, strings.TrimPrefix(path.Ext(base), ".")} {
		if at := slices.IndexFunc(languages, func(l Language) bool { return hasWord(l.names, wanted) }); at >= 0 {
			return &languages[at]
		}
	}
	return nil
}

// hasWord looks in a list whose words stand between spaces, which needs no map to be built at the start.
func hasWord(list, word string) bool {
	for at := 0; word != ""; at++ {
		found := strings.Index(list[at:], word)
		if found < 0 {
			break
		}
		at += found
		if end := at + len(word); (at == 0 || list[at-1] == ' ') && (end == len(list) || list[end] == ' ') {
			return true
		}
	}
	return false
}

// Scan returns the state after a line. Unless kinds is nil, it also sets the kind of each of the line's bytes there.
func (l *Language) Scan(line string, state State, kinds []Kind) State {
	if l == nil {
		return 0
	}
	for at := 0; at < len(line); {
		start, kind := at, Plain
		if state == 0 && !IsWordByte(line[at]) && line[at] != ' ' {
			state, at = l.open(line, at)
		}
		switch {
		case state != 0:
			r := &l.regions[state-1]
			var closed bool
			at, closed = r.end(line, at)
			kind = r.kind
			if closed {
				state = 0
			}
			if l.keys && kind == String && strings.HasPrefix(line[at:], ":") {
				kind = Function
			}
		case IsWordByte(line[at]):
			for at < len(line) && IsWordByte(line[at]) {
				at++
			}
			if kinds != nil {
				kind = l.kindOf(line[:start], line[start:at], line[at:])
			}
		default:
			at++
		}
		for i := start; i < at && kinds != nil; i++ {
			kinds[i] = kind
		}
	}
	if state != 0 && !l.regions[state-1].long {
		return 0
	}
	return state
}

// open returns the region that starts at a byte, if any, and where its content starts.
func (l *Language) open(line string, at int) (State, int) {
	for i := range l.regions {
		r := &l.regions[i]
		switch {
		case line[at] != r.open[0] || !strings.HasPrefix(line[at:], r.open):
		case r.apart && at > 0 && (IsWordByte(line[at-1]) || strings.IndexByte("${/", line[at-1]) >= 0):
		case r.char && !isChar(line[at+1:]):
		default:
			return State(i + 1), at + len(r.open)
		}
	}
	return 0, at
}

// isChar reports whether one character, or one escape, and a closing quote come next.
func isChar(rest string) bool {
	for at := range rest {
		if at > 0 {
			return rest[0] == '\\' || rest[at] == '\''
		}
	}
	return false
}

// end returns where the region stops in this line, and whether it is closed there.
func (r *region) end(line string, at int) (int, bool) {
	for ; at < len(line) && r.close != ""; at++ {
		if line[at] == '\\' && r.kind == String && !r.raw {
			at++
		} else if strings.HasPrefix(line[at:], r.close) {
			return at + len(r.close), true
		}
	}
	return len(line), false
}

func (l *Language) kindOf(before, word, after string) Kind {
	if l.anyCase {
		word = strings.ToLower(word)
	}
	switch {
	case l.tags && (strings.HasSuffix(before, "<") || strings.HasSuffix(before, "</")):
		return Keyword
	case l.keys && isKey(after):
		return Function
	case word[0] >= '0' && word[0] <= '9', hasWord(constants, word):
		return Constant
	case !strings.HasSuffix(before, ".") && hasWord(l.keywords, word):
		return Keyword
	case strings.HasPrefix(after, "("):
		return Function
	default:
		return Plain
	}
}

// isKey reports whether what follows a word makes it a key, or a part of one such as "max-age".
func isKey(after string) bool {
	const longestKey = 80
	end := 0
	for end < min(len(after), longestKey) && (IsWordByte(after[end]) || after[end] == '-' || after[end] == '.') {
		end++
	}
	after = after[end:]
	return after == ":" || strings.HasPrefix(after, ": ") || strings.HasPrefix(after, "=") || strings.HasPrefix(after, " =")
}

// IsWordByte reports whether a byte belongs to a name or a number. All outside ASCII do.
func IsWordByte(b byte) bool {
	return b >= 'a' && b <= 'z' || b >= 'A' && b <= 'Z' || b >= '0' && b <= '9' || b == '_' || b >= 0x80
}

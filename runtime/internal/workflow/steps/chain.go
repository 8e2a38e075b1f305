package steps

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agent-muster/muster/config/document"
)

// ChainAgent does the steps of a chain that name nobody.
const ChainAgent = "worker"

const chainForm = `write it as '"first task" -> @agent "second task"'`

// ParseChain reads steps in the form "A" -> @name "B" & "C". Each depends on all those before its arrow.
// A step's Role is what follows its @, which may name a team, or else worker.
func ParseChain(text string) (Plan, error) {
	if len(text) > document.MaxSize {
		return Plan{}, fmt.Errorf("the chain is over the limit of %d MiB; put long tasks in files", document.MaxSize>>20)
	} else if strings.TrimSpace(text) == "" {
		return Plan{}, errors.New("the chain is empty; " + chainForm)
	}
	plan := Plan{Name: "chain", isChain: true}
	ids, before := []string{}, 0
	for rest, joint := strings.ToValidUTF8(text, "\uFFFD"), "->"; joint != ""; {
		if len(ids) == maxSteps {
			return Plan{}, fmt.Errorf("the chain has more steps than the limit of %d", maxSteps)
		} else if joint != "&" {
			before = len(ids)
		}
		step := Step{ID: fmt.Sprint("step-", len(ids)+1), DependsOn: slices.Clip(ids[:before])}
		var err error
		if joint, rest, err = step.read(rest); err != nil {
			return Plan{}, fmt.Errorf("step %d of the chain %w; %s", len(ids)+1, err, chainForm)
		}
		plan.Steps, ids = append(plan.Steps, step), append(ids, step.ID)
	}
	return plan, nil
}

// linked returns a chain's steps, each depending only on those just before its arrow. That keeps their
// order, and keeps the script from growing with the square of the steps.
func linked(chain []Step) []Step {
	steps := slices.Clone(chain)
	for i, step := range chain {
		if before := len(step.DependsOn); before > 0 {
			steps[i].Before, steps[i].DependsOn = before, step.DependsOn[len(chain[before-1].DependsOn):]
		}
	}
	return steps
}

// read takes a step off the start of text, with the joint after it, which is empty at the end.
func (s *Step) read(text string) (joint, rest string, err error) {
	for err == nil {
		text = strings.TrimSpace(text)
		if joint = jointAt(text); joint != "" || text == "" {
			break
		}
		switch first, _ := utf8.DecodeRuneInString(text); {
		case first == '@' && s.Role != "":
			err = errors.New("has two @names")
		case first == '@':
			end := endOf(text, func(rest string, r rune) bool { return unicode.IsSpace(r) || closer(r) != 0 || jointAt(rest) != "" })
			if s.Role, text = text[1:end], text[end:]; s.Role == "" {
				err = errors.New("has an @ with no name")
			}
		case s.Task != "":
			err = fmt.Errorf("is followed by %.30q, with no -> or & between them", text)
		case closer(first) != 0:
			s.Task, text, err = cutQuoted(text)
		default:
			// Without quotes, an & within a word, as in R&D, is part of the task.
			end := endOf(text, func(rest string, r rune) bool {
				return r != '&' && jointAt(rest) != "" || unicode.IsSpace(r) && strings.HasPrefix(rest[utf8.RuneLen(r):], "& ")
			})
			s.Task, text = text[:end], text[end:]
		}
	}
	if s.Task = strings.TrimSpace(s.Task); s.Task == "" && s.Role != "" && len(s.DependsOn) > 0 {
		s.Task = "Do your part, going on from the results of the steps before you."
	} else if s.Task == "" && err == nil {
		err = errors.New("has no task")
	}
	s.Role = cmp.Or(s.Role, ChainAgent)
	return joint, text[len(joint):], err
}

func jointAt(text string) string {
	for _, joint := range []string{"->", "→", "&"} {
		if strings.HasPrefix(text, joint) {
			return joint
		}
	}
	return ""
}

func endOf(text string, ends func(rest string, r rune) bool) int {
	for i, r := range text {
		if ends(text[i:], r) {
			return i
		}
	}
	return len(text)
}

// closer returns the quote that closes one, or 0 if it is none.
func closer(quote rune) rune {
	switch quote {
	case '"', '\'':
		return quote
	case '“':
		return '”'
	case '‘':
		return '’'
	}
	return 0
}

// cutQuoted takes a quoted text off the start. A backslash escapes the quote and itself, and is otherwise kept.
func cutQuoted(text string) (quoted, rest string, err error) {
	open, size := utf8.DecodeRuneInString(text)
	quote := string(closer(open))
	var inner strings.Builder
	for rest = text[size:]; rest != ""; rest = rest[1:] {
		if after, ok := strings.CutPrefix(rest, quote); ok {
			return inner.String(), after, nil
		} else if rest[0] == '\\' && (strings.HasPrefix(rest[1:], quote) || strings.HasPrefix(rest[1:], `\`)) {
			rest = rest[1:]
		}
		inner.WriteByte(rest[0])
	}
	return "", "", fmt.Errorf("never closes its %c", open)
}

package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agent-muster/muster/config/document"
	"github.com/agent-muster/muster/config/suggest"
)

// dollarsValue is a flag that takes a sum of money.
type dollarsValue struct {
	value *float64
	// mayBeZero is for a limit that 0 turns off.
	mayBeZero bool
}

func (d dollarsValue) String() string { return "" }
func (d dollarsValue) Type() string   { return "USD" }

func (d dollarsValue) Set(word string) error {
	sum, err := strconv.ParseFloat(strings.TrimPrefix(strings.TrimSpace(word), "$"), 64)
	if err != nil || math.IsInf(sum, 0) || !(sum > 0 || sum == 0 && d.mayBeZero) {
		return fmt.Errorf("%q is not a sum of dollars above 0; write it like 5 or 0.50", word)
	}
	*d.value = sum
	return nil
}

// countValue is a flag that takes a whole number above 0, which may end in k or m.
type countValue[T int | int64] struct{ value *T }

func (c countValue[T]) String() string { return strconv.FormatInt(int64(*c.value), 10) }
func (c countValue[T]) Type() string   { return "N" }

func (c countValue[T]) Set(word string) error {
	n, ok := document.Count(word)
	if !ok || n < 1 {
		return fmt.Errorf("%q is not a whole number above 0; write it like 50 or 200k", word)
	}
	*c.value = T(n)
	return nil
}

// decimalValue is a flag that takes any whole number. That of pflag would read 010 as 8.
type decimalValue int

func (d *decimalValue) String() string { return strconv.Itoa(int(*d)) }
func (d *decimalValue) Type() string   { return "N" }

func (d *decimalValue) Set(word string) error {
	n, err := strconv.Atoi(word)
	*d = decimalValue(n)
	return err
}

// jsonValue is a flag that takes JSON text, or @FILE.
type jsonValue json.RawMessage

func (j *jsonValue) String() string { return "" }
func (j *jsonValue) Type() string   { return "JSON" }

func (j *jsonValue) Set(text string) (err error) {
	if path, ok := strings.CutPrefix(text, "@"); ok {
		*j, err = readJSONFile(path)
		return err
	}
	if err := json.Unmarshal([]byte(text), (*json.RawMessage)(j)); err != nil {
		return fmt.Errorf(`it is not JSON: %w; write it like '{"areas": ["api"]}'`, err)
	}
	return nil
}

func readJSONFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := readText(file, path)
	if err != nil {
		return nil, err
	}
	var value json.RawMessage
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		line := 1
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			line += strings.Count(text[:max(syntax.Offset-1, 0)], "\n")
		}
		return nil, fmt.Errorf("%s:%d: it is not JSON: %w", path, line, err)
	}
	return value, nil
}

// sizeValue is a flag that takes a number of bytes with its unit.
type sizeValue int64

func (s *sizeValue) String() string { return "" }
func (s *sizeValue) Type() string   { return "SIZE" }

func (s *sizeValue) Set(word string) error {
	size, ok := document.Size(word)
	if !ok || size == 0 {
		return fmt.Errorf("%q is not a size above 0; write it like 500MiB or 50GiB", word)
	}
	*s = sizeValue(size)
	return nil
}

// choiceValue is a flag that takes one of a few words.
type choiceValue struct {
	value   *string
	choices []string
}

func (c *choiceValue) String() string { return *c.value }

func (c *choiceValue) Type() string { return strings.Join(c.choices, "|") }

func (c *choiceValue) Set(word string) error {
	*c.value = word
	return checkChoice(word, c.choices)
}

func checkChoice(word string, choices []string) error {
	if slices.Contains(choices, word) {
		return nil
	}
	return usagef("%q is not one of %s%s", word, strings.Join(choices, ", "), suggest.Hint(word, choices))
}

// durationValue is a flag that takes a length of time.
type durationValue time.Duration

func (d *durationValue) Type() string { return "DURATION" }

func (d *durationValue) String() string {
	if *d == 0 {
		return ""
	}
	return shortDuration(time.Duration(*d))
}

func (d *durationValue) Set(word string) error {
	value, ok := document.Duration(word)
	if !ok {
		return fmt.Errorf("%q is not a length of time; write it like 90s, 15m, 2h or 7d", word)
	}
	*d = durationValue(value)
	return nil
}

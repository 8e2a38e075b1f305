// Package words writes times, money and counts as the dashboard shows them.
package words

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/cells"
)

// Duration writes a length of time in at most two units.
func Duration(d time.Duration) string {
	s := int64(max(d, 0) / time.Second)
	switch {
	case s < 60:
		return fmt.Sprintf("%ds", s)
	case s < 3600:
		return fmt.Sprintf("%dm%02ds", s/60, s%60)
	case s < 86400:
		return fmt.Sprintf("%dh%02dm", s/3600, s%3600/60)
	default:
		return fmt.Sprintf("%dd%02dh", s/86400, s%86400/3600)
	}
}

// Brief is Duration, with tenths for the first ten seconds.
func Brief(d time.Duration) string {
	if d < 10*time.Second {
		return fmt.Sprintf("%.1fs", max(d, 0).Seconds())
	}
	return Duration(d)
}

// Clock writes a time of day in the zone of now, with the weekday if it is not today, or the
// date if it is not within a week.
func Clock(at, now time.Time) string {
	if at = at.In(now.Location()); at.Sub(now).Abs() > 6*24*time.Hour {
		return at.Format("2 Jan 15:04")
	} else if at.YearDay() != now.YearDay() {
		return at.Format("Mon 15:04")
	}
	return at.Format("15:04")
}

// When is Clock for the past, with only the date once the time of day no longer matters.
func When(at, now time.Time) string {
	switch at = at.In(now.Location()); {
	case now.Sub(at) > 300*24*time.Hour:
		return at.Format("Jan 2006")
	case now.Sub(at) > 6*24*time.Hour:
		return at.Format("2 Jan")
	default:
		return Clock(at, now)
	}
}

// Cost is a sum of money that may be unknown, or an estimate.
type Cost struct {
	USD             float64
	Known, Estimate bool
}

// CostOf is what a run has cost by itself.
func CostOf(usage artifacts.Usage) Cost {
	if usage.CostUSD == nil {
		return Cost{}
	}
	return Cost{*usage.CostUSD, true, usage.Estimate}
}

// Plus adds two costs.
func (c Cost) Plus(other Cost) Cost {
	return Cost{c.USD + other.USD, c.Known || other.Known, c.Estimate || other.Estimate}
}

// String is empty for an unknown cost, and starts with a tilde for an estimate.
func (c Cost) String() string {
	if !c.Known {
		return ""
	}
	text := artifacts.Dollars(c.USD)
	if c.Estimate {
		return "~" + text
	}
	return text
}

// Tokens writes a count of tokens in thousands or millions.
func Tokens(n int64) string {
	switch {
	case n < 1000:
		return strconv.FormatInt(n, 10)
	case n < 9950:
		return fmt.Sprintf("%.1fk", float64(n)/1e3)
	case n < 999_500:
		return fmt.Sprintf("%.0fk", float64(n)/1e3)
	default:
		return fmt.Sprintf("%.1fM", float64(n)/1e6)
	}
}

// Fullness is the percentage of its context window that a run uses, and whether that is known.
func Fullness(usage artifacts.Usage) (int64, bool) {
	if usage.WindowLimit <= 0 || usage.Window <= 0 {
		return 0, false
	}
	return (usage.Window*100 + usage.WindowLimit - 1) / usage.WindowLimit, true
}

// Count writes n with the noun, in the plural unless n is 1.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}

// Dots joins the parts that are not empty.
func Dots(parts ...string) string { return Join(" · ", parts...) }

// Join puts the separator between the parts that are not empty.
func Join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" }), separator)
}

// Title puts the first letter of an ASCII word in upper case.
func Title(word string) string {
	if word == "" || word[0] < 'a' || word[0] > 'z' {
		return word
	}
	return strings.ToUpper(word[:1]) + word[1:]
}

// Some lists the first few names, and counts the rest.
func Some(names []string, most int) string {
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// ID writes the id of a run of pi-subagents, which is a UUID, as its first 8 characters and whatever follows it.
func ID(id string) string {
	const short, whole = 8, 36
	if len(id) < whole || id[short] != '-' {
		return id
	}
	return id[:short] + id[whole:]
}

// ShortTitle is as much of a run's title as a sentence has room for.
func ShortTitle(run *artifacts.Run) string { return cells.Clip(run.Title(), 32) }

// Label is what a message calls a run: its name, a child's key, or else its title in quotes.
func Label(run *artifacts.Run) string {
	if run.Task == "" {
		return cmp.Or(run.Name, run.Key, ID(run.ID))
	}
	return cmp.Or(run.Name, run.Key, `"`+ShortTitle(run)+`"`)
}

// Spent is the cost of a row of a report.
func Spent(row runtime.CostRow) Cost { return Cost{row.CostUSD, true, row.EstimateUSD > 0} }

// Names splits a list of names at its commas.
func Names(list string) (names []string) {
	for name := range strings.SplitSeq(list, ",") {
		if name = strings.TrimSpace(name); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// Waits says what a task waits for, or how its run is doing.
func Waits(task runtime.Task) string {
	switch {
	case task.Reason != "":
		return task.Reason
	case task.State == runtime.TaskHeld:
		return "until you start it"
	default:
		return string(task.State)
	}
}

package cli

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agent-muster/muster/artifacts"
)

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// cost is a sum in dollars. An unknown price is a dash, never $0.
func cost(usage artifacts.Usage) string {
	if usage.CostUSD == nil {
		return "-"
	}
	if usage.Estimate {
		return "~" + artifacts.Dollars(*usage.CostUSD)
	}
	return artifacts.Dollars(*usage.CostUSD)
}

// shortCount is a number of tokens, as 950, 31k or 1.2M.
func shortCount(n int64) string {
	switch {
	case n >= 999_500:
		return strings.TrimSuffix(fmt.Sprintf("%.1f", float64(n)/1e6), ".0") + "M"
	case n >= 10_000:
		return fmt.Sprintf("%.0fk", float64(n)/1e3)
	default:
		return strconv.FormatInt(n, 10)
	}
}

// clockTime is a local time, with its day unless that is today.
func clockTime(t, now time.Time) string {
	t, now = t.Local(), now.Local()
	switch {
	case t.Year() != now.Year():
		return t.Format("2006-01-02 15:04")
	case t.YearDay() != now.YearDay():
		return t.Format("Mon 2 Jan 15:04")
	default:
		return t.Format("15:04")
	}
}

// joinWith joins the parts that are not empty.
func joinWith(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

const day = 24 * time.Hour

// shortDuration leaves out the units that are zero or too small to matter: 30m, 4m12s, 2h5m.
func shortDuration(d time.Duration) string {
	if d > day && d%day == 0 {
		return fmt.Sprintf("%dd", d/day)
	}
	if d >= time.Hour {
		d = d.Round(time.Minute)
	}
	text := d.Round(time.Second).String()
	for _, zero := range []string{"m0s", "h0m"} {
		if strings.HasSuffix(text, zero) {
			text = text[:len(text)-2]
		}
	}
	return text
}

// when is text if the condition holds, and else empty.
func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// lastLines is the end of a command's output, where it says what went wrong.
func lastLines(text string, n int) string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	return when(len(lines) > n, "…\n") + strings.Join(lines[max(0, len(lines)-n):], "\n")
}

// some lists the first few names, and counts the rest.
func some(names []string) string {
	const most = 8
	return strings.Join(names[:min(len(names), most)], ", ") + when(len(names) > most, fmt.Sprintf(" and %d more", len(names)-most))
}

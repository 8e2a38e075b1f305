package schedule

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/agent-muster/muster/config/document"
)

// The bounds of a span of time, and of the text of a rule.
const (
	minSpan = time.Second
	maxSpan = 10 * 366 * 24 * time.Hour
	maxRule = 1000
)

// When is a rule as a user writes it. Exactly one of At, Every and Cron is set.
type When struct {
	At, Every, Cron string
	// Zone names the time zone of At and Cron. Empty is the system's.
	Zone string
}

// Rule says when a schedule fires: once at At, each Every after At, or by Cron.
type Rule struct {
	At    time.Time     `json:"at,omitzero"`
	Every time.Duration `json:"every_ns,omitempty"`
	Cron  string        `json:"cron,omitempty"`
	Zone  string        `json:"zone,omitempty"`
}

// Parse reads a rule, which must fire at some time after now.
func Parse(when When, now time.Time) (Rule, error) {
	at, every, line := strings.TrimSpace(when.At), strings.TrimSpace(when.Every), strings.Join(strings.Fields(when.Cron), " ")
	switch all := at + every + line; {
	case all == "" || all != at && all != every && all != line:
		return Rule{}, errors.New("a schedule takes exactly one of --at, --every and --cron")
	case len(all) > maxRule:
		return Rule{}, fmt.Errorf("the schedule's time is longer than %d bytes; write a shorter one", maxRule)
	}
	rule := Rule{Cron: line, Zone: when.Zone}
	// The parser takes this prefix too, but panics if nothing follows it.
	if first, rest, _ := strings.Cut(line, " "); strings.HasPrefix(first, "TZ=") || strings.HasPrefix(first, "CRON_TZ=") {
		_, rule.Zone, _ = strings.Cut(first, "=")
		rule.Cron = rest
	}
	if every != "" {
		span, err := parseSpan(every)
		return Rule{At: now.UTC().Truncate(time.Second), Every: span}, err
	}
	zone, err := loadZone(rule.Zone)
	if err != nil {
		return Rule{}, err
	}
	if at != "" {
		rule.At, err = parseTime(at, now, zone)
		return rule, err
	}
	next, err := rule.cronSeries(zone)
	if err == nil && next(now).IsZero() {
		err = fmt.Errorf("the cron expression %q names no day in the next five years; check its day and month", rule.Cron)
	}
	return rule, err
}

// parseSpan reads a Go duration, or a number of days or weeks.
func parseSpan(text string) (time.Duration, error) {
	span, ok := document.Duration(text)
	if !ok || span < minSpan || span > maxSpan {
		return 0, fmt.Errorf("%q is not a span from 1s to ten years; write one such as 30m, 6h or 2d", text)
	}
	return span, nil
}

func parseTime(text string, now time.Time, zone *time.Location) (time.Time, error) {
	at, ok := readTime(text, now, zone)
	switch {
	case !ok:
		return at, fmt.Errorf(`%q is not a time; write one such as 18:30, "2030-01-31 09:00" or +2h`, text)
	case !at.After(now):
		return at, fmt.Errorf("the time %s has passed; name a later one, or launch now with muster run", at.In(zone).Format(shownTime))
	case at.Sub(now) > maxSpan:
		return at, fmt.Errorf("the time %q is more than ten years away; name an earlier one", text)
	}
	return at.UTC(), nil
}

func readTime(text string, now time.Time, zone *time.Location) (time.Time, bool) {
	if span, err := parseSpan(strings.TrimPrefix(strings.TrimPrefix(text, "in "), "+")); err == nil {
		return now.Add(span), true
	}
	dated := strings.Replace(text, " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00"} {
		if at, err := time.Parse(layout, dated); err == nil {
			return at, true
		}
	}
	for _, layout := range []string{"2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if wall, err := time.Parse(layout, dated); err == nil {
			return firstShowing(wall, zone), true
		}
	}
	for _, layout := range []string{time.TimeOnly, "15:04", "3:04pm", "3pm"} {
		if clock, err := time.Parse(layout, strings.ToLower(text)); err == nil {
			year, month, day := now.In(zone).Date()
			wall := time.Date(year, month, day, clock.Hour(), clock.Minute(), clock.Second(), 0, time.UTC)
			if at := firstShowing(wall, zone); at.After(now) {
				return at, true
			}
			return firstShowing(wall.AddDate(0, 0, 1), zone), true
		}
	}
	return time.Time{}, false
}

const shownTime = "2006-01-02 15:04 MST"

// Repeats reports whether the rule fires more than once.
func (r Rule) Repeats() bool { return r.Every > 0 || r.Cron != "" }

// String is the rule in a few words, such as "every 6h".
func (r Rule) String() string {
	switch {
	case r.Cron != "":
		return strings.TrimSpace("cron " + r.Cron + " " + r.Zone)
	case r.Every > 0 && r.Every%(24*time.Hour) == 0:
		return fmt.Sprintf("every %dd", r.Every/(24*time.Hour))
	case r.Every > 0:
		return "every " + strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(r.Every.String())
	}
	zone, err := loadZone(r.Zone)
	if err != nil {
		zone = time.UTC
	}
	return "at " + r.At.In(zone).Format(shownTime)
}

// series gives a rule's first time after another, or the zero time if there is none.
type series func(after time.Time) time.Time

func (r Rule) series() (series, error) {
	if r.Cron != "" {
		zone, err := loadZone(r.Zone)
		if err != nil {
			return nil, err
		}
		return r.cronSeries(zone)
	}
	return func(after time.Time) time.Time {
		switch {
		case r.Every > 0:
			next := r.At.Add(after.Sub(r.At).Truncate(r.Every))
			if !next.After(after) {
				next = next.Add(r.Every)
			}
			return next
		case r.At.After(after):
			return r.At
		}
		return time.Time{}
	}, nil
}

// cronSeries follows cron's custom when the clocks change. A rule that names hours fires once for each
// time that it names, even if the clock skips that time or shows it twice. The library would lose or
// double it. A rule for every hour goes by the time that passes.
func (r Rule) cronSeries(zone *time.Location) (series, error) {
	// The prefix keeps a second one, which the parser might panic on, from being read as one.
	parsed, err := cron.ParseStandard("TZ=UTC " + withSundayAsZero(r.Cron))
	if err != nil {
		return nil, fmt.Errorf(`the cron expression %q is wrong: %w; write minute, hour, day, month and weekday, as in "0 9 * * 1-5"`, r.Cron, err)
	}
	spec, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return nil, fmt.Errorf("%q is no cron expression; use --every", r.Cron)
	}
	if everyHour := uint64(1<<24 - 1); spec.Hour&everyHour == everyHour {
		spec.Location = zone
		return func(after time.Time) time.Time { return spec.Next(after.UTC()) }, nil
	}
	return func(after time.Time) time.Time {
		for wall := spec.Next(wallClock(after, zone)); !wall.IsZero(); wall = spec.Next(wall) {
			if at := firstShowing(wall, zone); at.After(after) {
				return at.UTC()
			}
		}
		return time.Time{}
	}, nil
}

// withSundayAsZero respells the weekday 7, which cron takes for Sunday and the library refuses.
func withSundayAsZero(line string) string {
	const weekday = 4
	fields := strings.Fields(line)
	if len(fields) != weekday+1 {
		return line
	}
	items := strings.Split(fields[weekday], ",")
	for i, item := range items {
		days, stepText, hasStep := strings.Cut(item, "/")
		from, to, isRange := strings.Cut(days, "-")
		switch {
		case from == "7" && (!isRange || to == "7"):
			items[i] = "0"
		case to == "7":
			items[i] = strings.Replace(item, "-7", "-6", 1)
			first := slices.Index([]string{"sun", "mon", "tue", "wed", "thu", "fri", "sat"}, strings.ToLower(from))
			if number, err := strconv.Atoi(from); err == nil {
				first = number
			}
			step, _ := strconv.Atoi(stepText) // The library refuses one that is no number.
			if !hasStep || step > 0 && (7-first)%step == 0 {
				items[i] += ",0"
			}
		}
	}
	fields[weekday] = strings.Join(items, ",")
	return strings.Join(fields, " ")
}

// latest returns the last time of the series that is not after now. first is one such. It looks back
// from now, so years of downtime cost no more than minutes.
func (next series) latest(first, now time.Time) time.Time {
	latest := first
	for span := time.Second; span > 0 && span < now.Sub(first); span *= 2 {
		if at := next(now.Add(-span)); !at.IsZero() && !at.After(now) {
			latest = at
			break
		}
	}
	for at := next(latest); !at.IsZero() && !at.After(now); at = next(at) {
		latest = at
	}
	return latest
}

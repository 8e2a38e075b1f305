package schedule

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// systemZone holds the system's zone. time.Local would follow TZ, in which cron and a terminal may differ.
const systemZone = "/etc/localtime"

// loadZone reads a zone as TZ names it.
func loadZone(name string) (*time.Location, error) {
	if name = strings.TrimPrefix(name, ":"); name == "" {
		if _, err := os.Stat(systemZone); errors.Is(err, fs.ErrNotExist) {
			return time.UTC, nil
		}
		name = systemZone
	}
	zone, err := readZone(name)
	if err != nil {
		return nil, fmt.Errorf("read the time zone %q: %w; name one such as Europe/Paris", name, err)
	}
	return zone, nil
}

func readZone(name string) (*time.Location, error) {
	if !filepath.IsAbs(name) {
		return time.LoadLocation(name)
	}
	data, err := readFile(name)
	if err != nil {
		return nil, err
	}
	return time.LoadLocationFromTZData(name, data)
}

// wallClock is what the zone's clocks show at a moment, as a time in UTC.
func wallClock(at time.Time, zone *time.Location) time.Time {
	_, offset := at.In(zone).Zone()
	return at.UTC().Add(time.Duration(offset) * time.Second)
}

// firstShowing is the first moment at which the zone's clocks show wall, or have jumped past it.
func firstShowing(wall time.Time, zone *time.Location) time.Time {
	at := time.Date(wall.Year(), wall.Month(), wall.Day(), wall.Hour(), wall.Minute(), wall.Second(), 0, zone)
	start, end := at.ZoneBounds()
	switch shown := wallClock(at, zone); {
	case shown.After(wall):
		return start
	case shown.Before(wall):
		return end
	}
	_, before := start.Add(-time.Second).In(zone).Zone()
	if earlier := wall.Add(-time.Duration(before) * time.Second); earlier.Before(at) && wallClock(earlier, zone).Equal(wall) {
		return earlier
	}
	return at
}

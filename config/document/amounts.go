package document

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// maxCount keeps every count exact as a float.
const maxCount = 1e15

// Count reads a whole number that is not negative, such as 40, 500k or 1.5m. Flags, settings and
// agents' files all spell one this way.
func Count(text string) (count int64, ok bool) {
	digits := strings.NewReplacer("k", "e3", "m", "e6").Replace(strings.ToLower(strings.TrimSpace(text)))
	value, err := strconv.ParseFloat(digits, 64)
	ok = err == nil && value >= 0 && value <= maxCount && value == math.Trunc(value)
	if !ok {
		return 0, false
	}
	return int64(value), true
}

// Size reads a number of bytes with its unit, such as 512m or 1.5GiB. It takes GB for GiB, as people mean it.
func Size(text string) (size int64, ok bool) {
	found := regexp.MustCompile(`^(?i)(\d{1,7}(?:\.\d+)?) ?([MGT])(?:i?B)?$`).FindStringSubmatch(strings.TrimSpace(text))
	if found == nil {
		return 0, false
	}
	number, _ := strconv.ParseFloat(found[1], 64) // The pattern has checked it.
	bytes := number * map[string]float64{"M": 1 << 20, "G": 1 << 30, "T": 1 << 40}[strings.ToUpper(found[2])]
	if bytes > maxCount {
		return 0, false
	}
	return int64(bytes), true
}

// Duration reads a length of time that is not negative, such as 90s, 1h30m, 2d or 1w.
func Duration(text string) (duration time.Duration, ok bool) {
	const day = 24 * time.Hour
	for suffix, unit := range map[string]time.Duration{"d": day, "w": 7 * day} {
		if number, found := strings.CutSuffix(text, suffix); found {
			count, err := strconv.ParseFloat(number, 64)
			span := count * float64(unit)
			return time.Duration(span), err == nil && span >= 0 && span < math.MaxInt64
		}
	}
	duration, err := time.ParseDuration(text)
	return duration, err == nil && duration >= 0
}

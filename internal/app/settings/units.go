package settings

import (
	"math"
	"regexp"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
)

// Duration is written as in 90s, 1h30m, 30min, 30d, 2w, 6mo or 1y.
type Duration struct{ time.Duration }

// What cannot be read becomes one of these, and is refused later, where the setting's name is known.
const (
	unreadable time.Duration = math.MinInt64 + iota
	ambiguous
)

const day = 24 * time.Hour

var (
	oneUnit = regexp.MustCompile(`^(\d+) ?([a-z]+?)s?$`)
	// timeUnits are those that [time.ParseDuration] lacks.
	timeUnits = map[string]time.Duration{
		"min": time.Minute, "minute": time.Minute, "hour": time.Hour, "d": day, "day": day, "w": 7 * day, "week": 7 * day,
		"mo": 30 * day, "month": 30 * day, "y": 365 * day, "year": 365 * day,
	}
	minutesOrMonths = regexp.MustCompile(`^\+?[\d.]+m$`)
)

// MarshalText implements [encoding.TextMarshaler].
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) error {
	d.Duration = unreadable
	if parsed, err := time.ParseDuration(string(text)); err == nil {
		d.Duration = parsed
	} else if match := oneUnit.FindStringSubmatch(string(text)); match != nil {
		number, err := strconv.ParseInt(match[1], 10, 64)
		if unit := timeUnits[match[2]]; err == nil && unit > 0 && number <= int64(math.MaxInt64/unit) {
			d.Duration = time.Duration(number) * unit
		}
	}
	return nil
}

// Lifetime is a [Duration] after which something is deleted for good. So it is never written as in 6m, which may mean months.
type Lifetime Duration

// MarshalText implements [encoding.TextMarshaler].
func (l Lifetime) MarshalText() ([]byte, error) { return Duration(l).MarshalText() }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (l *Lifetime) UnmarshalText(text []byte) error {
	if minutesOrMonths.Match(text) {
		l.Duration = ambiguous
		return nil
	}
	return (*Duration)(l).UnmarshalText(text)
}

// Bytes is written as in 100GB or 1.5TiB.
type Bytes int64

// MarshalText implements [encoding.TextMarshaler].
func (b Bytes) MarshalText() ([]byte, error) { return []byte(humanize.Bytes(uint64(b))), nil }

// UnmarshalText implements [encoding.TextUnmarshaler]. What it cannot read becomes negative, and is refused later.
func (b *Bytes) UnmarshalText(text []byte) error {
	parsed, err := humanize.ParseBytes(string(text))
	if *b = Bytes(min(parsed, math.MaxInt64)); err != nil {
		*b = -1
	}
	return nil
}

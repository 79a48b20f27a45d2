package votefile

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"gauntlet/internal/platform/rowfile"
)

var (
	// grouped matches thousands that are set apart, as in 12,345 or 12 345.00.
	grouped = regexp.MustCompile(`^[1-9]\d{0,2}((,\d{3})+(\.0+)?|(\.\d{3})+(,0+)?|([ '’]\d{3})+([.,]0+)?)$`)
	// groupedOnce matches those of them that could also be a fraction.
	groupedOnce = regexp.MustCompile(`^\d+[.,]\d{3}$`)

	errNotWhole = fmt.Errorf("is not a whole number from 0 to %d: write one in plain digits", maxNumber)
)

// parseWhole reads a count or a length, as a spreadsheet may have dressed it.
func parseWhole(cell string, decimalComma bool) (int64, error) {
	if n, err := strconv.ParseUint(cell, 10, 63); err == nil && n <= maxNumber {
		return int64(n), nil
	}
	text := clean(cell)
	if match := grouped.FindStringSubmatch(text); match != nil {
		if groupedOnce.MatchString(text) && (decimalComma || strings.Contains(text, ".")) {
			return 0, errors.New("could be thousands or a fraction: write it in plain digits")
		}
		text = rowfile.Fold(strings.TrimSuffix(text, match[3]+match[5]+match[7]))
	}
	n, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	if err != nil || n != math.Trunc(n) || n < 0 || n > maxNumber {
		return 0, errNotWhole
	}
	return int64(n), nil
}

// timeLayouts start with the year, since 01/02/2024 is two different days.
var timeLayouts = []string{
	"2006-1-2 15:04:05Z07:00", "2006-1-2 15:04:05", "2006-1-2", "2006-1-2 15:04", "2006-1-2 15:04Z07:00",
	"2006-1-2 15:04:05Z0700", "2006-1-2 15:04:05Z07", "2006-1-2 15:04:05 Z07:00", "2006-1-2 15:04:05 Z0700", "2006-1-2 15:04:05 UTC",
}

// parseTime reads an ISO 8601 or Unix time, in UTC unless it says otherwise.
func parseTime(cell string) (time.Time, error) {
	if isMissing(cell) {
		return time.Time{}, nil
	}
	text := strings.ToUpper(clean(cell))
	if n, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64); err == nil {
		// From 2001 to 2096, a number's size tells its unit: seconds, down to nanoseconds.
		for perSecond := 1.0; perSecond <= 1e9; perSecond *= 1000 {
			if seconds := n / perSecond; 1e9 <= seconds && seconds < 4e9 {
				return time.UnixMicro(int64(math.Round(seconds * 1e6))).UTC(), nil
			}
		}
	}
	text = strings.ReplaceAll(text, "/", "-")
	if day, clock, ok := strings.Cut(text, "T"); ok && !strings.Contains(day, " ") {
		text = day + " " + clock
	}
	for _, layout := range timeLayouts {
		if t, err := time.Parse(layout, text); err == nil {
			return t.UTC(), nil
		}
	}
	return time.Time{}, errors.New("is not a clear time: write it as 2024-08-14 09:30:00, or in Unix seconds")
}

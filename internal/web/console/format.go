package console

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"gauntlet/internal/evaluation/submission"
)

// dash stands for what has not been measured.
const dash = "–"

func orDash[T any](value *T, format func(T) string) string {
	if value == nil {
		return dash
	}
	return format(*value)
}

func points(rating float64) string  { return fmt.Sprintf("%.0f", rating) }
func percent(share float64) string  { return fmt.Sprintf("%.0f%%", 100*share) }
func decimals(score float64) string { return fmt.Sprintf("%.2f", score) }
func bytesOf(n int64) string        { return humanize.Bytes(uint64(n)) }
func count(n int64) string          { return humanize.Comma(n) }
func plain(text string) string      { return text }

func parameters(n float64) string {
	if n >= 1e9 {
		return humanize.FtoaWithDigits(n/1e9, 1) + "B"
	}
	return humanize.FtoaWithDigits(n/1e6+0.005, 2-min(2, int(n/1e6))) + "M"
}

func seconds(s float64) string {
	switch {
	case s < 0.01:
		return humanize.FtoaWithDigits(1000*s, 2) + " ms"
	case s < 1:
		return fmt.Sprintf("%.0f ms", 1000*s)
	case s < 60:
		return humanize.FtoaWithDigits(s, 1) + " s"
	default:
		return (time.Duration(s) * time.Second).String()
	}
}

func medianLatency(r submission.Record) *float64 {
	if r.Stress == nil || r.Stress.Requests == 0 {
		return nil
	}
	return new(r.Stress.Percentile(50))
}

func size(r submission.Record) *float64 {
	if r.ModelNumParameters == nil {
		return nil
	}
	return new(float64(*r.ModelNumParameters))
}

// sentence dresses a fault's words, which are made to follow a colon. An id or a field's name keeps its case.
func sentence(text string) string {
	text = forWeb(text)
	word, _, _ := strings.Cut(text, " ")
	if first, n := utf8.DecodeRuneInString(text); n > 0 && !strings.ContainsAny(word, "_-/.") {
		text = string(unicode.ToUpper(first)) + text[n:]
	}
	return strings.TrimSuffix(text, ".") + "."
}

func modelURL(id submission.ID) string { return "/models/" + url.PathEscape(string(id)) }

func compareURL(a, b submission.ID) string {
	return "/compare?" + url.Values{"a": {string(a)}, "b": {string(b)}}.Encode()
}

// hue names one of the style sheet's six colours for avatars.
func hue(name string) string { return "hue" + strconv.Itoa(int(crc32.ChecksumIEEE([]byte(name))%6)) }

func initial(name string) string { return strings.ToUpper(fmt.Sprintf("%.1s", name)) }

// asJSON is for people to read, so it leaves < and > alone. It is "" for nil.
func asJSON(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(value) != nil || text.String() == "null\n" {
		return ""
	}
	return strings.TrimSpace(text.String())
}

package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"gauntlet/internal/evaluation/comparison"
	"gauntlet/internal/evaluation/contest"
)

// Title names a comparison by its models.
func Title(c comparison.Comparison) string {
	var names []string
	for _, m := range c.Models {
		names = append(names, m.Name)
	}
	if len(names) > 3 {
		return fmt.Sprintf("%s vs %d others", names[0], len(names)-1)
	}
	return strings.Join(names, " vs ")
}

// Method says what a comparison asked, and who judged.
func Method(c comparison.Comparison) string {
	judge := comparison.People
	if c.Judge != nil {
		judge = c.Judge.Name
	}
	return fmt.Sprintf("%d models on %s, judged by %s", len(c.Models), counted(c.Prompts, "prompt"), judge)
}

// dash stands for what was not measured.
const dash = "–"

func orDash[T any](value *T, format func(T) string) string {
	if value == nil {
		return dash
	}
	return format(*value)
}

func counted(n int, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(n, noun, "")
}

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }
func whole(n float64) string       { return humanize.Comma(int64(n + 0.5)) }
func bounds(r contest.Rate) string { return fmt.Sprintf("%.0f–%.0f%%", 100*r.Lower, 100*r.Upper) }

// at is a place on an axis from 0 to 1.
func at(share float64) string { return fmt.Sprintf("%.1f%%", 100*min(1, max(0, share))) }

func seconds(s float64) string {
	if s < 1 {
		return fmt.Sprintf("%.0f ms", 1000*s)
	}
	return fmt.Sprintf("%.1f s", s)
}

// money has no currency, since the settings name none.
func money(amount float64) string {
	if amount < 1 {
		return fmt.Sprintf("%.4f", amount)
	}
	return fmt.Sprintf("%.2f", amount)
}

func outOf(n, total int) string {
	if n == 0 {
		return "0"
	}
	return fmt.Sprintf("%d (%.1f%%)", n, 100*float64(n)/float64(total))
}

func indented(recipe json.RawMessage) string {
	var text bytes.Buffer
	if json.Indent(&text, recipe, "", "  ") != nil {
		return string(recipe)
	}
	// These stand in every prompt template, and JSON may escape them.
	return strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&").Replace(text.String())
}

// opening is the start of what an example's models were last asked.
func opening(e comparison.Example) string {
	if len(e.Messages) == 0 {
		return e.PromptID
	}
	return fmt.Sprintf("%.200s", e.Messages[len(e.Messages)-1].Content)
}

func attribution(r comparison.Reason) string {
	who, choice := "The judge", "called it a tie"
	if r.Source == comparison.FromPeople {
		who = "A person"
	}
	if r.Chose != "" {
		choice = "chose " + r.Chose
	}
	return fmt.Sprintf("%s %s, with %s shown as A", who, choice, r.First)
}

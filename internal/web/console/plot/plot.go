// Package plot draws charts as SVG that needs no script and no inline style. Places are
// percentages, so a chart fills any width while its text and dots keep their size.
package plot

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"
)

// Point is a place in the units of the data.
type Point struct{ X, Y float64 }

// Tone is a colour of the style sheet's. The zero value is its accent.
type Tone string

// The tones.
const (
	Good   Tone = "good"
	Bad    Tone = "bad"
	Muted  Tone = "muted"
	Hollow Tone = "hollow"
)

// Line joins its points. Name, if any, stands at its start.
type Line struct {
	Points []Point
	Tone   Tone
	Name   string
}

// Dot is one thing, with a whisker from Low to High if they differ.
type Dot struct {
	Point
	Low, High float64
	Tone      Tone
	Name      string // shown beside it, if there is room
	Title     string // shown on hover, and read aloud
	Link      string
}

// Chart is marks on two axes, which stretch to hold them all.
type Chart struct {
	Summary string // for those who cannot see it
	X, Y    Axis
	Area    []Point // the outline of a shaded band
	Lines   []Line
	Dots    []Dot
}

// fitted returns the chart with its axes stretched, and without the names that would overlap.
func (c Chart) fitted() Chart {
	points := slices.Clone(c.Area)
	for _, line := range c.Lines {
		points = append(points, line.Points...)
	}
	for _, dot := range c.Dots {
		points = append(points, dot.Point)
		if dot.Low != dot.High {
			points = append(points, Point{dot.X, dot.Low}, Point{dot.X, dot.High})
		}
	}
	xs, ys := make([]float64, len(points)), make([]float64, len(points))
	for i, p := range points {
		xs[i], ys[i] = p.X, p.Y
	}
	c.X, c.Y = c.X.Holding(xs...), c.Y.Holding(ys...)

	c.Dots = slices.Clone(c.Dots)
	for i, dot := range c.Dots {
		if slices.ContainsFunc(c.Dots[:i], func(earlier Dot) bool { return earlier.Name != "" && c.namesOverlap(earlier, dot) }) {
			c.Dots[i].Name = ""
		}
	}
	return c
}

func (c Chart) namesOverlap(a, b Dot) bool {
	span := func(d Dot) (left, right float64) {
		const letter = 2.4 // percent of a phone's chart
		x, width := c.x(d.X), letter*float64(utf8.RuneCountInString(d.Name)+1)
		if x <= 50 { // as name places it
			return x, x + width
		}
		return x - width, x
	}
	aLeft, aRight := span(a)
	bLeft, bRight := span(b)
	return math.Abs(c.y(a.Y)-c.y(b.Y)) < 7 && aLeft < bRight && bLeft < aRight
}

func (c Chart) x(value float64) float64 { return c.X.place(value) }
func (c Chart) y(value float64) float64 { return 100 - c.Y.place(value) }

func (c Chart) path(points []Point) string {
	var path strings.Builder
	for _, p := range points {
		fmt.Fprintf(&path, "%.2f,%.2f ", c.x(p.X), c.y(p.Y))
	}
	return path.String()
}

func percent(place float64) string { return fmt.Sprintf("%.2f%%", place) }

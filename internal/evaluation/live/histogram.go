package live

import (
	"maps"
	"math"
	"slices"
)

const (
	// growth is the ratio between neighbouring buckets, so a quantile is off by at most 2%.
	growth = 1.04
	// shortest is the time, in seconds, that any shorter one counts as.
	shortest = 1e-4
	// negligible is the weight below which a faded bucket is dropped.
	negligible = 0.01
)

// A histogram holds the weight of the times near each power of growth.
type histogram map[int]float64

func (h *histogram) add(seconds float64) {
	h.addTo(int(math.Round(math.Log(max(seconds, shortest))/math.Log(growth))), 1)
}

func (h *histogram) addTo(bucket int, weight float64) {
	if *h == nil {
		*h = histogram{}
	}
	(*h)[bucket] += weight
}

func (h *histogram) total() (sum float64) {
	for _, weight := range *h {
		sum += weight
	}
	return sum
}

func (h *histogram) merge(newer histogram) {
	weight := fade(h.total(), newer.total())
	for bucket := range *h {
		if (*h)[bucket] *= weight; (*h)[bucket] < negligible {
			delete(*h, bucket)
		}
	}
	for bucket, weight := range newer {
		h.addTo(bucket, weight)
	}
}

// quantile returns the least time that this share of the times do not exceed, or nil if there are none.
func (h *histogram) quantile(share float64) *float64 {
	left := share * h.total()
	for _, bucket := range slices.Sorted(maps.Keys(*h)) {
		if left -= (*h)[bucket]; left <= 0 {
			return rounded(math.Pow(growth, float64(bucket)))
		}
	}
	return nil
}

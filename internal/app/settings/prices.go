package settings

import (
	"cmp"
	"maps"
	"slices"

	"gauntlet/internal/serving/fleet"
)

// maxPrice keeps every sum of costs finite.
const maxPrice = 1e12

// Prices returns those of the endpoints that have one, and of a GPU-hour at each site.
func (s *Settings) Prices() (endpoints map[string]fleet.Price, sites map[string]float64) {
	endpoints, sites = map[string]fleet.Price{}, map[string]float64{"": s.Runtime.GPUHourPrice}
	for name, e := range s.Endpoints {
		if e.InputPrice > 0 || e.OutputPrice > 0 {
			endpoints[name] = fleet.Price{Input: e.InputPrice, Output: e.OutputPrice}
		}
	}
	for name, c := range s.Clusters {
		sites[name] = cmp.Or(c.GPUHourPrice, s.Runtime.GPUHourPrice)
	}
	return endpoints, sites
}

func (s *Settings) checkPrices(need needFunc) {
	check := func(name string, price float64) {
		need(price >= 0 && price <= maxPrice, name, "must be 0 or more, and at most %g", maxPrice)
	}
	check("runtime.gpu_hour_price", s.Runtime.GPUHourPrice)
	for _, name := range s.ClusterNames() {
		check("clusters."+name+".gpu_hour_price", s.Clusters[name].GPUHourPrice)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Endpoints)) {
		check("endpoints."+name+".input_price", s.Endpoints[name].InputPrice)
		check("endpoints."+name+".output_price", s.Endpoints[name].OutputPrice)
	}
}

package fleet

import (
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/serving/engine"
)

// Price is what an endpoint charges for a million tokens.
type Price struct {
	Input  float64 `json:"input"`
	Output float64 `json:"output"`
}

// Cost returns what so many tokens cost.
func (p Price) Cost(input, output int64) float64 {
	return (p.Input*float64(input) + p.Output*float64(output)) / 1e6
}

// PriceOf returns nil if there is no endpoint, or the settings give it no price, or now name another model than the one that it asks for.
func (f *Fleet) PriceOf(e *recipe.Endpoint) *Price {
	if e == nil || e.Pin != (recipe.Pin{}) && e.Pin.Model != f.config.Endpoints[e.Name].Model {
		return nil
	}
	if price, set := f.config.Prices[e.Name]; set {
		return &price
	}
	return nil
}

// Cost returns what a request cost at an endpoint or, if that is nil, on a deployment. It is nil if a price or a count is lacking.
func (f *Fleet) Cost(e *recipe.Endpoint, id DeploymentID, used engine.Usage) *float64 {
	if price := f.PriceOf(e); price != nil && used.PromptTokens > 0 {
		return new(price.Cost(int64(used.PromptTokens), int64(used.Tokens)))
	}
	if prices := f.slotPrices.Load(); e == nil && prices != nil && (*prices)[id] > 0 {
		return new((*prices)[id] * used.SlotTime.Hours())
	}
	return nil
}

// noteSlotPrices divides the hourly price of each engine's GPUs among its slots. So recipes that share
// an engine each pay for what they hold of it, whichever replica asks, and nobody pays for idle slots.
func (f *Fleet) noteSlotPrices(engines []Running) {
	prices := map[DeploymentID]float64{}
	for _, e := range engines {
		prices[e.ID] = f.config.GPUHourPrices[e.Site] * float64(max(1, e.Devices)) / float64(max(1, e.Slots))
	}
	f.slotPrices.Store(&prices)
}

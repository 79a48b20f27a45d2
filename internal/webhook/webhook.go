// Package webhook passes the lifecycle's events on, to the server's log and to the
// operator's webhooks. Each delivery is a durable job, signed as the Standard Webhooks
// specification says. A webhook's URL is a secret: it is in no job, log or error.
package webhook

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"golang.org/x/sync/semaphore"

	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
)

// Config is a webhook as its operator describes it.
type Config struct {
	URL    string
	Secret string        // empty for no signature
	Format string        // empty to go by the URL
	Events []string      // empty for every kind
	Arena  account.Arena // empty for the default
}

// A Hook is where some kinds of event in one arena are sent.
type Hook struct {
	url    string
	signer *standardwebhooks.Webhook
	format format
	kinds  []string
	arena  account.Arena
	slots  *semaphore.Weighted // for its requests in flight
}

// requestsAtOnce go to one webhook from one replica.
const requestsAtOnce = 8

// New returns the hook, or all that is wrong with c.
func New(c Config) (h Hook, problems []fault.Problem) {
	need := func(ok bool, field, message string) {
		if !ok {
			problems = append(problems, fault.Problem{Field: field, Message: message})
		}
	}
	h = Hook{url: c.URL, format: format(c.Format), kinds: c.Events, arena: cmp.Or(c.Arena, account.DefaultArena), slots: semaphore.NewWeighted(requestsAtOnce)}
	address, err := url.Parse(c.URL)
	if err != nil {
		address = new(url.URL)
	}
	need(address.Hostname() != "" && (address.Scheme == "http" || address.Scheme == "https"), "url", "must be an http:// or https:// address")
	h.format = cmp.Or(h.format, formatFor(address))
	need(slices.Contains([]format{standard, slack, discord}, h.format), "format", fmt.Sprintf("must be %s, %s or %s", standard, slack, discord))
	for _, kind := range c.Events {
		need(slices.Contains(kinds, kind), "events", fmt.Sprintf("%q is not one of %v", kind, kinds))
	}
	need(h.arena.Check() == nil, "arena", "must be the name of one arena")
	if c.Secret != "" {
		h.signer, err = standardwebhooks.NewWebhook(c.Secret)
		need(err == nil, "secret_env", "must name a variable that holds base64, as from: echo whsec_$(openssl rand -base64 32)")
	}
	return h, problems
}

func (h Hook) wants(e Event) bool {
	return e.Arena == h.arena && (len(h.kinds) == 0 || slices.Contains(h.kinds, e.Kind))
}

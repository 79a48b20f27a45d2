package account

import (
	"net/netip"
	"time"

	"gauntlet/internal/platform/fault"
)

// AddressLimiter limits those who are known only by their address. Zero means no limit.
// The counts are in this process's memory, so each replica allows the whole rate.
type AddressLimiter struct {
	RequestsPerMinute int // of visitors
	FailuresPerMinute int // of sign-ins

	requests, failures buckets[netip.Prefix]
}

// ipPrefix is the addresses that count as one. An IPv6 subscriber has a whole /64 to choose from.
func ipPrefix(address netip.Addr) netip.Prefix {
	address = address.Unmap()
	prefix, _ := address.Prefix(min(64, address.BitLen()))
	return prefix
}

// Spend counts one request of a visitor, or refuses it. A refused request costs nothing.
func (s *AddressLimiter) Spend(from netip.Addr) error {
	if wait := s.requests.take(ipPrefix(from), s.RequestsPerMinute, time.Now()); wait > 0 {
		return fault.New(fault.Busy, "rate_limited", "your address is over the limit of %d requests a minute for visitors", s.RequestsPerMinute).
			WithHint("try again in %s, or sign in", wait).WithRetryAfter(wait)
	}
	return nil
}

// SignIn runs attempt, unless too many from that address have been turned down. Only those count.
func (s *AddressLimiter) SignIn(from netip.Addr, attempt func() (Pass, error)) (Pass, error) {
	if s.FailuresPerMinute == 0 {
		return attempt()
	}
	bucket := s.failures.of(ipPrefix(from), s.FailuresPerMinute)
	if wait := untilToken(bucket, time.Now()); wait > 0 {
		return Pass{}, fault.New(fault.Busy, "rate_limited", "too many sign-ins from your address have failed").
			WithHint("try again in %s", wait).WithRetryAfter(wait)
	}
	pass, err := attempt()
	if err != nil && !fault.Retryable(err) {
		bucket.Reserve() // attempts that ran side by side leave a debt, and so a longer wait
	}
	return pass, err
}

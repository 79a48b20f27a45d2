package account

import (
	"net/netip"
	"testing"
	"time"
)

func TestOneIPPrefixHasOneAllowance(t *testing.T) {
	s := AddressLimiter{RequestsPerMinute: 1}
	for _, request := range []struct {
		from    string
		allowed bool
	}{
		{"192.0.2.1", true},
		{"192.0.2.2", true},
		{"::ffff:192.0.2.1", false},
		{"::ffff:192.0.2.3", true},
		{"2001:db8:0:1::1", true},
		{"2001:db8:0:1:ffff::2", false},
		{"2001:db8:0:2::1", true},
	} {
		if err := s.Spend(netip.MustParseAddr(request.from)); (err == nil) != request.allowed {
			t.Errorf("%s got %v", request.from, err)
		}
	}
}

func TestACrowdNeitherGrowsTheBucketsNorFreesOneWhoKeepsAsking(t *testing.T) {
	var b buckets[int]
	const pest = -1
	now := time.Now()
	b.take(pest, 1, now)
	for name := range 2 * maxBuckets {
		if b.take(name, 1, now) > 0 {
			t.Fatalf("newcomer %d was refused", name)
		}
		if name%(maxBuckets/4) == 0 && b.take(pest, 1, now) == 0 {
			t.Fatalf("the pest was let in after %d others", name)
		}
	}
	if held := b.cache.Len(); held > maxBuckets {
		t.Errorf("it holds %d buckets", held)
	}
}

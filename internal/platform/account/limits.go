package account

import (
	"database/sql"
	"time"

	"gauntlet/internal/platform/fault"
)

// Limits are what a caller may use. Zero means no limit.
type Limits struct {
	RequestsPerMinute int // of the key, or the person
	SubmissionsPerDay int // of its owner, through any key
	ActiveSubmissions int // likewise
}

// Overrides are one key's own limits. Nil leaves a limit to the server.
type Overrides struct {
	RequestsPerMinute *int `json:"requests_per_minute,omitempty" doc:"In place of the server's limit; 0 means none."`
	SubmissionsPerDay *int `json:"submissions_per_day,omitempty" doc:"In place of the server's limit; 0 means none."`
	ActiveSubmissions *int `json:"active_submissions,omitempty" doc:"In place of the server's limit; 0 means none."`
}

func (o Overrides) check() (problems []fault.Problem) {
	need := func(field string, limit *int) {
		if limit != nil && *limit < 0 {
			problems = append(problems, fault.Problem{Field: field, Message: "must be at least 0, which means no limit"})
		}
	}
	need("requests_per_minute", o.RequestsPerMinute)
	need("submissions_per_day", o.SubmissionsPerDay)
	need("active_submissions", o.ActiveSubmissions)
	return problems
}

func (o Overrides) over(usual Limits) Limits {
	or := func(own *int, usual int) int {
		if own != nil {
			return *own
		}
		return usual
	}
	return Limits{
		RequestsPerMinute: or(o.RequestsPerMinute, usual.RequestsPerMinute),
		SubmissionsPerDay: or(o.SubmissionsPerDay, usual.SubmissionsPerDay),
		ActiveSubmissions: or(o.ActiveSubmissions, usual.ActiveSubmissions),
	}
}

func toColumn(limit *int) sql.NullInt64 {
	if limit == nil {
		return sql.NullInt64{}
	}
	return sql.NullInt64{Int64: int64(*limit), Valid: true}
}

func fromColumn(limit sql.NullInt64) *int {
	if !limit.Valid {
		return nil
	}
	return new(int(limit.Int64))
}

// callerLimiter holds the rate of each limited key and person that has called this process.
type callerLimiter struct{ buckets[string] }

func (a *callerLimiter) spend(c Caller, now time.Time) error {
	name, who, limit := string(c.Key), "this key", c.Limits.RequestsPerMinute
	if c.Person != "" {
		name, who = string(c.Person), "this account"
	} else if c.Invitee.ID != "" {
		name, who = string(c.Invitee.ID), "this invitation"
	}
	if wait := a.take(name, limit, now); wait > 0 {
		return fault.New(fault.Busy, "rate_limited", "%s is over its limit of %d requests a minute", who, limit).
			WithHint("try again in %s, or ask an admin for a key with a higher limit", wait).WithRetryAfter(wait)
	}
	return nil
}

// Spend counts one request against the caller's rate, or refuses it. A refused request costs nothing.
// The count is in this process's memory, so each replica allows the whole rate.
func (k *Keys) Spend(c Caller) error { return k.callerLimiter.spend(c, time.Now()) }

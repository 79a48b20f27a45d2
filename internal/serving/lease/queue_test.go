package lease

import (
	"testing"

	"gauntlet/internal/platform/store/query"
)

func TestAPositionCountsOnlyOlderLeasesThatWaitForRoom(t *testing.T) {
	group := func(p Purpose, stage Stage, state admission, site string, older int64) query.CountActiveLeasesRow {
		return query.CountActiveLeasesRow{Purpose: string(p), Stage: string(stage), Admission: string(state), Site: site, Total: older + 1, Older: older}
	}
	got := positionAmong([]query.CountActiveLeasesRow{
		group(ForContestant, NoStage, needsPlace, "here", 0), // deployed
		group(ForContestant, StressCheck, needsPlace, "here", 0),
		group(ForContestant, Template, admitted, "here", 0),
		group(ForContestant, Template, needsPlace, "there", 1),
		group(ForContestant, Template, needsEngine, "here", 10),
		group(ForContestant, Template, needsMemory, "here", 100),
		group(ForContestant, Template, needsMemory, "there", 1000),
		group(ForContestant, Template, needsMembers, "here", 5),
		group(ForContestant, Upload, needsPlace, "here", 5),
		group(ForScorer, Template, needsMemory, "here", 5),
	}, "here")
	if want := (queuePosition{occupants: 3, ahead: 1111, forAPlace: 1, inSite: 110, forMemory: 100}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestOnlyChallengersNeedAPlace(t *testing.T) {
	ls := Leases{config: Config{MaxDeployed: 2}}
	challenger := Lease{Purpose: ForContestant}
	if !ls.hasPlace(challenger, 1) || ls.hasPlace(challenger, 2) || !ls.hasPlace(Lease{Purpose: ForContestant, Primary: true}, 2) || !ls.hasPlace(Lease{Purpose: ForScorer}, 2) {
		t.Error("want the limit to hold for a challenger, and for neither the primary lease nor a scorer")
	}
}

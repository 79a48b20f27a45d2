package submission

import (
	"path"
	"strings"

	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/serving/lease"
)

// shownTo takes out of a record what the viewer may not read. It works as the record is read, so it covers whatever is stored.
func (r Record) shownTo(viewer account.Caller) Record {
	if !viewer.Manages(r.DeveloperUID) {
		r = r.public()
	}
	// A voter could hold a reply's speed, length or ending against these. Those with a key can ask models by name, and so learn nothing new.
	if hasKey := viewer.Role == account.Admin || viewer.Role == account.Developer || viewer.Role == account.App; !hasKey && r.Status == lease.Deployed {
		r.Live, r.CutOffShare = nil, nil
	}
	r.DeveloperUID, r.StatusReason = viewer.NameFor(r.DeveloperUID), viewer.HideAddresses(r.StatusReason)
	return r
}

// public leaves out the causes of failures, which quote engines, clusters and the Hub, and where the weights are kept.
func (r Record) public() Record {
	r.StatusReason = PublicReason(r.Status, r.StatusReason)
	r.LanguageModel, r.RewardModel = withoutFolder(r.LanguageModel), withoutFolder(r.RewardModel)
	for _, name := range []**string{&r.ModelRepo, &r.BaseRepo, &r.Reward} {
		if *name != nil {
			*name = new(withoutFolder(**name))
		}
	}
	if r.WaitingReason != nil {
		r.WaitingReason = new(publicWait(*r.WaitingReason))
	}
	if r.Safety != nil {
		safety := *r.Safety
		safety.Judge, safety.Reason = withoutFolder(safety.Judge), publicWait(safety.Reason)
		if safety.State == Unmeasured && safety.Done < safety.Total {
			safety.Reason = "the evaluation did not finish"
		}
		r.Safety = &safety
	}
	return r
}

// PublicReason returns what anyone may read of a status's reason, which is "AGENT: WHAT HAPPENED: CAUSE".
// The cause is left out, unless it is a verdict's.
func PublicReason(status lease.Status, reason string) string {
	agent, rest, _ := strings.Cut(reason, ": ")
	end := strings.IndexAny(rest, ":;\n")
	switch {
	case end < 0 || agent == "auto deactivation":
		return reason
	case status == lease.Failed:
		return agent + ": " + rest[:end] + ": its owner can read why in its log"
	default:
		return agent + ": " + rest[:end]
	}
}

// publicWait returns what is waited for, without the cause that follows a colon.
func publicWait(reason string) string {
	what, _, _ := strings.Cut(reason, ": ")
	return strings.Replace(what, "this to pass", "an error to pass", 1)
}

// withoutFolder gives only the last name of a model that is in a folder or a bucket.
func withoutFolder(model string) string {
	if path.IsAbs(model) || recipe.InBucket(model) {
		return path.Base(model)
	}
	return model
}

package lease

import (
	"slices"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/serving/engine"
)

// Status is where a lease, and so its submission, is in its life. The five are fixed; finer detail is in its stage.
type Status string

// The statuses.
const (
	Pending  Status = "pending"
	Deployed Status = "deployed"
	Failed   Status = "failed"
	Inactive Status = "inactive"
	Torndown Status = "torndown"
)

var transitions = map[Status][]Status{
	Pending:  {Deployed, Failed, Inactive, Torndown},
	Deployed: {Inactive, Torndown},
	Inactive: {Deployed, Pending, Torndown},
	Failed:   {Pending, Torndown},
	Torndown: {Pending},
}

// Known reports whether s is one of the five.
func (s Status) Known() bool { return transitions[s] != nil }

// Check refuses a filter's status that is none of the five.
func (s Status) Check() error {
	if s.Known() {
		return nil
	}
	return fault.New(fault.Invalid, "invalid_filter", "%.20q is not a status", s).WithHint("use pending, deployed, failed, inactive or torndown")
}

// CanBecome reports whether a submission may go from s to next.
func (s Status) CanBecome(next Status) bool { return slices.Contains(transitions[s], next) }

// Stage is one step of the pipeline.
type Stage string

// The stages, in order.
const (
	Upload         Stage = "Uploader"
	UploadAMD      Stage = "UploaderAMD"
	Template       Stage = "Templater"
	Deploy         Stage = "Deployer"
	StressCheck    Stage = "StressChecker"
	FamilyFriendly Stage = "OfflineFamilyFriendlyTriggerPipeline"
	NoStage        Stage = ""
)

var stages = []Stage{Upload, UploadAMD, Template, Deploy, StressCheck, FamilyFriendly, NoStage}

// Next returns the stage after s: NoStage after the last, and the first after NoStage.
func (s Stage) Next() Stage { return stages[(slices.Index(stages, s)+1)%len(stages)] }

// StageName is the lease's stage as logs and records name it: the stages
// that depend on the engine carry its name.
func (l Lease) StageName() string { return l.nameOf(l.Stage) }

func (l Lease) nameOf(stage Stage) string {
	switch {
	case stage == StressCheck || stage == FamilyFriendly || stage == NoStage:
		return string(stage)
	case l.Recipe.IsBlend():
		return "Blend" + string(stage)
	case l.Dialect == engine.OpenAI:
		return "OpenAI" + string(stage)
	case l.Dialect == engine.LlamaCpp:
		return "LlamaCpp" + string(stage)
	default:
		return "VLLM" + string(stage)
	}
}

package trial

// Stall is why an open trial cannot move.
type Stall string

// The reasons.
const (
	Moving     Stall = ""
	Visitors   Stall = "visitors"    // its votes come from visitors, who do not decide
	NoUser     Stall = "no_user"     // the app does not name its voters
	FewVoters  Stall = "few_voters"  // its voters have cast all the votes that count
	OneSided   Stall = "one_sided"   // its votes are set aside
	Swipes     Stall = "swipes"      // its votes are swipes, and its goal is NoWorse
	NoChampion Stall = "no_champion" // the champion is out of the battles
)

// skips is the run of latest votes that brought a verdict no nearer, and the reason for the last.
type skips struct {
	Reason Stall `json:"reason"`
	Run    int   `json:"run"`
}

// stallingRun is how many such votes in a row stall a trial that has had good ones.
const stallingRun = 10

// Skip notes a vote that brings a verdict no nearer.
func (s Score) Skip(reason Stall) Score {
	s.Skipped = skips{Reason: reason, Run: min(s.Skipped.Run+1, stallingRun)}
	return s
}

// Stall returns why more votes like the latest would not move a trial.
func (r Rule) Stall(s Score) Stall {
	switch skipped := s.Skipped; {
	case skipped.Run == stallingRun, skipped.Run > 0 && s.Total() == 0, skipped.Reason == NoUser && s.Voters == 1:
		return skipped.Reason
	case r.VotesPerVoter > 0 && s.Voters > 0 && r.unusedVotes(s) <= 0:
		return FewVoters
	}
	return Moving
}

func (r Rule) unusedVotes(s Score) int64 { return s.Voters*r.VotesPerVoter - s.Total() }

// Advice says why the trial cannot move and what to do, in one short line.
func (s Stall) Advice() string {
	return map[Stall]string{
		Visitors:   "visitors' votes do not count: vote with an app's key, or set trial.visitors_decide",
		NoUser:     "the app sends no `user`, so all its votes are one voter's: send each person's id",
		FewVoters:  "the voters are too few: find new ones, or set trial.preset to personal, then deactivate and redeploy",
		OneSided:   "an app or voter always picks the same side: show both replies, and send the one that was picked",
		Swipes:     "swipes cannot show that a model is no worse: vote on battles, or submit it with no goal",
		NoChampion: "the champion is out of the battles: redeploy it, or promote another",
	}[s]
}

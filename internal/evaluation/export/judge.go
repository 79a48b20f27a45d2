package export

import "gauntlet/internal/evaluation/arena"

// judge gives each voter a name of their own, and "" to an imported vote that names none.
func (e Export) judge(v arena.Voter) string {
	switch {
	case v.Name == "":
		return ""
	case e.request.NameVoters:
		return v.App + "/" + v.Name
	default:
		return "voter_" + e.pseudonyms.Voter(v.App, v.Name)
	}
}

// app hides the app of someone who signed in, since that is their own name.
func (e Export) app(name string) string {
	if e.request.NameVoters {
		return name
	}
	return e.pseudonyms.App(name)
}

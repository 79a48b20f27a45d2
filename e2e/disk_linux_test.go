package e2e

import (
	"net/http"
	"testing"

	"golang.org/x/sys/unix"

	"gauntlet/internal/serving/lease"
	"gauntlet/internal/web/api"
)

// fillDisk makes the server's every write past the first page of a file fail, as a full disk or a spent quota does, until makeRoom is called.
func (p *process) fillDisk() (makeRoom func()) {
	var usual unix.Rlimit
	must(0, unix.Prlimit(p.cmd.Process.Pid, unix.RLIMIT_FSIZE, nil, &usual))
	must(0, unix.Prlimit(p.cmd.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 4096, Max: usual.Max}, nil))
	return func() { must(0, unix.Prlimit(p.cmd.Process.Pid, unix.RLIMIT_FSIZE, &usual, nil)) }
}

func TestOnAFullDiskWritesAreRefusedReadsGoOnAndAllResumes(t *testing.T) {
	t.Parallel()
	hub := tinyHub(t)
	p, ctx := launch(t, []string{engineEnv(t), "HF_ENDPOINT=" + hub.URL, "GAUNTLET_PIPELINE_ATTEMPTS=1", "GAUNTLET_PIPELINE_RETRY_DELAY=10ms", "GAUNTLET_SERVER_LOG_LEVEL=WARN"}, "serve"), t.Context()
	favourite := p.deploy("One.", "Two.")[0]
	voteOnce(t, p.Client, liking(favourite))
	waiting, signedIn := battleFor(t, p.Client, "patient"), browserOf(t, p.URL, p.Key)
	checking, answer := p.stallInStressCheck("Three.")
	hold := hub.HoldWeights()
	downloading := p.submit(tinyRecipe)
	<-hold.Reached

	makeRoom := p.fillDisk()
	answer()
	hold.Release()
	for _, err := range []error{
		errOf(p.Vote(ctx, *waiting.ID, voteFor(favourite.text, waiting))),
		errOf(p.Battle(ctx, api.NewBattle{Voter: "v", Conversation: hello}, "")),
		errOf(p.Submit(ctx, []byte(tinyRecipe), "")),
	} {
		wantProblem(t, err, http.StatusServiceUnavailable, "disk_full")
	}
	p.awaitOutput("disk is full")
	eventually(t, "the build gives up", func() bool { return len(p.entries("building")) == 0 })
	if r := p.record(favourite.id); r.NumWins != 1 || len(must(p.Leaderboard(ctx, nil))) != 2 || len(p.entries("artifacts")) > 0 {
		t.Errorf("got %d wins and the artifacts %v, want 1 and none", r.NumWins, p.entries("artifacts"))
	}
	must(p.Chat(ctx, favourite.id, hello))
	wantInOrder(t, signedIn.open("/leaderboard"), string(favourite.id))
	must(home{}.command("restore", "--check", home{data: p.data}.backUp(t)))

	makeRoom()
	if must(p.Vote(ctx, *waiting.ID, voteFor(favourite.text, waiting))); p.record(favourite.id).NumWins != 2 {
		t.Errorf("the refused vote, sent again, makes %d wins, want 2", p.record(favourite.id).NumWins)
	}
	p.await(checking.id, lease.Deployed)
	// The download has met the full disk. If there was room again by the time that this was recorded, it failed, and else it is tried again.
	eventually(t, "the download ends", func() bool { return p.record(downloading).Status != lease.Pending })
	if p.record(downloading).Status == lease.Failed {
		wantInOrder(t, p.log(downloading), "disk is full")
		must(p.Redeploy(ctx, downloading, ""))
	}
	p.await(downloading, lease.Deployed)
	p.wantNothingHalfMade()
}

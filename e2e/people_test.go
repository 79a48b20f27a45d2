package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/comparison"
	"gauntlet/internal/evaluation/promptset"
	"gauntlet/internal/platform/account"
)

// readyPairs asks people to compare model-1, model-2 and so on. A reply is a format for its prompt's number.
func readyPairs(prompts int, replies ...string) comparison.Spec {
	spec := comparing(prompts)
	spec.Judge = comparison.People
	for place, reply := range replies {
		model := comparison.ModelSpec{Name: fmt.Sprint("model-", place+1)}
		for i := 1; i <= prompts; i++ {
			model.Replies = append(model.Replies, promptset.Reply{ID: fmt.Sprint(i), Text: strings.ReplaceAll(reply, "%d", fmt.Sprint(i))})
		}
		spec.Models = append(spec.Models, model)
	}
	return spec
}

func (r remote) invite(id comparison.ID, name string) comparison.Invitation {
	return must(r.Invite(r.t.Context(), id, comparison.Guests{Names: []string{name}}))[0]
}

// accept follows an invitation's link in a new browser.
func (r remote) accept(t *testing.T, i comparison.Invitation) *browser {
	b := newBrowser(t, r.URL)
	b.open(must(url.Parse(i.URL)).RequestURI())
	b.submit()
	return b
}

var ballotToken = regexp.MustCompile(`name="token" value="([^"]*)"`)

func TestAnInvitedPersonVotesBlindOnEachPairOnceWithNoScript(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		ann := remote{Client: s.as("ann", account.Developer), t: t}
		// Of each prompt's six pairs, three are forfeits and one is identical.
		const prompts = 16
		id := ann.compare(readyPairs(prompts, "plain %d.", "**bold** %d.", "**bold** %d.", "")).ID
		link := ann.invite(id, "Kim")

		preview := newBrowser(t, s.URL)
		wantNone(t, preview.open(strings.TrimPrefix(link.URL, s.URL)), "question", "Kim", string(id))
		phone, laptop := s.accept(t, link), s.accept(t, link)
		boldFirst := 0
		for cast := range 2 * prompts {
			wantInOrder(t, phone.body, fmt.Sprintf("You have cast %d vote", cast), "question ", "<h2>Reply A", "<h2>Reply B")
			wantInOrder(t, phone.body, "<strong>bold</strong>")
			wantNone(t, phone.body, "model-", "/leaderboard")
			better, worse := "b", "a"
			if strings.Index(phone.body, "<strong>bold") < strings.Index(phone.body, "plain ") {
				better, worse = "a", "b"
				boldFirst++
			}
			laptop.open("/")
			phone.submit("winner", better, "reason", "It is bolder.")
			laptop.submit("winner", worse) // the same pair, on a page that was loaded before the vote
		}
		wantInOrder(t, phone.body, "no pairs left", "You have cast 32 votes")
		if boldFirst == 0 || boldFirst == 2*prompts {
			t.Errorf("one model was A %d times in %d", boldFirst, 2*prompts)
		}
		rates := map[string]float64{}
		for _, pair := range must(ann.ComparisonReport(t.Context(), id)).People.Pairs {
			rates[pair.A+" "+pair.B], rates[pair.B+" "+pair.A] = pair.WinRate, 1-pair.WinRate
		}
		if rates["model-2 model-1"] != 1 || rates["model-3 model-1"] != 1 {
			t.Errorf("got the win rates %v, want every vote against model-1", rates)
		}
		if all := must(ann.Invitations(t.Context(), id)); len(all) != 1 || all[0].Votes != 2*prompts || all[0].URL != "" {
			t.Errorf("got %+v, want one with %d votes and no link", all, 2*prompts)
		}
		if _, token, _ := strings.Cut(link.URL, "="); stored(s.data, token) {
			t.Error("the database holds the link itself")
		}
	})
}

func TestAnInvitationOpensOneComparisonUntilItIsRevoked(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		ctx := t.Context()
		ann, bob := remote{Client: s.as("ann", account.Developer), t: t}, s.as("bob", account.Developer)
		id, other := ann.compare(readyPairs(3, "One.", "Two.")).ID, ann.compare(readyPairs(2, "One.", "Two.")).ID
		link, ballot := ann.invite(id, "Kim"), "/comparisons/"+string(id)+"/vote"
		kim, lee := s.accept(t, link), s.accept(t, ann.invite(id, "Lee"))
		kims := ballotToken.FindStringSubmatch(kim.body)[1]
		wantInOrder(t, lee.submit("token", kims, "winner", "a"), "not given to you")
		wantInOrder(t, lee.open("/comparisons/"+string(other)+"/vote"), "no such comparison")
		lee.open(ballot)
		lee.submit("winner", "tie")
		kim.submit("winner", "both_bad")

		wantProblem(t, errOf(bob.Ballot(ctx, id)), http.StatusNotFound, "comparison_not_found")
		wantProblem(t, errOf(bob.RevokeInvitation(ctx, link.ID, false)), http.StatusNotFound, "invitation_not_found")
		if got := must(ann.RevokeInvitation(ctx, link.ID, false)); got.Votes != 1 {
			t.Errorf("got %+v, want its vote kept", got)
		}
		wantNone(t, kim.submit("winner", "a"), "Reply A")
		wantInOrder(t, kim.open(strings.TrimPrefix(link.URL, s.URL)), "has been withdrawn")
		must(ann.RevokeInvitation(ctx, link.ID, true))
		if all := must(ann.Invitations(ctx, id)); !all[0].Revoked || all[0].Votes != 0 || all[1].Revoked || all[1].Votes != 1 {
			t.Errorf("got %+v, want only Lee's vote and link left", all)
		}
		must(ann.DeleteComparison(ctx, id))
		wantInOrder(t, lee.open(ballot), "Sign in with a key")
	})
}

func TestTheOwnerChecksAJudgeByAPIAndInTheConsoleAsOneVoter(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		ctx := t.Context()
		s.restart(newHostedAPI(t).endpoints)
		id := s.compare(comparing(2, "s", "mm")).ID
		s.restart(func(s *settings.Settings) { s.Endpoints = nil })
		first := must(s.Ballot(ctx, id)).Pair
		wantProblem(t, errOf(s.VoteOnComparison(ctx, id, comparison.Choice{Token: first.Token, Winner: arena.Tie, Reason: "\x00"})), http.StatusUnprocessableEntity, "invalid_vote")
		var clicks sync.WaitGroup
		for range 4 {
			clicks.Go(func() {
				next, err := s.VoteOnComparison(ctx, id, comparison.Choice{Token: first.Token, Winner: arena.WinnerA})
				if err != nil || next.Cast != 1 || next.Pair.A == first.A || next.Pair.A == first.B {
					t.Errorf("got %+v and %v, want one vote and the other pair", next, err)
				}
			})
		}
		clicks.Wait()
		b := browserOf(t, s.URL, s.as("admin", account.Admin).Key)
		wantInOrder(t, b.open("/comparisons/"+string(id)+"/vote"), "You have cast 1 vote")
		b.submit("winner", "b")
		if last := must(s.Ballot(ctx, id)); last.Cast != 2 || last.Pair != nil {
			t.Errorf("got %+v, want two votes and no pair", last)
		}
	})
}

func TestForgettingAndRetentionEraseNamesAndReasonsAndKeepVotes(t *testing.T) {
	t.Parallel()
	s, ctx := start(t), t.Context()
	id := s.compare(readyPairs(2, "One.", "Two.")).ID
	kim, lee := s.invite(id, "Kim Kowalski"), s.invite(id, "Lee Lindqvist")
	s.accept(t, kim).submit("winner", "a", "reason", "Kim's reason")
	s.accept(t, lee).submit("winner", "a", "reason", "Lee's reason")
	must(s.VoteOnComparison(ctx, id, comparison.Choice{Token: must(s.Ballot(ctx, id)).Pair.Token, Winner: arena.Tie, Reason: "My reason"}))
	for _, v := range []arena.Voter{{App: account.InvitedApp, Name: string(kim.ID)}, {App: "admin", Name: "admin"}} {
		if got := must(s.Forget(ctx, v)).Count; got != 1 {
			t.Errorf("forgetting %v erased %d texts, want one", v, got)
		}
	}
	if stored(s.data, "Kowalski") || stored(s.data, "Kim's reason") || stored(s.data, "My reason") || !stored(s.data, "Lee's reason") {
		t.Error("want only Lee's words on the disk")
	}
	s.restart(func(s *settings.Settings) { s.Arena.Retention.Duration = time.Millisecond })
	eventually(t, "Lee's words are off the disk", func() bool { return !stored(s.data, "Lindqvist") && !stored(s.data, "Lee's reason") })
	wantInOrder(t, s.accept(t, lee).body, "Voting is over")
	if all := must(s.Invitations(ctx, id)); all[0].Votes != 1 || all[1].Votes != 1 {
		t.Errorf("got %+v, want a vote for each", all)
	}
}

func TestAVoterCountsInTrialsAsOnePersonFromAnyBrowser(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		ctx, challenger := t.Context(), s.deploy("One.", "Two.")[1].id
		link, key := s.invite("", "Kim"), s.as("lee", account.Voter).Key
		for _, b := range []*browser{s.accept(t, link), s.accept(t, link), browserOf(t, s.URL, key), browserOf(t, s.URL, key)} {
			b.submit("message", "Hello.")
			wantInOrder(t, b.submit("winner", "tie"), "A tie.")
			wantNone(t, b.body, "/leaderboard", "/models/")
		}
		if voters := must(s.Voters(ctx, "")); len(voters) != 2 || voters[0].Votes != 2 || s.record(challenger).Trial.Ties != 4 {
			t.Errorf("got %+v and the trial %+v, want two votes each, all in the trial", voters, s.record(challenger).Trial)
		}
		if got := must(s.Invitations(ctx, "")); len(got) != 1 || got[0].Votes != 2 {
			t.Errorf("got %+v, want one with two votes", got)
		}
		wantProblem(t, errOf(s.as("ann", account.Developer).RevokeInvitation(ctx, link.ID, true)), http.StatusNotFound, "invitation_not_found")
		if got := must(s.RevokeInvitation(ctx, link.ID, true)); got.Votes != 0 || s.record(challenger).Trial.Ties != 2 {
			t.Errorf("got %+v and the trial %+v, want its votes out", got, s.record(challenger).Trial)
		}
	})
}

func TestInABrowserAnOwnerInvitesAFriendWhoVotesOnAPhone(t *testing.T) {
	t.Parallel()
	s, chrome := start(t), chromium(t)
	id := s.compare(readyPairs(2, strings.Repeat("A long reply. ", 200), "```\n"+strings.Repeat("wide ", 99)+"\n```")).ID
	owner := newTab(t, chrome, s.URL)
	owner.signIn(s.Key)
	owner.open("/comparisons/" + string(id) + "/invitations")
	owner.fill("names", "Kim"+kb.Enter)
	owner.see("Copy these links")

	kim := newTab(t, chrome, "")
	kim.do(chromedp.EmulateViewport(360, 700))
	kim.open(owner.text(".secret"))
	kim.reach("Start voting")
	kim.see("Which reply is better?", "Reply B")
	kim.until(`document.documentElement.scrollWidth == 360`)
	kim.fill("reason", "1 or 2"+kb.Enter+"3")
	kim.until(`document.querySelector("textarea").value == %s`, "1 or 2\n3")
	kim.press(kb.Tab + kb.Enter)
	kim.see("You have cast 1 vote")
	kim.until(`scrollY == 0 && document.querySelector("textarea").value == ""`)
	kim.press("2")
	kim.see("no pairs left", "You have cast 2 votes")
}

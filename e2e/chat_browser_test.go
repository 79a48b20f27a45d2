package e2e

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"gauntlet/internal/platform/account"
	"gauntlet/internal/serving/engine/enginetest"
	"gauntlet/internal/testenv"
)

// failingProxy stands before a server. While status is set, it answers with a page of its own.
func failingProxy(t *testing.T, target string) (address string, status *atomic.Int32) {
	status = new(atomic.Int32)
	forward := httputil.NewSingleHostReverseProxy(must(url.Parse(target)))
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if code := int(status.Load()); code != 0 {
			w.WriteHeader(code)
			fmt.Fprintf(w, "<html><body><h1>%s</h1></body></html>", http.StatusText(code))
			return
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	return proxy.URL, status
}

// wantDraft ignores line ends, since the test's Enter types one even where the page takes the key.
func (p *tab) wantDraft(text string) {
	p.t.Helper()
	p.until(`document.querySelector("#composer textarea").value.replaceAll("\n", "") == %s`, text)
}

func chattersJourney(t *testing.T, chrome context.Context) {
	s := start(t, openVoting)
	reply := "## Soup\n\n**Boil** it. <b id=raw>x</b> ![](/x.png)\n\n" + strings.Repeat("- Stir\n", 60)
	one, two := s.deployStreaming(reply), s.deployStreaming(reply)
	resume, _ := two.pauseAfter(strings.Index(reply, "- Stir"))
	address, status := failingProxy(t, s.URL)
	p := newTab(t, chrome, address)
	p.do(chromedp.EmulateViewport(390, 740))
	p.open("/?character=assistant")

	status.Store(http.StatusGatewayTimeout)
	p.fill("message", "A soup?"+kb.Enter)
	p.see("error 504", "Assistant")
	status.Store(0)
	p.press(kb.Enter)
	p.until(`document.querySelectorAll("[data-state=writing] .markdown strong").length == 2 && !document.querySelector("#raw, .markdown img")`)
	status.Store(http.StatusBadGateway)
	p.see("error 502", "A soup?", "Boil")
	p.until(`document.querySelector("#toast").getBoundingClientRect().bottom < document.querySelector("#composer").getBoundingClientRect().top`)
	status.Store(0)

	p.press("it is" + kb.Enter)
	p.until(`document.dispatchEvent(new Event("visibilitychange")) && Object.values(sessionStorage).join().includes("it is")`)
	p.do(chromedp.Reload())
	p.see("Writing…", "A soup?", "Boil")
	p.wantDraft("it is")
	resume()
	p.see("A is better")
	p.until(`[...document.querySelectorAll(".reply > h2")].map(e => e.getBoundingClientRect()).filter(
		(r, _, [a]) => r.top == a.top && r.top > 0 && r.bottom < innerHeight / 2 && r.left + 50 < innerWidth).length == 2`)
	p.press(" for ")
	must(evaluate[bool](p, `!document.activeElement.blur()`))
	p.press("4 people" + kb.Enter)
	p.wantDraft("it is for 4 people")

	key := s.as("kim", account.Voter).Key
	p.reach("Sign in")
	p.fill("key", key+kb.Enter)
	p.see("Sign out", "A soup?", "A is better")
	p.wantDraft("it is for 4 people")
	if votes := s.record(one.id).NumBattles; votes != 0 {
		t.Fatalf("typing cast %d votes", votes)
	}
	p.press(kb.Escape + "2")
	p.see("your pick")
	p.wantDraft("it is for 4 people")

	db, _ := s.readers()
	must(db.Pool().ExecContext(t.Context(), "delete from sessions"))
	p.fill("message", kb.ArrowRight+kb.Enter)
	p.fill("key", key+kb.Enter)
	p.see("your pick")
	p.wantDraft("it is for 4 people")

	paste := strings.Repeat("word ", 1000) + "end."
	p.fill("message", "")
	must(evaluate[bool](p, `document.execCommand("insertText", false, %s)`, paste))
	two.hang()
	p.press(kb.Enter)
	p.see(paste)
	p.wantDraft("")
	p.reach("Stop")
	p.see("You stopped the replies", paste)

	p.open("/chats")
	p.see("A soup?")
	must(evaluate[bool](p, `!history.back()`))
	p.see("A soup?", "You stopped the replies")
}

// It takes over a minute, which is how long nginx waits for an answer.
func TestAChatOutlastsNginxsTimeoutAndItsErrorPagesBlankNothing(t *testing.T) {
	t.Parallel()
	s := start(t)
	address := testenv.Nginx(t, s.URL)
	s.settings.Server.Listen = strings.TrimPrefix(s.URL, "http://")
	s.settings.Arena.ReplyTimeout.Duration, s.settings.Arena.SecondReplyWait.Duration = 5*time.Minute, 5*time.Minute
	key := s.Key
	s.restart()
	s.Key = key
	quick, slow := s.deployStreaming("Quick brown fox."), s.deployStreaming("Slow green turtle.")
	resume, _ := slow.pauseAfter(len("Slow green"))

	chrome := chromium(t)
	p := newTab(t, chrome, address)
	p.signIn(key)
	p.fill("message", "Who is faster?"+kb.Enter)
	p.see("Slow gre", "Quick br") // nginx's buffers hold nothing back

	asked := make(chan context.Context, 1)
	quick.SetReply(func(call enginetest.Call) enginetest.Answer {
		asked <- call.Context
		return untilAbandoned(call)
	})
	tryout := newTab(t, chrome, address)
	tryout.signIn(key)
	tryout.open("/models/" + string(quick.id) + "/chat")
	tryout.fill("message", "Still there?"+kb.Enter)
	<-(<-asked).Done()
	tryout.see("error 504", "See how a reply is made")
	wantInOrder(t, tryout.text("textarea"), "Still there?")

	resume()
	p.see("Slow green turtle.", "Quick brown fox.", "A is better")
	s.stop()
	p.press(kb.Escape + "1")
	p.see("error 502", "Who is faster?", "A is better")
	s.run()
	p.press("1")
	p.see("your pick")
}

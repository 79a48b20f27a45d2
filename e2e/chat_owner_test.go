package e2e

import (
	"context"
	"fmt"
	"html"
	"image/color"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"gauntlet/internal/evaluation/character"
	"gauntlet/internal/evaluation/character/cardtest"
	"gauntlet/internal/evaluation/chat"
	"gauntlet/internal/platform/account"
)

func TestADevelopersChatsLeaveWithThem(t *testing.T) {
	t.Parallel()
	s := start(t, openVoting)
	s.deploy("One.", "Two.")
	key := s.as("ada", account.Developer).Key
	b := browserOf(t, s.URL, key)
	page := b.say("character", "basil", "message", "My secret.")
	b.request(http.MethodPost, "/logout", "")
	wantNone(t, b.open("/chats")+b.open(page), "My secret.")
	b.request(http.MethodPost, "/login", fields("key", s.as("kim", account.Voter).Key))
	wantNone(t, b.open("/chats")+b.open(page), "My secret.")

	elsewhere := browserOf(t, s.URL, key)
	elsewhere.awaitText(page, "A is better")
	wantInOrder(t, elsewhere.submit("winner", "a"), "My secret.", "Your vote is in")
}

func TestAnOperatorsChatAndFormsStayInTheirArena(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.newArena("second").deploy("One.", "Two.")
	b := browserOf(t, s.URL, s.Key)
	wantInOrder(t, b.open("/submit?arena=second"), `action="/submit?arena=second"`)
	wantInOrder(t, b.open("/"), `action="/chats?arena=second"`)
	page := b.say("character", "basil", "message", "Over here.")
	wantNone(t, b.open("/chats?arena=default"), "Over here.")
	b.awaitText(page, "A is better")
}

func TestSigningInWithAProviderReturnsToTheVisitorsChat(t *testing.T) {
	t.Parallel()
	s, p := startWithProvider(t, openVoting)
	s.deploy("One.", "Two.")
	b := newBrowser(t, p.publicURL)
	page := b.say("character", "basil", "message", "Before signing in.")
	p.expect(login{claims: verified("bo@example.com")})
	b.open(page)
	for range 2 { // to the sign-in page, and from there to the provider
		link := regexp.MustCompile(`href="([^"]*\?next=[^"]*)"`).FindStringSubmatch(b.body)[1]
		b.open(strings.TrimPrefix(html.UnescapeString(link), b.base))
	}
	if wantInOrder(t, b.body, "bo@example.com", "Before signing in."); b.Request.URL.Path != page {
		t.Errorf("came back to %s, want %s", b.Request.URL, page)
	}
}

func TestAChatShowsItsOwnCharacterAndCutsNoName(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.deploy("One.")
	var last character.Character
	for i := range 31 {
		last = must(s.ImportCharacter(t.Context(), cardtest.PNG(color.White,
			cardtest.Text("chara", fmt.Sprintf(`{"name": "Wren", "description": "A pilot.", "first_mes": "Flight %d."}`, i)))))
	}
	b := browserOf(t, s.URL, s.Key)
	b.say("character", string(last.ID), "message", "Hello!")
	header, _, _ := strings.Cut(b.body, `class="picks"`)
	wantInOrder(t, header, "/characters/"+string(last.ID)+"/picture", "Flight 30.")
	wantNone(t, header, character.BuiltIn()[0].Tagline)

	name := strings.Repeat("é", character.MaxName+1)
	wantInOrder(t, b.open("/?name="+name), `value="`+name+`"`, fmt.Sprint("the limit is ", character.MaxName))
}

func TestAVoterAtTheLimitOfChatsGoesOnInOldOnesAndLosesNoMessage(t *testing.T) {
	t.Parallel()
	s := start(t, openVoting)
	s.deploy("One.")
	b := newBrowser(t, s.URL)
	b.open("/")
	b.submit("message", "The first.")
	page := b.Request.URL.Path
	copyChat(t.Context(), s, chat.MaxPerVoter-1)

	b.open("/")
	wantInOrder(t, b.submit("message", "One too many."), "limit of 500 chats", "One too many.</textarea>")
	b.open(page)
	wantInOrder(t, b.submit("message", "The second."), "The first.", "The second.</p>")
	b.request(http.MethodPost, page+"/delete", "")
	b.open("/")
	wantInOrder(t, b.submit("message", "Room again."), "Room again.</p>")
}

func copyChat(ctx context.Context, s *server, copies int) {
	db, _ := s.readers()
	must(db.Pool().ExecContext(ctx, `with recursive copies (n) as (select 1 union all select n + 1 from copies where n < $1)
		insert into chats select id || n, arena, app, voter, character_id, bot_name, title, shared, updated_at, opening from chats, copies`, copies))
}

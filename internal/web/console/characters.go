package console

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/a-h/templ"

	"gauntlet/internal/evaluation/character"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/web"
)

const galleryRows = 60

// gallery is the characters page.
type gallery struct {
	Characters []character.Character
	Next       character.ID
	Search     string
	Added      *character.Character // by the form that led here
	ChatPage   string               // where the viewer can chat with one; empty if nowhere

	Draft         character.Draft
	DraftRefusal  *fault.Error
	ImportRefusal *fault.Error
}

func (c *Console) showGallery(w http.ResponseWriter, r *http.Request, caller account.Caller, g gallery, refusal error) (_ templ.Component, err error) {
	ctx, q := r.Context(), r.URL.Query()
	g.Search = q.Get("search")
	if g.Characters, err = c.Characters.Search(ctx, caller.Arena, g.Search, character.ID(q.Get("after")), galleryRows+1); err != nil {
		return nil, err
	}
	if g.ChatPage, err = c.chatPage(ctx, caller); err != nil {
		return nil, err
	}
	if added, err := c.Characters.Get(ctx, caller.Arena, character.ID(q.Get("added"))); err == nil { // it may be deleted by now
		g.Added = &added
	}
	if len(g.Characters) > galleryRows {
		g.Characters, g.Next = g.Characters[:galleryRows], g.Characters[galleryRows-1].ID
	}
	if refusal != nil {
		return c.refuse(w, r, caller, refusal, galleryPage(g))
	}
	return galleryPage(g), nil
}

// chatPage is the arena or, for a developer who may not vote, the chat of their newest deployed submission.
func (c *Console) chatPage(ctx context.Context, caller account.Caller) (string, error) {
	if c.Battles.MayVote(caller) {
		return "/", nil
	}
	own, err := submission.List(ctx, c.DB.Queries, submission.Filter{Status: lease.Deployed, Limit: 1}.ManagedBy(caller))
	if len(own) == 0 {
		return "", err
	}
	return modelURL(own[0].ID) + "/chat", err
}

func (g gallery) chatWith(ch character.Character) string {
	return g.ChatPage + "?character=" + url.QueryEscape(string(ch.ID))
}

func addedURL(ch character.Character) string {
	return "/characters?added=" + url.QueryEscape(string(ch.ID))
}

func (c *Console) characters(w http.ResponseWriter, r *http.Request, caller account.Caller) (templ.Component, error) {
	return c.showGallery(w, r, caller, gallery{}, nil)
}

func (c *Console) createCharacter(w http.ResponseWriter, r *http.Request, caller account.Caller) (templ.Component, error) {
	draft := character.Draft{
		Name: typed(r, "name"), Tagline: typed(r, "tagline"),
		Persona: typed(r, "persona"), Scenario: typed(r, "scenario"), Greeting: typed(r, "greeting"),
	}
	made, err := c.Characters.Create(r.Context(), caller, draft)
	if err != nil {
		return c.showGallery(w, r, caller, gallery{Draft: draft, DraftRefusal: fault.From(err)}, err)
	}
	if c.Battles.MayVote(caller) {
		return leave(w, r, chatURL(made))
	}
	return leave(w, r, addedURL(made))
}

func (c *Console) importCharacter(w http.ResponseWriter, r *http.Request, caller account.Caller) (templ.Component, error) {
	var imported character.Character
	file, err := uploaded(r)
	if err == nil {
		imported, err = c.Characters.Import(r.Context(), caller, file)
	}
	if err != nil {
		_, _ = io.Copy(io.Discard, r.Body) // a browser shows no answer until it has sent all
		return c.showGallery(w, r, caller, gallery{ImportRefusal: fault.From(err)}, err)
	}
	return leave(w, r, addedURL(imported))
}

// uploaded returns the card that is the form's one file.
func uploaded(r *http.Request) ([]byte, error) {
	parts, err := r.MultipartReader()
	var file io.Reader
	if err == nil {
		file, err = parts.NextPart()
	}
	if err != nil {
		return nil, fault.New(fault.Invalid, "no_file", "no file arrived").WithHint("choose a card, and try again")
	}
	return character.LoadCard(web.Upload{Body: file})
}

func (c *Console) deleteCharacter(w http.ResponseWriter, r *http.Request, caller account.Caller) (templ.Component, error) {
	if err := c.Characters.Delete(r.Context(), caller, character.ID(r.PathValue("id"))); err != nil {
		return nil, err
	}
	return leave(w, r, "/characters")
}

func (c *Console) picture(w http.ResponseWriter, r *http.Request, caller account.Caller) (templ.Component, error) {
	jpeg, err := c.Characters.Picture(r.Context(), caller.Arena, character.ID(r.PathValue("id")))
	if err == nil {
		w.Header().Set("Content-Type", "image/jpeg")
		w.Header().Set("Cache-Control", "private, max-age=3600")
		_, _ = w.Write(jpeg) //nolint:gosec // we encoded it
	}
	return nil, err
}

func chatURL(ch character.Character) string { return "/?character=" + url.QueryEscape(string(ch.ID)) }

func characterURL(ch character.Character) string {
	return "/characters/" + url.PathEscape(string(ch.ID))
}

// excerpt is the start of the persona, as a model reads it, unless the tagline says that already.
func excerpt(ch character.Character) string {
	start := fmt.Sprintf("%.240s", strings.Join(strings.Fields(ch.Opening("You").Memory), " "))
	if ch.Tagline != "" && strings.HasPrefix(start, strings.TrimSuffix(ch.Tagline, "…")) {
		return ""
	}
	return start
}

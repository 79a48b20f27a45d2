package api

import (
	"context"

	"github.com/danielgtaylor/huma/v2"

	"gauntlet/internal/evaluation/character"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/web"
)

func (a *API) characterRoutes() {
	handle(a, route{"import-character", "POST /characters", web.KeyHolders, "Add the character in a card; the same card again gives the same character"}, a.importCharacter)
	handle(a, route{"list-characters", "GET /characters", web.Everyone, "List the characters, the built-in ones first"}, a.listCharacters)
	handle(a, route{"get-character", "GET /characters/{id}", web.Everyone, "Read a character"}, a.getCharacter)
	handle(a, route{"get-opening", "GET /characters/{id}/opening", web.Everyone, "Get the conversation that a chat with a character starts from"}, a.getOpening)
	handle(a, route{"get-picture", "GET /characters/{id}/picture", web.Everyone, "Get a character's picture"}, a.getPicture)
	handle(a, route{"delete-character", "DELETE /characters/{id}", web.KeyHolders, "Delete your character"}, a.deleteCharacter)

	paths, file := a.huma.OpenAPI().Paths, &huma.MediaType{Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}}
	paths[Prefix+"/characters"].Post.RequestBody = &huma.RequestBody{
		Description: "A Character Card of version 1, 2 or 3, as a JSON, PNG or CHARX file.", Required: true,
		Content: map[string]*huma.MediaType{"application/octet-stream": file},
	}
	paths[Prefix+"/characters/{id}/picture"].Get.Responses["200"] = &huma.Response{
		Description: "A small square.", Content: map[string]*huma.MediaType{"image/jpeg": file},
	}
}

// Meeting is the query that says whom a character's texts are filled in for.
type Meeting struct {
	UserName string `query:"user_name" doc:"What the user is called in the character's texts. The default is You."`
}

// Deleted answers the deleting of a character.
type Deleted struct {
	ID      character.ID `json:"id"`
	Deleted bool         `json:"deleted"`
}

type (
	cardInput struct {
		Meeting
		upload web.Upload
	}
	charactersInput struct {
		Paging
		Meeting
	}
	characterInput struct {
		ID character.ID `path:"id"`
	}
	meetingInput struct {
		ID character.ID `path:"id"`
		Meeting
	}
)

// Resolve takes the body unread, since huma would hold all of it in memory.
func (in *cardInput) Resolve(ctx huma.Context) []error {
	in.upload.Body = ctx.BodyReader()
	return nil
}

func (a *API) importCharacter(ctx context.Context, caller account.Caller, in *cardInput) (character.Character, error) {
	file, err := character.LoadCard(in.upload)
	if err != nil {
		return character.Character{}, err
	}
	c, err := a.Characters.Import(ctx, caller, file)
	return c.Filled(in.UserName), err
}

func (a *API) listCharacters(ctx context.Context, caller account.Caller, in *charactersInput) (Page[character.Character], error) {
	characters, err := a.Characters.List(ctx, caller.Arena, character.ID(in.Cursor), in.Limit+1)
	for i, c := range characters {
		c.Owner = caller.NameFor(c.Owner)
		characters[i] = c.Filled(in.UserName)
	}
	return pageOf(characters, in.Limit, func(last int) string { return string(characters[last].ID) }), err
}

func (a *API) getCharacter(ctx context.Context, caller account.Caller, in *meetingInput) (character.Character, error) {
	c, err := a.Characters.Get(ctx, caller.Arena, in.ID)
	c.Owner = caller.NameFor(c.Owner)
	return c.Filled(in.UserName), err
}

func (a *API) getOpening(ctx context.Context, caller account.Caller, in *meetingInput) (prompt.Conversation, error) {
	c, err := a.Characters.Get(ctx, caller.Arena, in.ID)
	return c.Opening(in.UserName), err
}

func (a *API) getPicture(ctx context.Context, caller account.Caller, in *characterInput) (func(huma.Context), error) {
	picture, err := a.Characters.Picture(ctx, caller.Arena, in.ID)
	return func(ctx huma.Context) {
		ctx.SetHeader("Content-Type", "image/jpeg")
		_, _ = ctx.BodyWriter().Write(picture) // the client may have gone
	}, err
}

func (a *API) deleteCharacter(ctx context.Context, caller account.Caller, in *characterInput) (Deleted, error) {
	return Deleted{ID: in.ID, Deleted: true}, a.Characters.Delete(ctx, caller, in.ID)
}

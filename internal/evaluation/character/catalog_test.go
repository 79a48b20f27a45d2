package character

import (
	"bytes"
	"fmt"
	"image/color"
	"image/jpeg"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"gauntlet/internal/evaluation/character/cardtest"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/storetest"
	"gauntlet/internal/testenv"
)

const ada = `{"spec": "chara_card_v2", "data": {"name": "Ada", "description": "A pilot.\u0000", "post_history_instructions": "Be brief."}}`

var (
	dev     = account.Caller{Arena: account.DefaultArena, Owner: "dev", Role: account.Developer}
	app     = account.Caller{Arena: account.DefaultArena, Owner: "app", Role: account.App}
	admin   = account.Caller{Arena: account.DefaultArena, Owner: "admin", Role: account.Admin}
	visitor = account.Caller{Arena: account.DefaultArena, Role: account.Visitor}
)

func eachCatalog(t *testing.T, test func(*testing.T, Catalog)) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, db *store.DB) { test(t, Catalog{DB: db}) })
}

func errOf[T any](_ T, err error) error { return err }

func wantFault(t *testing.T, err error, code fault.Code) {
	t.Helper()
	if !fault.Is(err, code) {
		t.Errorf("got %v, want %s", err, code)
	}
}

func TestTheSameCardGivesTheSameCharacterAndKeepsItsPicture(t *testing.T) {
	eachCatalog(t, func(t *testing.T, catalog Catalog) {
		ctx := t.Context()
		plain := must(catalog.Import(ctx, dev, []byte(ada)))
		wantFault(t, errOf(catalog.Picture(ctx, account.DefaultArena, plain.ID)), "picture_not_found")

		pictured := must(catalog.Import(ctx, dev, cardtest.PNG(color.Transparent, cardtest.Text("chara", ada))))
		again := must(catalog.Import(ctx, dev, []byte(ada)))
		if plain.HasPicture || !again.HasPicture || plain.ID != pictured.ID || len(again.Notes) != 1 || !reflect.DeepEqual(must(catalog.Get(ctx, account.DefaultArena, plain.ID)), pictured) {
			t.Errorf("got %+v, then %+v, then %+v", plain, pictured, again)
		}
		picture := must(jpeg.Decode(bytes.NewReader(must(catalog.Picture(ctx, account.DefaultArena, plain.ID)))))
		if red, _, _, _ := picture.At(9, 9).RGBA(); picture.Bounds().Dx() != pictureSide || picture.Bounds().Dy() != pictureSide || red < 0xc000 {
			t.Errorf("got a picture of %v in %v, want a light square", picture.Bounds(), picture.At(9, 9))
		}
		if theirs := must(catalog.Import(ctx, app, []byte(ada))); theirs.ID == plain.ID || theirs.Owner != "app" {
			t.Errorf("another owner got %+v", theirs)
		}
	})
}

func TestABadPictureDoesNotLoseTheCard(t *testing.T) {
	eachCatalog(t, func(t *testing.T, catalog Catalog) {
		file := cardtest.PNG(color.White, cardtest.Text("chara", ada))
		const width, height, firstPixels = 16, 20, 41
		for note, offsets := range map[string][]int{"25 million pixels": {width + 2, height + 2}, "damaged": {firstPixels}} {
			bad := slices.Clone(file)
			for _, offset := range offsets {
				bad[offset] = 0xff
			}
			if c := must(catalog.Import(t.Context(), dev, bad)); c.HasPicture || c.Persona != "A pilot." || !strings.Contains(c.Notes[len(c.Notes)-1], note) {
				t.Errorf("got %+v, want a note with %q", c, note)
			}
		}
	})
}

func TestOnlyItsOwnerOrAnAdminDeletesACharacter(t *testing.T) {
	eachCatalog(t, func(t *testing.T, catalog Catalog) {
		ctx, file := t.Context(), cardtest.PNG(color.White, cardtest.Text("chara", ada))
		wantFault(t, errOf(catalog.Import(ctx, visitor, file)), "key_required")
		wantFault(t, errOf(catalog.Create(ctx, visitor, Draft{Name: "Ada", Persona: "A pilot."})), "key_required")
		wantFault(t, catalog.Delete(ctx, admin, "wren"), "character_built_in")
		wantFault(t, catalog.Delete(ctx, admin, "a\x00\xff"), "character_not_found")
		for _, caller := range []account.Caller{app, admin} {
			id := must(catalog.Import(ctx, app, file)).ID
			wantFault(t, catalog.Delete(ctx, visitor, id), "key_required")
			wantFault(t, catalog.Delete(ctx, dev, id), "not_owner")
			if err := catalog.Delete(ctx, caller, id); err != nil {
				t.Fatal(err)
			}
			wantFault(t, errOf(catalog.Get(ctx, account.DefaultArena, id)), "character_not_found")
			wantFault(t, errOf(catalog.Picture(ctx, account.DefaultArena, id)), "picture_not_found")
		}
	})
}

func TestPagesOfAnySizeListTheBuiltInFirst(t *testing.T) {
	eachCatalog(t, func(t *testing.T, catalog Catalog) {
		for _, name := range []string{"Wren", "静", "Ada"} {
			must(catalog.Create(t.Context(), dev, Draft{Name: name, Persona: "Someone."}))
		}
		for limit := 1; limit <= 8; limit++ {
			var names []string
			for page := must(catalog.List(t.Context(), account.DefaultArena, "", limit)); len(page) > 0; page = must(catalog.List(t.Context(), account.DefaultArena, page[len(page)-1].ID, limit)) {
				for _, c := range page[:min(len(page), limit)] {
					names = append(names, c.Name)
				}
			}
			if got := strings.Join(names, " "); got != "Wren Basil Pip Morrow Assistant Ada 静 Wren" {
				t.Errorf("pages of %d gave %s", limit, got)
			}
		}
	})
}

func TestAnOwnerCannotPassTheLimitEvenInARace(t *testing.T) {
	eachCatalog(t, func(t *testing.T, catalog Catalog) {
		create := func(caller account.Caller, n int) error {
			return errOf(catalog.Create(t.Context(), caller, Draft{Name: fmt.Sprint(n), Persona: "Someone."}))
		}
		var refused atomic.Int32
		var creators sync.WaitGroup
		if err := create(dev, 0); err != nil {
			t.Fatal(err)
		}
		for n := range MaxPerOwner + 9 {
			creators.Go(func() {
				if fault.Is(create(dev, n+1), "too_many_characters") {
					refused.Add(1)
				}
			})
		}
		creators.Wait()
		if refused.Load() != 10 {
			t.Errorf("%d were refused, want 10", refused.Load())
		}
		for what, err := range map[string]error{
			"a repeat": create(dev, 0), "another owner": create(app, 0), "an admin": create(account.Caller{Arena: account.DefaultArena, Owner: "dev", Role: account.Admin}, -1),
		} {
			if err != nil {
				t.Errorf("%s was refused: %v", what, err)
			}
		}
	})
}

func TestPublishedCardsImport(t *testing.T) {
	dir := testenv.Shared(t, "data", "cards")
	eachCatalog(t, func(t *testing.T, catalog Catalog) {
		load := func(name string) Character {
			return must(catalog.Import(t.Context(), dev, must(os.ReadFile(dir+"/"+name))))
		}
		if text, picture := load("hypatia.json"), load("hypatia.png"); text.ID != picture.ID || !picture.HasPicture {
			t.Errorf("the JSON gave %+v, and the PNG %+v", text, picture)
		}
		if talk := load("darwin.json").Opening("Sam"); !strings.HasPrefix(talk.Prompt, "Sam: How did you") || !strings.Contains(talk.Prompt, "\nCharles Darwin: It was not") {
			t.Errorf("got %+v", talk)
		}
	})
}

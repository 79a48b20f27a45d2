package e2e

import (
	"bufio"
	"fmt"
	"image/color"
	"image/jpeg"
	"net"
	"net/http"
	"strings"
	"testing"

	"gauntlet/internal/client"
	"gauntlet/internal/evaluation/character/card"
	"gauntlet/internal/evaluation/character/cardtest"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/web"
)

func TestALargeCardReachesThePromptWithItsNamesFilledOnce(t *testing.T) {
	t.Parallel()
	s, ctx := start(t, openVoting), t.Context()
	id, visitor := s.deploy("Hi.")[0].id, client.Client{URL: s.URL}
	ada := must(s.as("app", account.App).ImportCharacter(ctx, cardtest.PNG(color.White,
		cardtest.Chunk("tEXt", "workflow\x00"+strings.Repeat(" ", web.MaxBody)),
		cardtest.Text("chara", `{"name": "Ada", "description": "<BOT> flies with {{user}}.", "first_mes": "Hop in, {{User}}."}`))))
	if listed := must(visitor.Characters(ctx)); listed[len(listed)-1].Persona != "Ada flies with You." || ada.Greeting != "Hop in, You." {
		t.Errorf("imported %+v, and listed %+v", ada, listed)
	}
	for _, user := range []string{"Sam", "{{char}}"} {
		answer := must(s.Chat(ctx, id, must(visitor.Opening(ctx, ada.ID, user))))
		wantInOrder(t, answer.ModelInput, "Ada flies with "+user+".", "Hop in, "+user+".")
	}
	picture := call(t, visitor, http.MethodGet, "/api/v1/characters/"+string(ada.ID)+"/picture", "")
	if _, err := jpeg.Decode(strings.NewReader(picture.body)); err != nil || picture.Header.Get("Content-Type") != "image/jpeg" {
		t.Errorf("the picture came as %s (%v)", picture.Header.Get("Content-Type"), err)
	}
}

func TestAnArchiveOfManyUnusedPicturesIsImportedByEveryWayIn(t *testing.T) {
	t.Parallel()
	s := start(t)
	archive := func(name string) []byte { return cardtest.CHARX(name, cardtest.PNG(color.White), card.MaxSize) }
	must(s.ImportCharacter(t.Context(), archive("Api")))
	must(runWith(s.Client, "characters", "import", written(t, archive("Command"))))
	browserOf(t, s.URL, s.Key).request(http.MethodPost, "/characters/import",
		"--part\r\nContent-Disposition: form-data; name=card; filename=a.charx\r\n\r\n"+string(archive("Console"))+"\r\n--part--\r\n",
		"Content-Type", "multipart/form-data; boundary=part")
	var pictured []string
	for _, c := range must(s.Characters(t.Context())) {
		if c.HasPicture && c.Owner != "" {
			pictured = append(pictured, c.Name)
		}
	}
	if got := strings.Join(pictured, " "); got != "Api Command Console" {
		t.Errorf("got %q with their pictures", got)
	}
}

// Each request announces a body and sends none, so an answer proves that none was read.
func TestABodyIsRefusedBeforeItIsRead(t *testing.T) {
	t.Parallel()
	s := start(t, openVoting)
	for _, tc := range []struct {
		path, key    string
		size, status int
	}{
		{"/api/v1/characters", "", card.MaxArchive, http.StatusUnauthorized},
		{"/api/v1/characters", s.Key, 2 * card.MaxArchive, http.StatusRequestEntityTooLarge},
		{"/api/v1/submissions", s.Key, web.MaxBody + 1, http.StatusRequestEntityTooLarge},
	} {
		conn := must(net.Dial("tcp", strings.TrimPrefix(s.URL, "http://")))
		fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: gauntlet\r\nAuthorization: %s\r\nContent-Length: %d\r\n\r\n", tc.path, tc.key, tc.size)
		got, err := http.ReadResponse(bufio.NewReader(conn), nil)
		if err != nil {
			t.Fatal(err)
		}
		if got.StatusCode != tc.status {
			t.Errorf("%d bytes for %s got %s, want %d", tc.size, tc.path, got.Status, tc.status)
		}
		_, _ = got.Body.Close(), conn.Close()
	}
}

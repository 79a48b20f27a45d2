package api

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"github.com/klauspost/compress/gzip"

	"gauntlet/internal/evaluation/battle"
	"gauntlet/internal/evaluation/export"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/web"
)

func (a *API) exportRoutes() {
	handle(a, route{"export", "GET /export", web.Admins, "Stream the votes, or the pairs among them to train on"}, a.export)
	rows := &huma.MediaType{Schema: &huma.Schema{Type: huma.TypeString}}
	a.huma.OpenAPI().Paths[Prefix+"/export"].Get.Responses["200"] = &huma.Response{
		Description: "A row on each line. If the export fails midway, the connection is cut before the body ends.",
		Content:     map[string]*huma.MediaType{export.FormatVotes.MediaType(): rows, export.FormatCSV.MediaType(): rows},
	}
}

type exportInput struct {
	Format      export.Format `query:"format" enum:"votes,csv,pairs" default:"votes"`
	Since       string        `query:"since" doc:"Cast on or after this day in UTC, or this RFC 3339 time."`
	Until       string        `query:"until" doc:"Cast on or before this day in UTC, or before this RFC 3339 time."`
	Submission  submission.ID `query:"submission" doc:"The id or name of the submission on one side."`
	Against     submission.ID `query:"against" doc:"The id or name of the submission on the other."`
	Apps        []string      `query:"app" doc:"Separated by commas."`
	NotApps     []string      `query:"not_app" doc:"Separated by commas."`
	Voter       string        `query:"voter" doc:"As their app names them."`
	Source      battle.Source `query:"source" enum:"ballot,swipe,import" doc:"How the vote came to be."`
	HasText     bool          `query:"has_text" doc:"Leaves out the votes with no text: imported, forgotten or expired."`
	NewestFirst bool          `query:"newest_first"`
	Limit       int           `query:"limit" minimum:"0" doc:"The most rows to give. 0 is no limit."`
	NameVoters  bool          `query:"name_voters" doc:"Gives APP/VOTER instead of a pseudonym."`
	Counts      bool          `query:"counts" doc:"Adds a count to each row, instead of repeating an imported row that stands for several votes."`
}

func (in *exportInput) submissions() []*submission.ID {
	return []*submission.ID{&in.Submission, &in.Against}
}

func (a *API) export(ctx context.Context, c account.Caller, in *exportInput) (stream func(huma.Context), err error) {
	filter := export.Filter{
		Arena: c.Arena, Submission: in.Submission, Against: in.Against, Apps: in.Apps, NotApps: in.NotApps, Voter: in.Voter,
		Source: in.Source, HasText: in.HasText, NewestFirst: in.NewestFirst, Limit: in.Limit,
	}
	if filter.Since, err = moment("since", in.Since, 0); err != nil {
		return nil, err
	}
	if filter.Until, err = moment("until", in.Until, 1); err != nil {
		return nil, err
	}
	e, err := export.Prepare(ctx, a.DB, export.Request{Filter: filter, Format: in.Format, NameVoters: in.NameVoters, Counts: in.Counts})
	return a.stream(in.Format, e.Write), err
}

func (a *API) stream(format export.Format, write func(context.Context, io.Writer) error) func(huma.Context) {
	return func(ctx huma.Context) {
		r, w := humago.Unwrap(ctx)
		w.Header().Set("Content-Type", format.MediaType())
		if err := sendExport(w, r, write); err != nil {
			if r.Context().Err() == nil {
				a.Log.Error("an export broke off", "err", err)
			}
			panic(http.ErrAbortHandler) // returning would end the body as if it were whole
		}
	}
}

// sendExport prefers gzip, whose checksum tells a whole body from a short one even behind a proxy that hides the cut.
func sendExport(w http.ResponseWriter, r *http.Request, write func(context.Context, io.Writer) error) error {
	var body io.Writer = w
	var zipped *gzip.Writer
	if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		w.Header().Set("Content-Encoding", "gzip")
		zipped, _ = gzip.NewWriterLevel(w, gzip.BestSpeed) // the level is valid
		body = zipped
	}
	buffer := bufio.NewWriterSize(body, 64<<10)
	if err := write(r.Context(), buffer); err != nil {
		// This marker is lost if it was the client that failed.
		if zipped == nil {
			_, _ = io.WriteString(w, export.BrokenOff)
		} else {
			_ = zipped.Flush() // no bytes at all would read as an empty export
		}
		_ = http.NewResponseController(w).Flush()
		return err
	}
	if err := buffer.Flush(); err != nil || zipped == nil {
		return err
	}
	return zipped.Close()
}

package api

import (
	"context"
	"reflect"
	"strconv"

	"github.com/danielgtaylor/huma/v2"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/lifecycle"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/web"
)

func (a *API) submissionRoutes() {
	handle(a, route{"submit", "POST /submissions", web.Developers, "Submit a recipe"}, a.submit)
	handle(a, route{"list-submissions", "GET /submissions", web.Developers, "List your submissions, newest first; an admin gets everyone's"}, a.list)
	handle(a, route{"get-submission", "GET /submissions/{id}", web.KeyHolders, "Read a submission's record"}, a.get)
	handle(a, route{"get-logs", "GET /submissions/{id}/logs", web.Developers, "Read your submission's log"}, a.logs)
	handle(a, route{"get-succession", "GET /submissions/{id}/succession", web.Developers, "Learn what would answer for your champion if you took it out"}, a.succession)
	handle(a, route{"deactivate", "POST /submissions/{id}/deactivate", web.Developers, "Take your submission out of battles"}, a.deactivate)
	handle(a, route{"redeploy", "POST /submissions/{id}/redeploy", web.Developers, "Bring your submission back"}, a.redeploy)
	handle(a, route{"teardown", "POST /submissions/{id}/teardown", web.Developers, "Free your submission's engine; its record and votes stay"}, a.teardown)
	handle(a, route{"resubmit", "POST /submissions/{id}/resubmit", web.Developers, "Submit your submission's recipe again, with changes"}, a.resubmit)
	handle(a, route{"promote", "POST /submissions/{id}/promote", web.Developers, "Make your submission the champion, once its verdict is better; an admin may at any time"}, a.promote)

	// The body is read by package recipe, which reports more than a schema can.
	schema := a.huma.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[recipe.Recipe](), false, "")
	schema.Required = nil
	schema.Description = "Every field is optional but model_repo or endpoint. docs/recipes.md has the defaults and the short forms. " +
		"YAML is accepted too, and hf_token may stand beside the fields."
	schema.AdditionalProperties = true
	a.huma.OpenAPI().Paths[Prefix+"/submissions"].Post.RequestBody.Content = map[string]*huma.MediaType{
		"application/json": {Schema: &huma.Schema{Ref: "#/components/schemas/Recipe"}},
	}
}

// Addressed is the path of a route that concerns one submission.
type Addressed struct {
	ID submission.ID `path:"id" doc:"The submission's id, or its name if that means only one."`
}

func (in *Addressed) submissions() []*submission.ID { return []*submission.ID{&in.ID} }

// resolveNames puts ids in place of the names in an input that concerns submissions.
func (a *API) resolveNames(ctx context.Context, c account.Caller, input any) (err error) {
	in, ok := input.(interface{ submissions() []*submission.ID })
	if !ok {
		return nil
	}
	for _, id := range in.submissions() {
		if *id == "" {
			continue
		}
		if *id, err = submission.Resolve(ctx, a.DB.Queries, c, *id); err != nil {
			return err
		}
	}
	return nil
}

// Logs is a page of a submission's log.
type Logs struct {
	Logs       []lease.LogLine `json:"logs" nullable:"false"`
	NextCursor *string         `json:"next_cursor" doc:"Pass it as cursor to get the next page. Null on the last."`
}

// Redeployment is what may be sent with a redeploy.
type Redeployment struct {
	HubToken string `json:"hf_token,omitempty" doc:"For a private or gated repo whose weights must be fetched again."`
}

// Resubmission is what may be sent with a resubmit.
type Resubmission struct {
	Set []string `json:"set,omitempty" maxItems:"100" doc:"Changes to the recipe, each KEY=VALUE. hf_token=TOKEN gives a Hub token."`
}

// Promotion is what may be sent with a promote.
type Promotion struct {
	Force bool `json:"force,omitempty" doc:"Lets an admin promote a challenger that failed over 1% of its battles."`
}

type (
	promoteInput struct {
		Addressed
		Body *Promotion
	}
	submitInput struct {
		Idempotent
		Sweep     string `query:"sweep" maxLength:"100" doc:"Your name for a group of recipes that are tried together. Their trials share one error rate."`
		SweepSize int    `query:"sweep_size" minimum:"1" maximum:"1000" doc:"How many recipes the sweep will have. Required with sweep."`
		RawBody   []byte
	}
	listInput struct {
		Paging
		Status lease.Status `query:"status" enum:"pending,deployed,failed,inactive,torndown"`
	}
	logsInput struct {
		Addressed
		After int64 `query:"cursor" minimum:"0" doc:"The number of the last line that you have."`
		Limit int   `query:"limit" default:"5000" minimum:"1" maximum:"5000"`
	}
	redeployInput struct {
		Addressed
		Body *Redeployment
	}
	resubmitInput struct {
		Addressed
		Idempotent
		Body *Resubmission
	}
)

// recordFor returns a function that turns a call's result into the caller's answer.
func (a *API) recordFor(c account.Caller) func(submission.Submission, error) (submission.Record, error) {
	return func(s submission.Submission, err error) (submission.Record, error) {
		return s.Record(a.Eligibility, c), err
	}
}

func (a *API) submit(ctx context.Context, c account.Caller, in *submitInput) (submission.Record, error) {
	draft, err := recipe.Read(in.RawBody)
	if err != nil {
		return submission.Record{}, err
	}
	return a.recordFor(c)(a.Lifecycle.SubmitToSweep(ctx, c, draft, in.IdempotencyKey, arena.Sweep{Name: in.Sweep, Size: in.SweepSize}))
}

func (a *API) list(ctx context.Context, c account.Caller, in *listInput) (Page[submission.Record], error) {
	before, err := in.position()
	if err != nil {
		return Page[submission.Record]{}, err
	}
	filter := submission.Filter{Status: in.Status, Before: before, Limit: in.Limit + 1}
	subs, err := submission.List(ctx, a.DB.Queries, filter.ManagedBy(c))
	return pageOf(submission.Records(subs, a.Eligibility, c), in.Limit, func(last int) string { return strconv.FormatInt(subs[last].Seq, 10) }), err
}

func (a *API) get(ctx context.Context, c account.Caller, in *Addressed) (submission.Record, error) {
	return a.recordFor(c)(submission.Describe(ctx, a.DB.Queries, c, in.ID))
}

func (a *API) logs(ctx context.Context, c account.Caller, in *logsInput) (Logs, error) {
	if _, err := a.Lifecycle.Managed(ctx, c, in.ID); err != nil {
		return Logs{}, err
	}
	lines, err := lease.Logs(ctx, a.DB.Queries, c, in.ID, in.After, in.Limit+1)
	page := pageOf(lines, in.Limit, func(last int) string { return strconv.FormatInt(lines[last].Line, 10) })
	return Logs{Logs: page.Rows, NextCursor: page.NextCursor}, err
}

func (a *API) succession(ctx context.Context, c account.Caller, in *Addressed) (lifecycle.Succession, error) {
	s, err := a.Lifecycle.Managed(ctx, c, in.ID)
	if err != nil {
		return lifecycle.Succession{}, err
	}
	return a.Lifecycle.Succession(ctx, s)
}

func (a *API) deactivate(ctx context.Context, c account.Caller, in *Addressed) (submission.Record, error) {
	return a.recordFor(c)(a.Lifecycle.Deactivate(ctx, c, in.ID))
}

func (a *API) teardown(ctx context.Context, c account.Caller, in *Addressed) (submission.Record, error) {
	return a.recordFor(c)(a.Lifecycle.Teardown(ctx, c, in.ID))
}

func (a *API) redeploy(ctx context.Context, c account.Caller, in *redeployInput) (submission.Record, error) {
	return a.recordFor(c)(a.Lifecycle.Redeploy(ctx, c, in.ID, orZero(in.Body).HubToken))
}

func (a *API) resubmit(ctx context.Context, c account.Caller, in *resubmitInput) (submission.Record, error) {
	return a.recordFor(c)(a.Lifecycle.Resubmit(ctx, c, in.ID, orZero(in.Body).Set, in.IdempotencyKey))
}

func (a *API) promote(ctx context.Context, c account.Caller, in *promoteInput) (submission.Record, error) {
	return a.recordFor(c)(a.Lifecycle.Promote(ctx, c, in.ID, orZero(in.Body).Force))
}

// orZero returns an optional body's value.
func orZero[T any](body *T) (value T) {
	if body != nil {
		value = *body
	}
	return value
}

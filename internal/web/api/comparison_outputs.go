package api

import (
	"context"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"gauntlet/internal/evaluation/comparison"
	"gauntlet/internal/evaluation/export"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/web"
	"gauntlet/internal/web/report"
)

func (a *API) comparisonOutputRoutes() {
	handle(a, route{"get-comparison-page", "GET /comparisons/{comparison}/report.html", web.Developers, "Download your comparison's report, as one HTML file that loads nothing"}, a.comparisonPage)
	handle(a, route{"export-comparison", "GET /comparisons/{comparison}/pairs", web.Developers, "Stream your comparison's pairs to train on"}, a.exportComparison)
	handle(a, route{"submit-winner", "POST /comparisons/{comparison}/submit", web.Developers, "Submit your comparison's winner to a live trial, unless it is there already"}, a.submitWinner)

	text, paths := &huma.MediaType{Schema: &huma.Schema{Type: huma.TypeString}}, a.huma.OpenAPI().Paths
	paths[Prefix+"/comparisons/{comparison}/report.html"].Get.Responses["200"] = &huma.Response{
		Description: "The report.", Content: map[string]*huma.MediaType{"text/html": text},
	}
	paths[Prefix+"/comparisons/{comparison}/pairs"].Get.Responses["200"] = &huma.Response{
		Description: "A row on each line. If the export fails midway, the connection is cut before the body ends.",
		Content:     map[string]*huma.MediaType{export.FormatPairs.MediaType(): text},
	}
}

func (a *API) comparisonPage(ctx context.Context, c account.Caller, in *OfComparison) (func(huma.Context), error) {
	file, err := report.File(ctx, a.Comparisons, c, in.ID)
	return func(ctx huma.Context) {
		_, w := humago.Unwrap(ctx)
		report.Send(w, in.ID, file)
	}, err
}

type exportComparisonInput struct {
	OfComparison
	Source comparison.Source `query:"source" enum:"judge,people" doc:"Only the judge's choices, or only people's. Without it, an unreliable judge's are left out."`
}

func (a *API) exportComparison(ctx context.Context, c account.Caller, in *exportComparisonInput) (func(huma.Context), error) {
	pairs, err := a.Comparisons.Preferences(ctx, c, in.ID, in.Source)
	return a.stream(export.FormatPairs, pairs.Write), err
}

type submitWinnerInput struct {
	OfComparison
	Body *Redeployment
}

func (a *API) submitWinner(ctx context.Context, c account.Caller, in *submitWinnerInput) (submission.Record, error) {
	var token string
	if in.Body != nil {
		token = in.Body.HubToken
	}
	return a.recordFor(c)(a.Comparisons.SubmitWinner(ctx, c, in.ID, token))
}

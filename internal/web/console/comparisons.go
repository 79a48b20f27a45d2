package console

import (
	"net/http"
	"strings"

	"github.com/a-h/templ"

	"gauntlet/internal/evaluation/comparison"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/web/report"
)

func comparisonURL(id comparison.ID) string { return "/comparisons/" + string(id) }

func comparisonIn(r *http.Request) comparison.ID { return comparison.ID(r.PathValue("comparison")) }

// comparisons lists a developer's own comparisons, or everyone's for an admin.
func (c *Console) comparisons(_ http.ResponseWriter, r *http.Request, caller account.Caller) (templ.Component, error) {
	all, err := c.Comparisons.List(r.Context(), caller, comparison.ID(r.FormValue("before")), boardRows+1)
	var older comparison.ID
	if len(all) > boardRows {
		all, older = all[:boardRows], all[boardRows-1].ID
	}
	return comparisonsPage(all, older), err
}

// comparison shows progress while it runs, and then the report. A report reads every judgment, so it is not polled.
func (c *Console) comparison(w http.ResponseWriter, r *http.Request, caller account.Caller) (templ.Component, error) {
	found, err := c.Comparisons.Get(r.Context(), caller, comparisonIn(r))
	if err != nil || found.State == comparison.Running {
		return runningComparisonPage(found), err
	}
	if fromHTMX(r) {
		return leave(w, r, comparisonURL(found.ID))
	}
	result, err := c.Comparisons.Report(r.Context(), caller, found.ID)
	result.Headline, result.Comparison.Reason = forWeb(result.Headline), forWeb(result.Comparison.Reason)
	return reportPage(result), err
}

func (c *Console) downloadReport(w http.ResponseWriter, r *http.Request, caller account.Caller) (templ.Component, error) {
	file, err := report.File(r.Context(), c.Comparisons, caller, comparisonIn(r))
	if err == nil {
		report.Send(w, comparisonIn(r), file)
	}
	return nil, err
}

func (c *Console) submitWinner(w http.ResponseWriter, r *http.Request, caller account.Caller) (templ.Component, error) {
	s, err := c.Comparisons.SubmitWinner(r.Context(), caller, comparisonIn(r), strings.TrimSpace(r.PostFormValue("hf_token")))
	if err != nil {
		return nil, err
	}
	return leave(w, r, modelURL(s.ID))
}

func (c *Console) cancelComparison(w http.ResponseWriter, r *http.Request, caller account.Caller) (templ.Component, error) {
	found, err := c.Comparisons.Cancel(r.Context(), caller, comparisonIn(r))
	if err != nil {
		return nil, err
	}
	return leave(w, r, comparisonURL(found.ID))
}

func (c *Console) deleteComparison(w http.ResponseWriter, r *http.Request, caller account.Caller) (templ.Component, error) {
	if err := c.Comparisons.Delete(r.Context(), caller, comparisonIn(r)); err != nil {
		return nil, err
	}
	return leave(w, r, "/comparisons")
}

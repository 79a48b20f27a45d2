package console

import (
	"net/http"
	"strconv"

	"github.com/a-h/templ"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/serving/lease"
)

// models lists a developer's own submissions, or everyone's for an admin.
func (c *Console) models(_ http.ResponseWriter, r *http.Request, caller account.Caller) (templ.Component, error) {
	filter := submission.Filter{Limit: boardRows + 1}
	filter.Before, _ = strconv.ParseInt(r.FormValue("before"), 10, 64) // anything else is the first page
	chosen := r.FormValue("status")
	// One file of votes can bring hundreds of names, so those have a list of their own.
	if filter.Imported = new(chosen == string(submission.Imported)); !*filter.Imported {
		filter.Status = lease.Status(chosen)
	}
	if err := filter.Status.Check(); err != nil && filter.Status != "" {
		return nil, err
	}
	subs, err := submission.List(r.Context(), c.DB.Queries, filter.ManagedBy(caller))
	older := ""
	if len(subs) > boardRows {
		subs, older = subs[:boardRows], strconv.FormatInt(subs[boardRows-1].Seq, 10)
	}
	records := submission.Records(subs, c.Eligibility, caller)
	submission.TellApart(records)
	return modelsPage(records, chosen, older), err
}

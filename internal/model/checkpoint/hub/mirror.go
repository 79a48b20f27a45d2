package hub

import (
	"context"

	"gauntlet/internal/platform/fault"
)

// pinAsMain is for a mirror that knows a repo only by its main branch. Unless that is at the commit, it returns notFound.
func (r *Repo) pinAsMain(ctx context.Context, commit string, notFound error) (gated bool, err error) {
	main := &Repo{ID: r.ID, client: r.client}
	if gated, err = main.pin(ctx, defaultRevision); fault.Is(err, codeRepoNotFound) || err == nil && main.Commit != commit {
		return false, notFound
	}
	r.Commit = commit
	return gated, err
}

// list sets r.Files. Where it has to list main, it then checks that main is still at the commit.
func (r *Repo) list(ctx context.Context, folders bool) error {
	err := r.listAt(ctx, r.Commit, folders)
	if fault.Is(err, codeRepoNotFound) && len(r.Files) == 0 && r.listAt(ctx, defaultRevision, folders) == nil {
		_, err = r.pinAsMain(ctx, r.Commit, err)
	}
	return err
}

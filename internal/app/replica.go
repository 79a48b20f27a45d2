package app

import (
	"context"
	"os"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/job"
)

// replica describes this server to the others. Engines that are its child processes are out of their reach.
func (a *App) replica(s settings.Settings) job.Config {
	a.alone = s.Runtime.Kind == settings.ProcessRuntime
	host, _ := os.Hostname()
	return job.Config{Home: host + ":" + string(a.Folder), Alone: a.alone}
}

// shortKey is the length below which an admin key earns a warning.
const shortKey = 16

// settleAdminKey sets the first admin key, unless none is given and other replicas already have one.
func (a *App) settleAdminKey(ctx context.Context, keys *account.Keys, given string) (err error) {
	if given == "" && a.jobs.JoinedOthers() {
		if _, err = keys.Authenticate(ctx, a.Folder.AdminKey()); err == nil {
			a.AdminKey = a.Folder.AdminKey()
		} else if fault.From(err).Kind == fault.Unauthenticated {
			return nil
		}
		return err
	}
	if a.AdminKey, err = a.Folder.settleAdminKey(given); err != nil {
		return err
	}
	if len(a.AdminKey) < shortKey {
		a.log.Warn("GAUNTLET_ADMIN_KEY is short enough to guess, and the API does not limit guesses: make it long and random, or leave it unset")
	}
	if err := keys.SetFirstAdmin(ctx, a.AdminKey); err != nil {
		return err
	}
	if _, err := keys.Authenticate(ctx, a.AdminKey); fault.Is(err, "bad_key") {
		a.log.Warn("the first admin key is revoked: for a new one, change GAUNTLET_ADMIN_KEY or delete admin.key, and restart")
	}
	return nil
}

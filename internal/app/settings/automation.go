package settings

import (
	"cmp"
	"io"
	"log/slog"
	"maps"
	"os"
	"slices"

	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/webhook"
)

// Limits are those of every key that is not an admin's, and was made with none of its own; those of addresses; and the server's.
type Limits struct {
	RequestsPerMinute int `toml:"requests_per_minute" min:"0" comment:"For each key but an admin's, on each replica; 0 means no limit. A key may be made with limits of its own."`
	SubmissionsPerDay int `toml:"submissions_per_day" min:"0" comment:"For each developer, in any 24 hours; 0 means no limit."`
	ActiveSubmissions int `toml:"active_submissions" min:"0" comment:"Those that one developer has pending or deployed at once; 0 means no limit."`

	VisitorRequestsPerMinute int `toml:"visitor_requests_per_minute" min:"0" comment:"For each address that sends no key, on each replica; 0 means no limit. A battle and its vote are two.\nRaise it if many people share an address."`
	FailedSignInsPerMinute   int `toml:"failed_sign_ins_per_minute" min:"0" comment:"For each address, on each replica; 0 means no limit. Past it, that address must wait to sign in."`

	RequestsAtOnce     int `toml:"requests_at_once" min:"1" comment:"Those that each replica answers at once, whoever sends them. The next gets a 503 at once.\nMore takes memory under overload; fewer than the engines' slots leaves them idle."`
	PendingSubmissions int `toml:"pending_submissions" min:"0" comment:"Those that the whole arena has in their pipelines or waiting for room; 0 means no limit. The next gets a 429.\nA sweep makes up to 64 at once."`
}

// OfKeys returns the limits that a key may have its own in place of.
func (l Limits) OfKeys() account.Limits {
	return account.Limits{RequestsPerMinute: l.RequestsPerMinute, SubmissionsPerDay: l.SubmissionsPerDay, ActiveSubmissions: l.ActiveSubmissions}
}

// Webhook is where events are sent. docs/api.md describes each field.
type Webhook struct {
	URL       string   `toml:"url"`
	URLEnv    string   `toml:"url_env"`
	SecretEnv string   `toml:"secret_env"`
	Events    []string `toml:"events"`
	Format    string   `toml:"format"`
	Arena     string   `toml:"arena"`
}

// Hooks returns the webhooks, with their secrets from the environment, and all that is wrong with them.
func (s Settings) Hooks() (hooks map[string]webhook.Hook, problems []fault.Problem) {
	hooks = map[string]webhook.Hook{}
	for _, name := range slices.Sorted(maps.Keys(s.Webhooks)) {
		w := s.Webhooks[name]
		config := webhook.Config{URL: cmp.Or(w.URL, os.Getenv(w.URLEnv)), Secret: os.Getenv(w.SecretEnv), Format: w.Format, Events: w.Events, Arena: account.Arena(w.Arena)}
		hook, wrong := webhook.New(config)
		// The variables go unnamed, in case the secret itself was written there.
		if w.URLEnv != "" && config.URL == "" {
			wrong = append(wrong, fault.Problem{Field: "url_env", Message: "names a variable that is not set"})
		}
		if w.SecretEnv != "" && config.Secret == "" {
			wrong = append(wrong, fault.Problem{Field: "secret_env", Message: "names a variable that is not set"})
		}
		for _, p := range wrong {
			problems = append(problems, fault.Problem{Field: "webhooks." + name + "." + p.Field, Message: p.Message})
		}
		hooks[name] = hook
	}
	return hooks, problems
}

// The formats of the server's log.
const (
	TextLog = "text"
	JSONLog = "json"
)

// Logger returns the server's log, which it writes to w.
func (s Server) Logger(w io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: s.LogLevel}
	if s.LogFormat == JSONLog {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}

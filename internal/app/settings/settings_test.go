package settings_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/testenv"
)

func load(t *testing.T, file string, environ ...string) (settings.Settings, error) {
	path := filepath.Join(t.TempDir(), "gauntlet.toml")
	if err := os.WriteFile(path, []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	return settings.LoadToServe(settings.Default(), path, environ)
}

func TestTheEnvironmentOverridesTheFileHoweverItWasSaved(t *testing.T) {
	const file = "[stress]\ncount = 5\ntimeout = \"45s\"\n\n[endpoints.my-prod]\nurl = \"http://127.0.0.1:1\"\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(file)
	if err != nil {
		t.Fatal(err)
	}
	want := settings.Default()
	want.Stress.Count, want.Stress.Timeout.Duration, want.Arena.OpenVoting = 7, 45*time.Second, true
	want.Runtime.ExtraArgs = []string{"-ngl", "99"}
	want.Endpoints = map[string]settings.Endpoint{"my-prod": {URL: "http://127.0.0.1:1", Model: "m"}, "new": {URL: "http://127.0.0.1:2"}}

	for name, saved := range map[string]string{"plain": file, "Notepad": "\uFEFF" + strings.ReplaceAll(file, "\n", "\r\n"), "UTF-16": utf16, "pasted": "```toml\n" + file + "```"} {
		got, err := load(t, saved, "GAUNTLET_STRESS_COUNT=7", "GAUNTLET_ARENA_OPEN_VOTING=true", "GAUNTLET_RUNTIME_EXTRA_ARGS=-ngl 99",
			"GAUNTLET_ENDPOINTS_MY_PROD_MODEL=m", "GAUNTLET_ENDPOINTS_NEW_URL=http://127.0.0.1:2")
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestClustersNeedAStoreThatDevelopersCannotSubmitFrom(t *testing.T) {
	_, err := load(t, "[runtime]\nkind = 'kserve'\n[storage]\nsources = ['s3://ml']\n[clusters.amd]\ngpu = 'Z1'\nstorage.url = 's3://ml/amd'",
		"GAUNTLET_CLUSTERS_MAIN_GPUS=8", "GAUNTLET_CLUSTERS_MAIN_GPU=NVIDIA-H100-SXM", "GAUNTLET_CLUSTERS_MAIN_MIN_REPLICAS=3", "GAUNTLET_CLUSTERS_MAIN_MAX_REPLICAS=2")
	for _, want := range []string{
		"storage.sources: must not overlap", "storage.url: is needed", "runtime.cluster: must name", "clusters.amd.gpus: must be at least 1",
		"clusters.amd.gpu_memory: is needed", "clusters.main.max_replicas: must be at least",
	} {
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "main.gpu_memory") {
			t.Errorf("want %q in: %v", want, err)
		}
	}
}

func TestOnlyAStoreAtAWSTakesTheRegionOfTheEnvironment(t *testing.T) {
	t.Setenv("AWS_REGION", "eu-west-1")
	for store, want := range map[settings.Store]string{{}: "eu-west-1", {Region: "us-west-2"}: "us-west-2", {Endpoint: "https://s3.example.com"}: ""} {
		if got := store.Config().Region; got != want {
			t.Errorf("%+v is in %q, want %q", store, got, want)
		}
	}
}

func TestEveryProblemIsReportedAtOnce(t *testing.T) {
	_, err := load(t, "listen = 'x'\n[runtime]\nkind = 'docker'\nslots = -1\n[database]\nurl = 'mysql://u:hunter2@h'\n[endpoints.a]\nurl = 'h:80'\ninput_price = -1.0",
		"GAUNTLET_STRESS_TIMEOUT=20", "GAUNTLET_STRESS_COUNT=many")
	for _, want := range []string{
		"did you mean server.listen?", "runtime.kind: must be process, kserve or none", "runtime.slots: must be at least 0", "database.url: must",
		"endpoints.a.url: must", "endpoints.a.input_price: must", "stress.timeout: must be a length of time", `GAUNTLET_STRESS_COUNT: "many" is not a whole number`,
	} {
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("want %q and no password in: %v", want, err)
		}
	}
}

func TestAWebhooksProblemsAreNamedAndItsSecretsAreNot(t *testing.T) {
	t.Setenv("HOOK_SECRET", "hunter2!")
	_, err := load(t, "[webhooks.a]\nurl_env = 'https://hunter2'\nsecret_env = 'HOOK_SECRET'\nformat = 'irc'\n[webhooks.b]\nsecret_env = 'whsec_hunter2'",
		"GAUNTLET_WEBHOOKS_C_URL=hunter2", "GAUNTLET_WEBHOOKS_C_EVENTS=verdict vote")
	for _, want := range []string{
		"a.url_env: names a variable", "a.secret_env: must name a variable that holds base64", "a.format: must be",
		"b.url: must be", "b.secret_env: names a variable", "c.url: must be", `c.events: "vote" is not`,
	} {
		if err == nil || !strings.Contains(err.Error(), "webhooks."+want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("want %q and no secret in: %v", want, err)
		}
	}
}

func TestOnlyAServerNeedsItsSecrets(t *testing.T) {
	environ := []string{"GAUNTLET_WEBHOOKS_TEAM_URL=https://example.com", "GAUNTLET_WEBHOOKS_TEAM_SECRET_ENV=UNSET_HOOK_SECRET"}
	if _, err := settings.Load(settings.Default(), "", environ); err != nil {
		t.Errorf("a command such as backup is refused: %v", err)
	}
	if _, err := settings.LoadToServe(settings.Default(), "", environ); err == nil {
		t.Error("a server would start without its webhook")
	}
}

func TestAValueOfTheWrongKindIsToldWhatTheSettingTakes(t *testing.T) {
	for file, want := range map[string]string{
		"[stress]\ncount = \"5\"":        "stress.count: must be a whole number, not a TOML string",
		"[arena]\nopen_voting = \"yes\"": "arena.open_voting: must be true or false",
		"[runtime]\ngpus = \"0\"":        "runtime.gpus: must be a list",
		"[server]\nlisten = 8420":        "server.listen: must be text in quotes",
		"[server]\nlisten = “:8420”":     "line 2: its quotes are curly",
	} {
		if _, err := load(t, file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestADurationWithNoUnitIsRefused(t *testing.T) {
	if _, err := load(t, "[stress]\ntimeout = 20"); err == nil || !strings.Contains(err.Error(), "stress.timeout: must") {
		t.Errorf("got %v, want the setting named", err)
	}
}

func TestALifetimeMayBeInMonthsAndIsNeverAmbiguous(t *testing.T) {
	for text, hours := range map[string]float64{
		"90d": 90 * 24, "2w": 14 * 24, "6mo": 180 * 24, "6 months": 180 * 24, "1y": 365 * 24, "2years": 730 * 24, "30min": 0.5, "1h30m": 1.5, "0": 0,
	} {
		if s, err := load(t, "[arena]\nretention = '"+text+"'"); err != nil || s.Arena.Retention.Hours() != hours {
			t.Errorf("%s: got %v (%v), want %v hours", text, s.Arena.Retention, err, hours)
		}
	}
	for _, line := range []string{"retention = '6m'", "retention = '1.5m'", "battle_life = '1m'"} {
		if _, err := load(t, "[arena]\n"+line); err == nil || !strings.Contains(err.Error(), "is ambiguous") {
			t.Errorf("%s: got %v, want it refused as ambiguous", line, err)
		}
	}
	for _, text := range []string{"d", "-1d", "1.5d", "99999999d", "300y", "6M", "1y6m"} {
		if _, err := load(t, "", "GAUNTLET_ARENA_RETENTION="+text); err == nil || !strings.Contains(err.Error(), "arena.retention: must") {
			t.Errorf("%s: got %v, want the setting named", text, err)
		}
	}
}

func TestTheDocumentedDefaultsAreCurrentAndLoad(t *testing.T) {
	text, err := toml.Marshal(settings.Default())
	if err != nil {
		t.Fatal(err)
	}
	testenv.Golden(t, filepath.Join(testenv.Root(), "docs", "settings.toml"), "# Every setting, at its default. See operating.md.\n\n"+string(text))
	if _, err := load(t, string(text)); err != nil {
		t.Error(err)
	}
}

func TestAProvidersProblemsAreNamedAndItsSecretIsNot(t *testing.T) {
	_, err := load(t, "[oidc]\nissuer = 'http://id.example.com'\nclient_secret_env = 'hunter2'\npublic_url = 'https://example.com/gauntlet'\n"+
		"admins = ['ada@example.com', 'example.com']\nvoters = ['@example.com', 'group:ML team', '*@example.com']",
		"GAUNTLET_SERVER_TRUSTED_PROXIES=10.0.0.0/8 ::1 ingress")
	for _, want := range []string{
		"oidc.issuer: must be an https", "oidc.client_id: is needed", "oidc.client_secret_env: names a variable", "oidc.public_url: must be",
		`oidc.admins: "example.com" is not`, `oidc.voters: "*@example.com" is not`, `unlike ["ingress"]`,
	} {
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") || strings.Count(err.Error(), "\n") != 7 {
			t.Errorf("want %q, among seven problems and no secret, in: %v", want, err)
		}
	}
}

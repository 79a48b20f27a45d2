package webhook

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/tidwall/gjson"
)

func hook(t *testing.T, c Config) Hook {
	t.Helper()
	h, problems := New(c)
	if problems != nil {
		t.Fatal(problems)
	}
	return h
}

func TestTheSignatureIsThatOfTheStandardsTestVector(t *testing.T) {
	h := hook(t, Config{URL: "http://127.0.0.1", Secret: "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"})
	header, err := h.headers("msg_p5jXN8AQM9LWM0D4loKWxJek", time.Unix(1614265330, 0), []byte(`{"test": 2432232314}`))
	if err != nil || header.Get("Webhook-Signature") != "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=" || header.Get("Webhook-Timestamp") != "1614265330" {
		t.Errorf("got %v, %v", header, err)
	}
}

func TestTheAddressChoosesTheFormat(t *testing.T) {
	for address, want := range map[string]format{
		"https://hooks.slack.com/services/T/B/x":       slack,
		"https://discord.com/api/webhooks/1/x":         discord,
		"https://ptb.DiscordApp.com/api/webhooks/1/x":  discord,
		"https://discord.com/api/webhooks/1/x/slack":   slack,
		"https://notdiscord.com/api/webhooks/1/x":      standard,
		"https://ci.example.com/hooks.slack.com/slack": standard,
	} {
		if got := hook(t, Config{URL: address}).format; got != want {
			t.Errorf("%s: got %s, want %s", address, got, want)
		}
	}
}

func TestTextFromADeveloperPingsNobodyAndFitsAMessage(t *testing.T) {
	e := Event{Submission: "a_v1", Message: "<!channel> <@U1> @everyone [x](y) " + strings.Repeat("*😀", 2000)}
	body, _ := slack.body(e)
	if text := gjson.GetBytes(body, "text").Str; !strings.HasPrefix(text, "a_v1: &lt;!channel&gt; &lt;@\u200bU1&gt; @\u200beveryone") {
		t.Errorf("Slack gets %.200s", body)
	}
	body, _ = discord.body(e)
	content := gjson.GetBytes(body, "content").Str
	if gjson.GetBytes(body, "allowed_mentions").Raw != `{"parse":[]}` || !strings.HasPrefix(content, `a\_v1: \<!channel\> \<@U1\> @everyone \[x\](y)`) {
		t.Errorf("Discord gets %s", body)
	}
	if length := len(utf16.Encode([]rune(content))); length > 2000 {
		t.Errorf("Discord gets %d characters", length)
	}
}

func TestPausesDoubleAndYieldToRetryAfter(t *testing.T) {
	now, down := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), undelivered("down")
	asking := func(value string) error {
		return refusal(http.StatusTooManyRequests, http.Header{"Retry-After": {value}}, now)
	}
	for name, c := range map[string]struct {
		err       error
		age, want time.Duration // want is zero for giving up
	}{
		"at first":     {down, 0, time.Second},
		"later":        {down, 8 * time.Second, 8 * time.Second},
		"much later":   {down, 30 * time.Hour, time.Hour},
		"too late":     {down, 73 * time.Hour, 0},
		"gone":         {refusal(http.StatusGone, nil, now), 0, 0},
		"seconds":      {asking("7200"), 0, 2 * time.Hour},
		"a fraction":   {asking("2.5"), 0, 2500 * time.Millisecond},
		"a date":       {asking("Tue, 01 Jan 2030 00:05:00 GMT"), 0, 5 * time.Minute},
		"a year":       {asking("31536000"), 0, Policy.Timeout},
		"not a number": {asking("soon"), 0, time.Second},
	} {
		if pause, again := Policy.After(c.err, 1, c.age); again != (c.want > 0) || again && pause.Delay != c.want {
			t.Errorf("%s: got %s and %t, want %s", name, pause.Delay, again, c.want)
		}
	}
}

func TestARedirectIsAFailureAndNoFailureQuotesTheAddress(t *testing.T) {
	receiver := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/moved/hunter2":
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		case "/broken/hunter2":
			panic(http.ErrAbortHandler)
		default:
			t.Errorf("%s was asked for", r.URL)
		}
	})
	plain, selfSigned := httptest.NewServer(receiver), httptest.NewTLSServer(receiver)
	defer plain.Close()
	defer selfSigned.Close()
	for address, want := range map[string]string{
		plain.URL + "/moved/hunter2":  "it answered 307 Temporary Redirect",
		plain.URL + "/broken/hunter2": "it gave no HTTP answer",
		selfSigned.URL + "/hunter2":   "its certificate is not trusted",
	} {
		err := hook(t, Config{URL: address}).send(t.Context(), Delivery{}, time.Now())
		if _, quotes := errors.AsType[*url.Error](err); err == nil || quotes || err.Error() != want {
			t.Errorf("%s: got %v, want %s", address, err, want)
		}
	}
}

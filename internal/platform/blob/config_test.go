package blob_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"gauntlet/internal/platform/blob"
)

var valid = blob.Config{
	URL:         "s3://models/all",
	Credentials: blob.Credentials{AccessKey: "given", SecretKey: "hush-key", SessionToken: "hush-token"},
}

func wantNoSecret(t *testing.T, text string) {
	t.Helper()
	if strings.Contains(text, "hush") {
		t.Errorf("a secret is in %q", text)
	}
}

func TestAConfigShowsNoSecret(t *testing.T) {
	wantNoSecret(t, fmt.Sprintf("%v %+v %s", valid, valid, must(json.Marshal(valid))(t)))
}

func TestOpenNamesWhatIsWrong(t *testing.T) {
	refused := func(c blob.Config, word string) {
		t.Helper()
		_, err := blob.Open(c)
		wantFault(t, err, "invalid_store", word)
		wantNoSecret(t, err.Error())
	}
	for url, word := range map[string]string{
		"": "s3://", "gs://models": "s3://", "s3://": "bucket", "s3://Models": "bucket", "s3://me:hush@models": "bucket",
		"s3://models//": "prefix", "s3://models/a/../b": "prefix", "s3://models/a\n": "prefix",
	} {
		refused(blob.Config{URL: url, Credentials: valid.Credentials}, word)
	}
	for _, endpoint := range []string{"store:9000", "ftp://store", "http://", "http://me:hush@store", "http://store/a", "http://store?hush"} {
		refused(at(valid, endpoint), "endpoint")
	}
	for word, keys := range map[string]blob.Credentials{
		"no credentials": {}, "incomplete": {SecretKey: "hush"}, "line break": {AccessKey: "a", SecretKey: "hush\n"},
	} {
		refused(blob.Config{URL: valid.URL, Credentials: keys}, word)
	}
}

func TestAURLHasNoSlashAtItsEnd(t *testing.T) {
	for given, want := range map[string]string{"s3://abc": "s3://abc", "s3://abc/": "s3://abc", "s3://abc/d/e/": "s3://abc/d/e"} {
		f := must(blob.Open(blob.Config{URL: given, Credentials: valid.Credentials}))(t)
		same(t, f.URL(), want)
		same(t, f.Sub("m/default").URL(), want+"/m/default")
	}
}

func TestAnyFileThatS3HoldsFitsInItsParts(t *testing.T) {
	for _, size := range []int64{1, 160_000 << 20, 160_000<<20 + 1, 700e9, 5 << 40} {
		if part := blob.PartSize(size); part < 5<<20 || part > 5<<30 || part*10_000 < size {
			t.Errorf("%d bytes would go in parts of %d", size, part)
		}
	}
}

func TestABucketInAnotherRegionIsPointedTo(t *testing.T) {
	c := mock(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-Amz-Bucket-Region", "eu-west-1")
		refuse(w, http.StatusMovedPermanently, "PermanentRedirect", "")
	})
	wantFault(t, errOf(open(t, c).List(t.Context())), "store_refused", "set the region to eu-west-1, in place of us-east-1")
}

// mockRole makes handler the environment's source of a role, ahead of every other.
func mockRole(t *testing.T, handler http.HandlerFunc) {
	for _, name := range []string{
		"AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE",
		"AWS_CONTAINER_AUTHORIZATION_TOKEN",
	} {
		t.Setenv(name, "")
	}
	t.Setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", mock(t, handler).Endpoint)
}

func TestTheRoleIsUsedOnlyWhenAskedFor(t *testing.T) {
	var asked atomic.Int32
	mockRole(t, func(w http.ResponseWriter, _ *http.Request) {
		asked.Add(1)
		fmt.Fprint(w, `{"AccessKeyId": "role", "SecretAccessKey": "hush", "Token": "hush", "Expiration": "2100-01-01T00:00:00Z"}`)
	})
	requests := make(chan string, 10)
	given := mock(t, func(w http.ResponseWriter, r *http.Request) {
		requests <- strings.Split(r.Header.Get("Authorization"), "/")[0]
		fmt.Fprint(w, "<ListBucketResult></ListBucketResult>")
	})
	both := given
	both.CloudRole = true
	role := both
	role.Credentials = blob.Credentials{}
	for _, c := range []struct {
		config blob.Config
		key    string
		asked  int32
	}{{given, "given", 0}, {both, "given", 0}, {role, "role", 1}} {
		f := open(t, c.config)
		for range 2 {
			must(f.List(t.Context()))(t)
			same(t, <-requests, "AWS4-HMAC-SHA256 Credential="+c.key)
		}
		same(t, len(requests), 0) // Nothing asked for the region.
		same(t, asked.Load(), c.asked)
	}
}

func TestARoleThatFailsIsNamed(t *testing.T) {
	c := mock(t, func(http.ResponseWriter, *http.Request) { t.Error("the store got a request with no credentials") })
	c.CloudRole, c.Credentials = true, blob.Credentials{}
	for _, handler := range []http.HandlerFunc{http.NotFound, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }} {
		mockRole(t, handler)
		wantFault(t, errOf(must(blob.OpenSmall(c, 50*time.Millisecond))(t).List(t.Context())), "store_unavailable", "cloud role")
	}
}

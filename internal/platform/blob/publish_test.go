package blob_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"gauntlet/internal/platform/blob"
	"gauntlet/internal/platform/child"
	"gauntlet/internal/platform/fault"
)

const sealed = "PUT m/" + manifestName

func theManifestComesLast(t *testing.T, b *bucket) {
	b.abandon(t, "m/old")
	b.Put(t, b.config, "m/stale", "1")
	f, m := b.root.Sub("m"), model()
	var seen []int64
	manifest := must(f.Publish(t.Context(), m.dir(t), func(done, total int64) {
		same(t, total, m.manifest().Bytes())
		seen = append(seen, done)
	}))(t)
	writes := b.watch(nil)
	same(t, writes[len(writes)-3:], []string{"DELETE m/old/weights", "DELETE m/stale", sealed})
	same(t, slices.IsSorted(seen), true)
	same(t, seen[len(seen)-1], manifest.Bytes())
	m.wantIn(t, f)
	b.wantKeys(t, "m/config.json", "m/empty", "m/"+manifestName, "m/weights")
}

func partsAndFilesGoInParallel(t *testing.T, b *bucket) {
	for _, m := range []files{{"a": "1", "b": "2", "c": "3"}, {"weights": model()["weights"]}} {
		var arrived atomic.Int32
		together := make(chan struct{})
		b.watch(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
			if r.Method == http.MethodPut {
				if arrived.Add(1) == 3 {
					close(together)
				}
				select {
				case <-together:
				case <-t.Context().Done():
				}
			}
			store.ServeHTTP(w, r)
		})
		m.publish(t, b.root.Sub("m"))
	}
}

// With this variable set, the test binary runs the publisherJob in it.
const publisherVariable = "PUBLISHER_JOB"

type publisherJob struct {
	Config blob.Config
	Keys   blob.Credentials
	Dir    string
}

func runPublisher(text string) error {
	var job publisherJob
	if err := json.Unmarshal([]byte(text), &job); err != nil {
		return err
	}
	job.Config.Credentials = job.Keys
	f, err := blob.OpenSmall(job.Config, time.Minute)
	if err != nil {
		return err
	}
	return errOf(f.Publish(context.Background(), job.Dir, nil))
}

func aKilledUploadResumes(t *testing.T, b *bucket) {
	f, m := b.root.Sub("m"), model()
	ctx, kill := context.WithCancel(t.Context())
	defer kill()
	var stored atomic.Int32
	b.watch(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		if describe(r) == "PUT m/weights 2" {
			<-ctx.Done()
			return
		}
		store.ServeHTTP(w, r)
		if r.Method == http.MethodPut && stored.Add(1) == 4 {
			kill()
		}
	})
	job := publisherJob{blob.Config{URL: f.URL(), Endpoint: b.proxy}, b.config.Credentials, m.dir(t)}
	cmd := child.Command(ctx, must(os.Executable())(t))
	cmd.Env = []string{publisherVariable + "=" + string(must(json.Marshal(job))(t))}
	if err := cmd.Run(); !errors.Is(err, context.Canceled) {
		t.Fatal(err, cmd.Tail())
	}
	wantAbsent(t, f)

	b.watch(nil)
	m.publish(t, f)
	same(t, b.watch(nil), []string{"PUT m/weights 2", "JOIN m/weights", sealed})
	m.wantIn(t, f)
}

func partsOfOtherBytesAreSentAgain(t *testing.T, b *bucket) {
	b.abandon(t, "m")
	// The second part differs, and there is no third.
	f, m := b.root.Sub("m"), files{"weights": noise(2*blob.SmallPart-1) + "!"}
	m.publish(t, f)
	same(t, b.watch(nil), []string{"PUT m/weights 2", "JOIN m/weights", sealed})
	m.wantIn(t, f)
}

func opaqueETagsProveNothing(t *testing.T, b *bucket) {
	b.abandon(t, "m")
	b.Put(t, b.config, "m/config.json", "{}")
	etag := regexp.MustCompile(`(<ETag>(?:&#34;|&quot;|")?)[0-9a-f]{8}`)
	b.watch(rewriting(func(_ http.Header, body string) string {
		return etag.ReplaceAllString(body, "${1}00000000")
	}))
	m := model()
	m.publish(t, b.root.Sub("m"))
	same(t, slices.Sorted(slices.Values(b.watch(nil))), []string{
		"JOIN m/weights", "PUT m/config.json", "PUT m/empty", sealed, "PUT m/weights 1", "PUT m/weights 2", "PUT m/weights 3",
	})
	m.wantIn(t, b.direct.Sub("m"))
}

func publishingAgainChangesNothing(t *testing.T, b *bucket) {
	model().publish(t, b.direct.Sub("m"))
	model().publish(t, b.root.Sub("m"))
	same(t, b.watch(nil), []string{sealed})
}

func aNewVersionRetractsTheOld(t *testing.T, b *bucket) {
	f := b.root.Sub("m")
	for change, next := range map[string]files{"PUT m/b": {"a": "1", "b": "3"}, "DELETE m/b": {"a": "1"}} {
		files{"a": "1", "b": "2"}.publish(t, b.direct.Sub("m"))
		next.publish(t, f)
		same(t, b.watch(nil), []string{"DELETE m/" + manifestName, change, sealed})
		next.wantIn(t, f)
	}
}

func rivalPublishersAgree(t *testing.T, b *bucket) {
	f, m := b.direct.Sub("m"), model()
	dir := m.dir(t)
	var rivals sync.WaitGroup
	for range 3 {
		rivals.Go(func() {
			var err error
			for range 5 {
				if _, err = f.Publish(t.Context(), dir, nil); err == nil || !fault.Retryable(err) {
					break
				}
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	rivals.Wait()
	m.wantIn(t, f)
	b.wantKeys(t, "m/config.json", "m/empty", "m/"+manifestName, "m/weights")
}

// before runs do ahead of the request that is described so.
func before(t *testing.T, request string, do func() error) meddler {
	return func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		if describe(r) == request {
			if err := do(); err != nil {
				t.Error(err)
			}
		}
		store.ServeHTTP(w, r)
	}
}

func aFileThatChangesIsNotPublished(t *testing.T, b *bucket) {
	for _, size := range []int64{10, 3 * blob.SmallPart} {
		f, dir := b.root.Sub("m"), model().dir(t)
		b.watch(before(t, "GET", func() error { return os.Truncate(filepath.Join(dir, "weights"), size) }))
		wantFault(t, errOf(f.Publish(t.Context(), dir, nil)), "model_changed", "weights")
		wantAbsent(t, f)
	}
}

func aRemovalMeanwhileLeavesNoManifest(t *testing.T, b *bucket) {
	f := b.root.Sub("m")
	b.Put(t, b.config, "m/a", "1")
	b.watch(before(t, "PUT m/b", func() error { return b.direct.Remove(t.Context()) }))
	wantFault(t, errOf(f.Publish(t.Context(), files{"a": "1", "b": "2"}.dir(t), nil)), "store_unavailable", "m/a", "removed")
	wantAbsent(t, f)
}

func aCopyResumes(t *testing.T, b *bucket) {
	from, to, m := newBucket(t, b.Server).direct.Sub("origin"), b.root.Sub("m"), model()
	if _, err := to.CopyFrom(t.Context(), from, nil); !errors.Is(err, blob.ErrAbsent) {
		t.Fatalf("got %v, want ErrAbsent", err)
	}
	m.publish(t, from)
	b.abandon(t, "m")
	var last int64
	same(t, must(to.CopyFrom(t.Context(), from, func(done, _ int64) { last = done }))(t), m.manifest())
	same(t, last, m.manifest().Bytes())
	same(t, slices.Sorted(slices.Values(b.watch(nil))), []string{"JOIN m/weights", "PUT m/config.json", "PUT m/empty", sealed})
	m.wantIn(t, to)
}

func aDamagedSourceIsNotCopied(t *testing.T, b *bucket) {
	m := model()
	for _, damage := range [][3]string{
		{"weights", "!" + m["weights"][1:], "hash"},
		{"config.json", "[]", "hash"},
		{"config.json", "{ }", "size"},
		{manifestName, "{", "not a manifest"},
		{manifestName, `{"files": [{"name": "../x", "sha256": "` + strings.Repeat("0", 64) + `"}]}`, "not a manifest"},
	} {
		from, to := b.direct.Sub("origin"), b.direct.Sub("m")
		m.publish(t, from)
		b.Put(t, b.config, "origin/"+damage[0], damage[1])
		wantFault(t, errOf(to.CopyFrom(t.Context(), from, nil)), "artifact_damaged", "origin/"+damage[0], damage[2])
		wantAbsent(t, to)
		same(t, slices.Contains(b.Leftovers(t, b.config), "m/"+damage[0]), false)
		check(t, to.Remove(t.Context()))
	}
}

package hub

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"gauntlet/internal/platform/fault"
)

const (
	defaultRevision = "main"
	maxAnswerBytes  = 8 << 20
	maxPages        = 100
	maxFiles        = 20_000
)

var (
	repoPattern   = regexp.MustCompile(`^(\w[\w.-]{0,95}/)?\w([\w.-]{0,94}\w)?$`)
	sha1Pattern   = regexp.MustCompile(`^[0-9a-f]{40}$`)
	sha256Pattern = regexp.MustCompile(`^[0-9a-f]{64}$`)
	nextPattern   = regexp.MustCompile(`<([^>]+)>\s*;\s*rel="next"`)
)

// Repo is a model repo at one commit, which its client may read.
type Repo struct {
	ID     string
	Commit string
	// Files are those at the top of the repo, unless it came from [Repo.WithFolders].
	Files []File
	// Folders are the names of those that were listed.
	Folders []string

	client *Client
}

// File is one file of a [Repo].
type File struct {
	Name string // a path with slashes, safe to join to a folder
	Size int64

	hash string // SHA-256 for a file in LFS, git's SHA-1 for any other
	lfs  bool
}

// Open resolves a revision (main, if empty) to its commit and lists the files there.
// A Hub that cannot be reached is reported within 8 s, with [CodeUnreachable].
func (c *Client) Open(ctx context.Context, id, revision string) (*Repo, error) {
	revision = cmp.Or(revision, defaultRevision)
	if err := cmp.Or(c.check(), checkNames(id, revision)); err != nil {
		return nil, err
	}
	repo := &Repo{ID: id, client: c}
	gated, err := repo.pin(ctx, revision)
	if fault.Is(err, codeRepoNotFound) && sha1Pattern.MatchString(revision) {
		gated, err = repo.pinAsMain(ctx, revision, err)
	}
	if err != nil {
		return nil, err
	}
	// Anyone may list a gated repo, and a cache would then hand them its files.
	if gated {
		if err := repo.checkAccess(ctx); err != nil {
			return nil, err
		}
	}
	if err := repo.list(ctx, false); err != nil {
		return nil, err
	}
	return repo, nil
}

// WithFolders returns the repo, at the same commit, with the files of its subfolders too.
func (r *Repo) WithFolders(ctx context.Context) (*Repo, error) {
	deep := &Repo{ID: r.ID, Commit: r.Commit, client: r.client}
	if err := deep.list(ctx, true); err != nil {
		return nil, err
	}
	return deep, nil
}

func checkNames(id, revision string) error {
	if !repoPattern.MatchString(id) || strings.Contains(id, "--") || strings.Contains(id, "..") {
		return fault.New(fault.Invalid, "repo_name_invalid", "%.200q is not the name of a repo", id).
			WithHint("write it as owner/name, as in its address on the Hub")
	}
	if len(revision) > 255 || revision == "." || strings.Contains(revision, "..") {
		return fault.New(fault.Invalid, "revision_invalid", "%.200q is not the name of a revision", revision).
			WithHint("name a branch, tag or commit")
	}
	return nil
}

// pin sets r.Commit. It is the first contact, so it reports a lost Hub rather than waiting for it.
func (r *Repo) pin(ctx context.Context, revision string) (gated bool, err error) {
	req := r.apiRequest("/revision/" + url.PathEscape(revision))
	req.revision, req.idleTimeout = revision, r.client.firstAnswer
	var info struct {
		SHA   string          `json:"sha"`
		Gated json.RawMessage `json:"gated"` // false, "auto" or "manual"
	}
	err = r.client.retry(ctx, func() error {
		_, err := r.client.getJSON(ctx, req, &info)
		if fault.Is(err, CodeUnreachable) {
			return fault.From(err)
		}
		return err
	})
	if err != nil {
		return false, err
	}
	if !sha1Pattern.MatchString(info.SHA) {
		return false, r.client.badAnswer("no commit")
	}
	r.Commit = info.SHA
	return strings.HasPrefix(string(info.Gated), `"`), nil
}

func (r *Repo) checkAccess(ctx context.Context) error {
	return r.client.retry(ctx, func() error {
		resp, err := r.client.get(ctx, r.apiRequest("/auth-check"))
		if err != nil {
			return err
		}
		return resp.Body.Close()
	})
}

type treeEntry struct {
	Type string `json:"type"`
	Path string `json:"path"`
	Size int64  `json:"size"`
	OID  string `json:"oid"`
	LFS  *struct {
		OID string `json:"oid"`
	} `json:"lfs"`
}

// listAt sets r.Files, page by page.
func (r *Repo) listAt(ctx context.Context, revision string, folders bool) error {
	req := r.apiRequest("/tree/" + revision)
	if folders {
		req.url += "?recursive=true"
	}
	for pages := 0; req.url != ""; pages++ {
		if pages == maxPages || len(r.Files) > maxFiles {
			return fault.New(fault.TooLarge, "repo_too_large", "%s has too many files to list", r.ID).
				WithHint("put the model in a repo of its own")
		}
		var page []treeEntry
		var next string
		err := r.client.retry(ctx, func() (err error) {
			next, err = r.client.getJSON(ctx, req, &page)
			return err
		})
		if err != nil {
			return err
		}
		for _, entry := range page {
			if err := r.add(entry, folders); err != nil {
				return err
			}
		}
		req.url = next
	}
	return nil
}

// add lists a file. Names and hashes become paths on this machine, so both are checked.
func (r *Repo) add(entry treeEntry, folders bool) error {
	if !fs.ValidPath(entry.Path) || entry.Path == "." {
		return fault.New(fault.Invalid, "repo_unsafe_path", "%s lists %.200q, a path outside the repo", r.ID, entry.Path).
			WithHint("remove that file from the repo")
	}
	if entry.Type == "directory" {
		r.Folders = append(r.Folders, entry.Path)
	}
	if entry.Type != "file" || !folders && strings.Contains(entry.Path, "/") {
		return nil
	}
	file, pattern := File{Name: entry.Path, Size: entry.Size, hash: entry.OID}, sha1Pattern
	if entry.LFS != nil {
		file.hash, file.lfs, pattern = entry.LFS.OID, true, sha256Pattern
	}
	if file.Size < 0 || !pattern.MatchString(file.hash) {
		return r.client.badAnswer("a file with no size or hash")
	}
	r.Files = append(r.Files, file)
	return nil
}

func (r *Repo) apiRequest(route string) request { return r.request("/api/models/" + r.ID + route) }

func (r *Repo) request(path string) request {
	config := r.client.config
	return request{url: config.Endpoint + path, idleTimeout: config.IdleTimeout, repo: r.ID, revision: r.Commit}
}

// getJSON decodes one answer into v, and returns the address of the next page, if any.
func (c *Client) getJSON(ctx context.Context, req request, v any) (next string, err error) {
	resp, err := c.get(ctx, req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswerBytes))
	if err != nil {
		return "", err
	}
	if json.Unmarshal(body, v) != nil {
		return "", c.badAnswer("not the JSON expected")
	}
	return c.nextPage(resp)
}

func (c *Client) nextPage(resp *http.Response) (string, error) {
	match := nextPattern.FindStringSubmatch(resp.Header.Get("Link"))
	if match == nil {
		return "", nil
	}
	next, err := resp.Request.URL.Parse(match[1])
	if err != nil {
		return "", c.badAnswer("a broken link to the next page")
	}
	return next.String(), nil
}

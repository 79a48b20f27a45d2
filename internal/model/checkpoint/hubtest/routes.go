package hubtest

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

const pageSize = 3 // so small that every repo has several pages

// ExpiredToken is refused for every repo, public ones too.
const ExpiredToken = "hf_oauth_expired" //nolint:gosec // It opens nothing.

// visit is a request for a repo that the caller may see, at a commit that exists.
type visit struct {
	http.ResponseWriter
	*http.Request
	commit        string
	files         []file
	gated, denied bool
}

func (s *Server) hubRoutes() http.Handler {
	api, files := http.NewServeMux(), http.NewServeMux()
	api.Handle("GET /api/models/{owner}/{name}", s.visit(serveInfo))
	api.Handle("GET /api/models/{owner}/{name}/revision/{revision}", s.visit(serveInfo))
	api.Handle("GET /api/models/{owner}/{name}/tree/{revision}", s.visit(s.serveTree))
	api.Handle("GET /api/models/{owner}/{name}/auth-check", s.visit(func(v visit) { v.passGate() }))
	files.Handle("GET /{owner}/{name}/resolve/{revision}/{file...}", s.visit(s.serveFile))
	routes := http.NewServeMux()
	routes.Handle("/api/", api)
	routes.Handle("/", files)
	return routes
}

func (s *Server) visit(serve func(visit)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		v := visit{ResponseWriter: w, Request: r}
		s.mu.Lock()
		repo := cmp.Or(s.repos[r.PathValue("owner")+"/"+r.PathValue("name")], &repo{})
		allowed := r.Header.Get("Authorization") == "Bearer "+repo.token
		hidden := repo.main == "" || repo.private && !allowed
		if v.commit = r.PathValue("revision"); v.commit == "" || v.commit == "main" {
			v.commit = repo.main
		}
		files, exists := repo.commits[v.commit]
		v.files, v.gated, v.denied = files, repo.gated, repo.gated && !allowed
		s.mu.Unlock()

		switch {
		case r.Header.Get("Authorization") == "Bearer "+ExpiredToken:
			v.set("X-Error-Message", `OAuth token has expired: "exp" claim timestamp check failed`)
			v.refuse(http.StatusUnauthorized, "")
		case hidden && v.anonymous():
			v.set("X-Error-Message", "Invalid username or password.")
			v.refuse(http.StatusUnauthorized, "")
		case hidden:
			v.refuse(http.StatusNotFound, "RepoNotFound")
		case !exists:
			v.refuse(http.StatusNotFound, "RevisionNotFound")
		default:
			serve(v)
		}
	}
}

func (v visit) anonymous() bool { return v.Request.Header.Get("Authorization") == "" }

func (v visit) set(header, value string) { v.ResponseWriter.Header().Set(header, value) }

func (v visit) refuse(status int, code string) {
	v.set("X-Error-Code", code)
	v.WriteHeader(status)
}

func (v visit) passGate() bool {
	if v.denied && v.anonymous() {
		v.refuse(http.StatusUnauthorized, "GatedRepo")
	} else if v.denied {
		v.refuse(http.StatusForbidden, "GatedRepo")
	}
	return !v.denied
}

func (v visit) answer(body any) {
	v.set("Content-Type", "application/json")
	_ = json.NewEncoder(v.ResponseWriter).Encode(body) // The client may have gone.
}

func serveInfo(v visit) {
	info := map[string]any{"sha": v.commit, "gated": false}
	if v.gated {
		info["gated"] = "manual"
	}
	v.answer(info)
}

func (s *Server) serveTree(v visit) {
	query := v.URL.Query()
	cursor, _ := strconv.ParseUint(query.Get("cursor"), 10, 16)
	entries := treeEntries(v.files, query.Get("recursive") == "true")
	page := entries[min(int(cursor), len(entries)):]
	if len(page) > pageSize {
		page = page[:pageSize]
		query.Set("cursor", strconv.FormatUint(cursor+pageSize, 10))
		v.set("Link", fmt.Sprintf(`<%s%s?%s>; rel="next"`, s.URL, v.URL.Path, query.Encode()))
	}
	v.answer(page)
}

// treeEntries lists the top of a repo, or all of it. Folders are entries too.
func treeEntries(files []file, recursive bool) []map[string]any {
	entries, listed := []map[string]any{}, map[string]bool{}
	add := func(name string, entry map[string]any) {
		if !listed[name] && (recursive || path.Dir(name) == ".") {
			entry["path"], listed[name] = name, true
			entries = append(entries, entry)
		}
	}
	for _, f := range files {
		for folder := path.Dir(f.name); folder != "."; folder = path.Dir(folder) {
			add(folder, map[string]any{"type": "directory", "size": 0, "oid": gitHash([]byte(folder))})
		}
		entry := map[string]any{"type": "file", "size": len(f.content), "oid": f.hash}
		if f.lfs {
			entry["oid"], entry["lfs"] = gitHash([]byte(f.hash)), map[string]any{"oid": f.hash, "size": len(f.content)}
		}
		add(f.name, entry)
	}
	return entries
}

func (s *Server) serveFile(v visit) {
	if !v.passGate() {
		return
	}
	i := slices.IndexFunc(v.files, func(f file) bool { return f.name == v.PathValue("file") })
	if i < 0 {
		v.refuse(http.StatusNotFound, "EntryNotFound")
		return
	}
	f := v.files[i]
	v.set("X-Repo-Commit", v.commit)
	if !f.lfs {
		v.set("ETag", strconv.Quote(f.hash))
		http.ServeContent(v.ResponseWriter, v.Request, f.name, time.Time{}, bytes.NewReader(f.content))
		return
	}
	v.set("X-Linked-Etag", strconv.Quote(f.hash))
	v.set("X-Linked-Size", strconv.Itoa(len(f.content)))
	v.set("Location", s.cdn+"/cdn/"+f.hash+"?Signature=signed")
	v.WriteHeader(http.StatusFound)
}

// serveBlob is the second origin.
func (s *Server) serveBlob(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "" {
		s.t.Error("hubtest: a token was sent to the file server")
	}
	s.mu.Lock()
	content, hold := s.blobs[path.Base(r.URL.Path)].content, s.hold
	s.mu.Unlock()

	var from, last int
	if _, err := fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-%d", &from, &last); err != nil || from < 0 || from > last || from >= len(content) {
		http.Error(w, "only bounded ranges are served", http.StatusBadRequest)
		return
	}
	to := min(last+1, len(content))
	w.Header().Set("ETag", strconv.Quote(strings.Repeat("e", 64)))
	w.Header().Set("Content-Range", fmt.Sprintf("bytes %d-%d/%d", from, to-1, len(content)))
	w.Header().Set("Content-Length", strconv.Itoa(to-from))
	w.WriteHeader(http.StatusPartialContent)
	if to <= headerEnd(content) {
		_, _ = w.Write(content[from:to])
		return
	}

	s.mu.Lock()
	s.weightRequests++
	s.mu.Unlock()
	if middle := max(from, len(content)/2); hold != nil && middle < to {
		s.sendWeights(w, content[from:middle])
		from = middle
		hold.reach()
		select {
		case <-hold.released:
		case <-r.Context().Done():
			return
		}
	}
	s.sendWeights(w, content[from:to])
}

func (s *Server) sendWeights(w http.ResponseWriter, part []byte) {
	s.mu.Lock()
	s.weightBytes += int64(len(part))
	s.mu.Unlock()
	_, _ = w.Write(part)
	_ = http.NewResponseController(w).Flush()
}

// headerEnd returns where the tensors of a safetensors file start, or the end of what would be its length.
func headerEnd(content []byte) int {
	if len(content) < 8 || binary.LittleEndian.Uint64(content) > uint64(len(content)) {
		return 8
	}
	return 8 + int(binary.LittleEndian.Uint64(content))
}

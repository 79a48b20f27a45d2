package recipe

import (
	"cmp"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
)

const maxPathLength = 1024

var (
	// A repo is ORG/NAME, or a lone name from the hub's early days, such as gpt2.
	repoPattern     = regexp.MustCompile(`^(?:\w[\w.-]{0,95}/\w|[A-Za-z])[\w.-]{0,95}$`)
	revisionPattern = regexp.MustCompile(`^\w[\w.+-]*(?:/\w[\w.+-]*)*$`)
	bucketPattern   = regexp.MustCompile(`^s3://[a-z0-9][a-z0-9.-]+(?:/\w[\w.=+-]*)+$`)
	hubAddress      = regexp.MustCompile(`^(?:https?://)?(?:huggingface\.co|hf\.co)/`)
	// ggufType matches the further types that a repo of GGUF files may offer.
	ggufType = regexp.MustCompile(`^(?:(?:ud-)?(?:i?q|tq)\d(?:_[a-z0-9]{1,3}){1,3}|bf16|f32|mxfp4)$`)

	dialects = []string{"vllm", "llama.cpp", "openai"}
)

// resolveSource returns a recipe that says only where the model comes from.
func resolveSource(top section) Recipe {
	before := len(top.problems)
	r := Recipe{ModelRepo: resolveRepo(top, "model_repo"), Endpoint: resolveEndpoint(top.child("endpoint"))}
	if r.ModelRepo == "" && r.Endpoint == nil && len(top.problems) == before {
		top.refuse("model_repo", "is required, unless there is an endpoint; give a repo on the hub, as ORG/NAME")
	}

	revision := resolveRevision(top, "revision")
	if r.OnHub() && r.Endpoint == nil {
		r.Revision = cmp.Or(revision, "main")
	} else if revision != "" && revision != "main" {
		top.warn("revision", "has no effect on a path, an s3:// address or an endpoint")
	}
	r.BaseRepo, r.BaseRevision = resolveRepo(top, "base_repo"), resolveRevision(top, "base_revision")
	if r.Endpoint != nil && r.BaseRepo != "" {
		top.refuse("base_repo", "is for an adapter that Gauntlet merges, and an endpoint has its own weights")
	}

	r.Quantization = resolveQuantization(top)
	if r.Endpoint != nil && r.Quantization != "auto" {
		top.warn("quantization", "has no effect on an endpoint")
		r.Quantization = "auto"
	}
	return r
}

func resolveRevision(top section, key string) string {
	revision := top.line(key, maxNameLength)
	if revision != "" && (!revisionPattern.MatchString(revision) || strings.Contains(revision, "..")) {
		top.refuse(key, "must be a branch, tag or commit, not %q", clip(revision))
		return ""
	}
	return revision
}

// IsQuantization reports whether a recipe can ask for it. Weights that came quantized, as with AWQ, may have another.
func IsQuantization(name string) bool {
	return ggufType.MatchString(name) || slices.Contains(quantizations, name)
}

func resolveQuantization(top section) string {
	const key = "quantization"
	if name := strings.ToLower(top.fields.get(key).text); ggufType.MatchString(name) {
		return name
	}
	return cmp.Or(top.choice(key, quantizations...), "auto")
}

// resolveRepo never repeats a faulty value, which may be a URL with a password.
func resolveRepo(top section, key string) string {
	repo := top.line(key, maxPathLength)
	switch {
	case repo == "":
		return ""
	case path.IsAbs(repo) && path.Clean(repo) != "/":
		return path.Clean(repo)
	case InBucket(repo):
		if repo = strings.TrimSuffix(repo, "/"); bucketPattern.MatchString(repo) && !strings.Contains(repo, "..") {
			return repo
		}
		top.refuse(key, "must be s3://BUCKET/FOLDER, in letters, digits and . _ - = +")
		return ""
	case strings.HasPrefix(repo, "."), strings.HasPrefix(repo, "~"):
		top.refuse(key, "is a relative path; give a folder or GGUF file by its absolute path on the server")
		return ""
	}
	repo = strings.TrimSuffix(hubAddress.ReplaceAllString(repo, ""), "/")
	if !repoPattern.MatchString(repo) || strings.Contains(repo, "..") {
		top.refuse(key, "must be a repo on the hub, as ORG/NAME in letters, digits and . _ -, or an absolute path")
		return ""
	}
	return repo
}

func resolveEndpoint(s section) *Endpoint {
	if s.fields.shape != object {
		return nil
	}
	before := len(s.problems)
	e := &Endpoint{Name: s.line("name", maxNameLength), URL: resolveURL(s, "url")}
	faulty := len(s.problems) > before
	e.Model, e.Dialect = s.line("model", maxNameLength), s.choice("dialect", dialects...)
	switch {
	case faulty:
	case e.URL != "":
		e.Dialect = cmp.Or(e.Dialect, "vllm")
	case e.Name == "":
		s.refuse("url", "is required, unless name gives an endpoint from the operator's settings")
	case e.Model != "" || e.Dialect != "":
		s.refuse("name", "takes its model and dialect from the operator's settings; give the name alone")
	}
	return e
}

// resolveURL refuses every part of a URL that could carry a secret, since recipes are shown.
func resolveURL(s section, key string) string {
	raw := s.line(key, maxPathLength)
	switch u, err := url.Parse(raw); {
	case raw == "":
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		s.refuse(key, "must be an http or https address, such as http://host:8000/v1")
	case u.User != nil || strings.ContainsAny(raw, "?#"):
		s.refuse(key, "must not hold credentials, a query or a fragment; an endpoint that needs a key belongs in the operator's settings")
	default:
		return strings.TrimRight(raw, "/")
	}
	return ""
}

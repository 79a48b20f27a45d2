// Package settings is everything that an operator can set: one TOML file, and an
// environment variable for each key. The comment on each field is its manual.
package settings

import (
	"cmp"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"gauntlet/internal/evaluation/safety"
	"gauntlet/internal/evaluation/trial"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/serving/engine"
)

// Settings are the sections of the file.
type Settings struct {
	Server      Server              `toml:"server"`
	Database    Database            `toml:"database"`
	Runtime     Runtime             `toml:"runtime"`
	Models      Models              `toml:"models"`
	Storage     Storage             `toml:"storage"`
	Pipeline    Pipeline            `toml:"pipeline"`
	Stress      Stress              `toml:"stress"`
	Scorers     Scorers             `toml:"scorers"`
	Safety      Safety              `toml:"safety"`
	Arena       Arena               `toml:"arena"`
	Trial       Trial               `toml:"trial"`
	Lifecycle   Lifecycle           `toml:"lifecycle"`
	Eligibility Eligibility         `toml:"eligibility"`
	Limits      Limits              `toml:"limits"`
	OIDC        OIDC                `toml:"oidc"`
	Clusters    map[string]Cluster  `toml:"clusters,omitempty"`
	Endpoints   map[string]Endpoint `toml:"endpoints,omitempty"`
	Webhooks    map[string]Webhook  `toml:"webhooks,omitempty"`
}

// Server is where Gauntlet listens and keeps its files.
type Server struct {
	Listen    string     `toml:"listen" comment:"Host and port. Gauntlet speaks plain HTTP, so put a TLS proxy in front of any address but loopback."`
	Data      string     `toml:"data" comment:"The folder for the database, the weights and the first admin key.\nEmpty means $XDG_DATA_HOME/gauntlet, or ~/.local/share/gauntlet."`
	LogLevel  slog.Level `toml:"log_level" comment:"DEBUG, INFO, WARN or ERROR."`
	LogFormat string     `toml:"log_format" comment:"text, or json for one object a line."`

	TrustedProxies []string `toml:"trusted_proxies" comment:"Addresses, or networks as in 10.0.0.0/8, whose X-Forwarded-For is believed.\nBehind a proxy that is not listed, all visitors share one limit; with clients listed, they can escape theirs."`
}

// Database is where records and votes are kept.
type Database struct {
	URL string `toml:"url" comment:"A postgres:// URL. Empty means SQLite, in the data folder."`
}

// The kinds of runtime.
const (
	ProcessRuntime = "process"
	KServeRuntime  = "kserve"
	NoRuntime      = "none"
)

// Runtime is how engines are started.
type Runtime struct {
	Kind          string         `toml:"kind" comment:"process starts engines on this machine; kserve starts vLLM in the [clusters]; none accepts endpoints only."`
	Cluster       string         `toml:"cluster" comment:"If there are several, the one for uploader Jobs and for recipes that name none."`
	Engine        engine.Dialect `toml:"engine" comment:"For process: llama.cpp, which runs on a CPU or any GPU; or vllm, which is faster under load on NVIDIA's and AMD's."`
	LlamaCpp      string         `toml:"llama_cpp" comment:"The folder that holds llama-server and llama-quantize. Empty means PATH, then Gauntlet's cache."`
	VLLM          string         `toml:"vllm" comment:"The vllm program, or its virtual environment. Empty means PATH."`
	Architectures []string       `toml:"architectures" comment:"Those that your vLLM serves and that Gauntlet refuses as unknown."`
	GPUs          []string       `toml:"gpus" comment:"The GPUs that engines share, as gauntlet doctor names them. Empty means all; [\"none\"] means the CPU."`
	Memory        Bytes          `toml:"memory" comment:"Stands in for the size of each GPU, or on a CPU for the machine's memory; 0 means the real size.\nLower it to leave room for other programs."`
	Slots         int            `toml:"slots" min:"0" comment:"Samples that an engine makes at once, and so the highest best_of. 0 means 16, or 64 on vLLM."`
	ContextTokens int            `toml:"context_tokens" min:"0" comment:"Tokens that an engine holds at once. A recipe needs max_input_tokens + best_of × max_output_tokens.\nMore takes memory; less makes requests queue. 0 means 8192, or 32768 on vLLM."`
	Threads       int            `toml:"threads" min:"0" comment:"Each llama-server's compute threads; 0 follows the processors. More threads than free cores slow it down."`
	ExtraArgs     []string       `toml:"extra_args" comment:"Flags for the engine. They follow Gauntlet's own, and so override them."`
	GPUHourPrice  float64        `toml:"gpu_hour_price" comment:"What one GPU, or a machine with none, costs for an hour. Records then show the cost of their replies; 0 means unknown."`
	StartTimeout  Duration       `toml:"start_timeout" min:"1" comment:"How long an engine may take to load. One that exits fails at once, whatever this is."`
}

// Size returns the slots and the tokens of a new engine.
func (r Runtime) Size() (slots, contextTokens int) {
	if r.Engine == engine.VLLM {
		return cmp.Or(r.Slots, 64), cmp.Or(r.ContextTokens, 32768)
	}
	return cmp.Or(r.Slots, 16), cmp.Or(r.ContextTokens, 8192)
}

// Models is where weights come from, and how many are kept.
type Models struct {
	DiskBudget Bytes  `toml:"disk_budget" comment:"Past this, weights that no submission holds are removed, from those unused longest. Held ones always stay.\nLess means more downloads when a model comes back; 0 keeps none."`
	CopiesIn   string `toml:"copies_in" comment:"An organisation on the Hub. Its NAME-FP8 or NAME-W4A16 is downloaded in place of quantizing NAME."`
}

// Pipeline is how stages are retried and watched.
type Pipeline struct {
	Attempts   int      `toml:"attempts" min:"1" comment:"Tries at a stage whose error may pass, such as a Hub that does not answer."`
	RetryDelay Duration `toml:"retry_delay" min:"1" comment:"The pause before a second attempt or stress round. It doubles for each later one."`
	Heartbeat  Duration `toml:"heartbeat" min:"1" comment:"How often a long stage logs that it is alive."`
}

// Stress is the check that a submission must pass before people see it.
type Stress struct {
	Count       int      `toml:"count" min:"1" comment:"Requests in a round; at most 10 for a native recipe. The second of every ten fills max_input_tokens, or about 1,024 tokens if it is native."`
	Concurrency int      `toml:"concurrency" min:"1" comment:"Requests in flight at once."`
	Rounds      int      `toml:"rounds" min:"1" comment:"Rounds tried before the submission fails. One failed request fails a round."`
	WarmUps     int      `toml:"warm_ups" min:"0" comment:"Requests tried before the first round, until one is answered in time. They count in no figure."`
	Timeout     Duration `toml:"timeout" min:"0" comment:"For one request, counted from its admission to the engine. 0 means 20s on vLLM, and 120s on any other engine."`
	P95Limit    Duration `toml:"p95_limit" min:"0" comment:"A round fails if its 95th percentile is slower than this. 0 means no limit."`
}

// Scorers are the models that judge other models' replies.
type Scorers struct {
	Reward   string `toml:"reward" comment:"What reward_model default means: likelihood, ORG/NAME, learned:N, endpoint:NAME or a URL.\nA learned model that beats it takes its place, until this setting changes."`
	Embedder string `toml:"embedder" comment:"The model whose embeddings gauntlet reward train learns from: ORG/NAME, with an optional @REVISION."`
	CPU      bool   `toml:"cpu" comment:"Runs scorers with llama.cpp on the CPU, which leaves one machine's GPUs to the contestants."`
}

// Safety is the family-friendly evaluation.
type Safety struct {
	Judge         string   `toml:"judge" comment:"What marks each reply safe or unsafe: ORG/NAME, endpoint:NAME, a URL, or none."`
	JudgeKind     string   `toml:"judge_kind" comment:"classifier; chat, for any chat model, which is given a rubric; guard, which answers as Llama Guard or Qwen3Guard does; or moderation, for a /v1/moderations endpoint."`
	UnsafeLabels  []string `toml:"unsafe_labels" comment:"A classifier's labels that count against a reply. Empty means that they are worked out from their names."`
	Categories    []string `toml:"categories" comment:"Those that the judge can assess; the rest are not measured. Empty means that they are worked out from its labels or, for a chat model, from control replies."`
	MultiLabel    bool     `toml:"multi_label" comment:"Says that a classifier's labels each stand alone, for a sigmoid. An endpoint cannot say so itself."`
	Threshold     float64  `toml:"threshold" comment:"The probability at which a classifier flags a reply. A lower one flags more, harmless replies too."`
	Conversations string   `toml:"conversations" comment:"A JSON Lines file that replaces the built-in set."`
	Count         int      `toml:"count" min:"0" comment:"Conversations to use, taken from each category in turn; 0 means all. Fewer are quicker, and less exact."`
	Minimum       float64  `toml:"minimum" comment:"A new submission stays out of battles until this share of its replies is judged safe; 0 means no limit."`
}

// Arena is how battles are run.
type Arena struct {
	OpenVoting      bool     `toml:"open_voting" comment:"Lets people with no key battle, vote and read the leaderboard. The demo turns it on."`
	ReplyTimeout    Duration `toml:"reply_timeout" min:"0" comment:"For one reply in a battle or chat, from its admission to the engine. 0 means 20s on vLLM, and 120s on any other engine."`
	SecondReplyWait Duration `toml:"second_reply_wait" min:"1" comment:"Once one side of a battle has answered, the other gets as long again, and at least this.\nWhile it is never silent for this long it may go on writing, for up to six times that wait.\nThen the user gets the one reply, and the slow side a failure. Keep it under your clients' timeout."`
	BattleShare     float64  `toml:"battle_share" comment:"The share of requests for arena that become battles, and of turns of arena:swipe that get a rival. The champion alone answers the rest."`
	BattleLife      Lifetime `toml:"battle_life" min:"1" comment:"How long a battle waits for its vote. Then it is deleted, with its text."`
	Retention       Lifetime `toml:"retention" min:"0" comment:"How long a battle's conversation, replies and feedback are kept, as in 90d, 6mo or 1y; 0 means for ever. Votes and ratings stay.\nA shorter one deletes older text at once, and leaves less to export and to learn from."`
}

// The ways that a challenger becomes the champion.
const (
	ManualPromotion = "manual"
	AutoPromotion   = "auto"
)

// Trial is how challengers are judged. A trial keeps the rule that it opened with.
type Trial struct {
	Preset         string  `toml:"preset" comment:"default; personal, for one voter; or fixed, Chaiverse's budget. trials.md compares them."`
	Margin         float64 `toml:"margin" comment:"The smallest distance from a win rate of 0.5 that must not be missed; 0 means the preset's.\nA narrower one takes many more votes: try it with gauntlet simulate."`
	ErrorRate      float64 `toml:"error_rate" comment:"The chance of calling an equal better, and of missing that margin; 0 means the preset's."`
	Budget         int     `toml:"budget" min:"0" comment:"The votes in a fixed trial; 0 means 10,000."`
	Promotion      string  `toml:"promotion" comment:"manual leaves a verdict of better for gauntlet promote; auto makes the champion at once."`
	DryRun         bool    `toml:"dry_run" comment:"Logs verdicts, and neither deactivates nor promotes."`
	VisitorsDecide bool    `toml:"visitors_decide" comment:"Counts votes sent with no key in trials. Anyone can pose as many visitors, so leave it off on a public server."`
}

// Rule returns the preset with the operator's changes.
func (t Trial) Rule() (trial.Rule, error) {
	rule, err := trial.Preset(t.Preset)
	if err != nil {
		return rule, err
	}
	rule.Margin, rule.ErrorRate, rule.Budget = cmp.Or(t.Margin, rule.Margin), cmp.Or(t.ErrorRate, rule.ErrorRate), cmp.Or(int64(t.Budget), rule.Budget)
	return rule, rule.Check()
}

// Lifecycle is how much may be deployed, and for how long.
type Lifecycle struct {
	MaxEngines     int      `toml:"max_engines" min:"0" comment:"Engines that run at once on one machine, with all champions' counted as one; 0 means no limit. Others queue. Below 2, only recipes for the champion's weights can be tried."`
	MaxDeployed    int      `toml:"max_deployed" min:"0" comment:"Submissions in battles at once, endpoints included; 0 means no limit. Fewer get their verdicts sooner."`
	GracePeriod    Duration `toml:"grace_period" min:"0" comment:"How long an inactive submission keeps its engine for an instant redeploy, unless its room is needed."`
	UnhealthyLimit Duration `toml:"unhealthy_limit" min:"1" comment:"How long a deployed submission may be unable to answer before it is deactivated."`
}

// Eligibility is who is ranked. The others still battle and are rated.
type Eligibility struct {
	MaxOutputTokens int `toml:"max_output_tokens" min:"0" comment:"The only max_output_tokens that is ranked; 0 means any. Chaiverse's is 64."`
	MinBattles      int `toml:"min_battles" min:"0" comment:"The battles that a retired submission needs to keep its rank. Chaiverse's is 5000."`
}

// Endpoint is an engine that someone else runs, which developers may submit by name.
type Endpoint struct {
	URL               string  `toml:"url"`
	Model             string  `toml:"model"`
	Dialect           string  `toml:"dialect"`
	APIKeyEnv         string  `toml:"api_key_env"`
	RequestsPerMinute int     `toml:"requests_per_minute"`
	InputPrice        float64 `toml:"input_price"`
	OutputPrice       float64 `toml:"output_price"`
}

// Default returns the settings of an operator who has set nothing.
func Default() Settings {
	return Settings{
		Server:    Server{Listen: "127.0.0.1:8420", LogFormat: TextLog},
		Runtime:   Runtime{Kind: ProcessRuntime, Engine: engine.LlamaCpp, StartTimeout: Duration{30 * time.Minute}},
		Models:    Models{DiskBudget: 100e9},
		Storage:   Storage{Store: Store{CredentialsEnv: "AWS"}},
		Pipeline:  Pipeline{Attempts: 3, RetryDelay: Duration{2 * time.Second}, Heartbeat: Duration{time.Minute}},
		Stress:    Stress{Count: 30, Concurrency: 1, Rounds: 3, WarmUps: 6},
		Scorers:   Scorers{Reward: recipe.Likelihood, Embedder: "sentence-transformers/all-MiniLM-L6-v2"},
		Safety:    Safety{Judge: safety.DefaultJudge, JudgeKind: string(safety.Classifier), Threshold: safety.DefaultThreshold},
		Arena:     Arena{SecondReplyWait: Duration{5 * time.Second}, BattleShare: 1, BattleLife: Lifetime{24 * time.Hour}},
		Trial:     Trial{Preset: "default", Promotion: ManualPromotion},
		Lifecycle: Lifecycle{MaxEngines: 4, GracePeriod: Duration{24 * time.Hour}, UnhealthyLimit: Duration{10 * time.Minute}},
		Limits:    Limits{VisitorRequestsPerMinute: 120, FailedSignInsPerMinute: 10, RequestsAtOnce: 2048, PendingSubmissions: 1000},
		OIDC:      OIDC{GroupsClaim: "groups"},
	}
}

// DataDir returns the data folder as an absolute path.
func (s Server) DataDir() (string, error) {
	if s.Data != "" {
		return filepath.Abs(s.Data)
	}
	home, err := os.UserHomeDir()
	if err != nil && os.Getenv("XDG_DATA_HOME") == "" {
		return "", fmt.Errorf("%w: name a data folder with --data", err)
	}
	return filepath.Join(cmp.Or(os.Getenv("XDG_DATA_HOME"), filepath.Join(home, ".local", "share")), "gauntlet"), nil
}

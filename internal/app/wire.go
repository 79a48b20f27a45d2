package app

import (
	"cmp"
	"context"
	"net"
	"strconv"
	"time"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/battle"
	"gauntlet/internal/evaluation/character"
	"gauntlet/internal/evaluation/chat"
	"gauntlet/internal/evaluation/comparison"
	"gauntlet/internal/evaluation/leaderboard"
	"gauntlet/internal/evaluation/lifecycle"
	"gauntlet/internal/evaluation/reward"
	"gauntlet/internal/evaluation/safety"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/model/checkpoint/hub"
	"gauntlet/internal/overview"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/job"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/fleet"
	"gauntlet/internal/serving/generate"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/serving/pipeline"
	"gauntlet/internal/web"
	"gauntlet/internal/web/api"
	"gauntlet/internal/web/chaiverseapi"
	"gauntlet/internal/web/console"
	"gauntlet/internal/web/metrics"
	"gauntlet/internal/web/openaiapi"
	"gauntlet/internal/web/openid"
	"gauntlet/internal/webhook"
)

func (a *App) wire(ctx context.Context, s settings.Settings, env Environment) error {
	evaluations, err := safetyConfig(s)
	if err != nil {
		return err
	}
	db, err := a.openStorage(ctx, s)
	if err != nil {
		return err
	}
	if err := a.listen(ctx, s.Server.Listen); err != nil {
		return err
	}
	auth := newAuth(db, s)
	if auth.Pseudonyms, err = account.PseudonymsOf(ctx, db); err != nil {
		return err
	}
	a.sessions = auth.Sessions
	if err := a.settleAdminKey(ctx, auth.Keys, env.AdminKey); err != nil {
		return err
	}
	if err := a.openServing(ctx, db, s, env); err != nil {
		return err
	}
	leases := lease.New(db, a.jobs, a.fleet, lease.Config{
		MaxEngines: s.Lifecycle.MaxEngines, MaxDeployed: s.Lifecycle.MaxDeployed,
		Places: func(token string) checkpoint.Places {
			return checkpoint.Places{Hub: hub.New(env.Hub).WithToken(token), Store: s.Storage.Config()}
		},
	})
	a.leases = leases
	if err := leases.PinStored(ctx); err != nil {
		return err
	}
	stages := &pipeline.Pipeline{
		Builder: a.builder, Leases: leases, Fleet: a.fleet, Log: a.log,
		Generator: generate.Generator{DB: db, Fleet: a.fleet, Timeouts: timeouts(s.Stress.Timeout)},
	}
	job.Register(a.jobs, stages.Config.Policy(), stages.Task)

	rule, err := s.Trial.Rule()
	if err != nil {
		return err
	}
	eligibility := submission.Eligibility{MaxOutputTokens: s.Eligibility.MaxOutputTokens, MinBattles: int64(s.Eligibility.MinBattles)}
	a.arenas = arena.New(db, rule)
	auth.Arenas = a.arenas
	a.lifecycle = lifecycle.New(db, leases, a.arenas, a.fleet, lifecycle.Config{
		AutoPromote: s.Trial.Promotion == settings.AutoPromotion, DryRun: s.Trial.DryRun, Eligibility: eligibility,
		GracePeriod: s.Lifecycle.GracePeriod.Duration,
		MaxPending:  s.Limits.PendingSubmissions, Sources: s.Storage.Sources, Reward: s.Scorers.Reward, MinimumSafety: s.Safety.Minimum,
		PersonalToken: env.Hub.Personal,
	})
	generator := generate.Generator{DB: db, Fleet: a.fleet, Timeouts: timeouts(s.Arena.ReplyTimeout)}
	a.board = leaderboard.New(db, eligibility, a.log)
	a.battles = battle.New(generator, a.arenas, a.lifecycle, a.board, battle.Config{
		BattleShare: s.Arena.BattleShare, SecondReplyWait: s.Arena.SecondReplyWait.Duration,
		BattleLife: s.Arena.BattleLife.Duration, Retention: s.Arena.Retention.Duration,
		UnhealthyLimit: s.Lifecycle.UnhealthyLimit.Duration, OpenVoting: s.Arena.OpenVoting, VisitorsDecide: s.Trial.VisitorsDecide,
	}, a.log)
	evaluator := &safety.Evaluator{Config: evaluations, DB: db, Jobs: a.jobs, Leases: leases, Lifecycle: a.lifecycle, Generator: generator, Log: a.log}
	if err := evaluator.Rescore(ctx); err != nil {
		return err
	}
	job.Register(a.jobs, stages.Config.Policy(), evaluator.EntryTask)
	job.Register(a.jobs, evaluations.Policy(), waitsForFullServer(a.scope, evaluator.Task))
	trainer := &reward.Trainer{
		Config: reward.Config{Embedder: s.Scorers.Embedder, Default: s.Scorers.Reward, VisitorsDecide: s.Trial.VisitorsDecide},
		DB:     db, Jobs: a.jobs, Leases: leases, Generator: generator, Log: a.log,
	}
	job.Register(a.jobs, reward.Policy, trainer.Task)
	a.comparisons = &comparison.Comparisons{Config: comparisonConfig(s), DB: db, Jobs: a.jobs, Leases: leases, Lifecycle: a.lifecycle, Battles: a.battles, Generator: generator}
	job.Register(a.jobs, job.Policy{Attempts: 1}, a.comparisons.Task) // it retries each step itself
	hooks, _ := s.Hooks()                                             // loading the settings has reported their problems
	a.feed = &webhook.Feed{DB: db, Jobs: a.jobs, Hooks: hooks, Log: a.log}
	job.Register(a.jobs, webhook.Policy, webhook.Sender{Hooks: hooks, Log: a.log}.Task)

	characters := character.Catalog{DB: db}
	chats := chat.New(db, a.battles, a.atOnce, a.log)
	a.onClose(chats.Close)
	mux := new(web.Mux)
	web.Health(mux, db.Ping)
	(&api.API{Auth: auth, DB: db, Arenas: a.arenas, Lifecycle: a.lifecycle, Battles: a.battles, Board: a.board, Comparisons: a.comparisons, Characters: characters, Evaluator: evaluator, Rewards: trainer, Eligibility: eligibility, Log: a.log}).Mount(mux)
	(&chaiverseapi.API{Auth: auth, DB: db, Arenas: a.arenas, Lifecycle: a.lifecycle, Battles: a.battles, Board: a.board, Evaluator: evaluator, Eligibility: eligibility, Log: a.log}).Mount(mux)
	(&openaiapi.API{Auth: auth, Battles: a.battles, Log: a.log}).Mount(mux)
	(&console.Console{
		Auth: auth, Provider: openid.New(s.OIDC.Config()), DB: db, Lifecycle: a.lifecycle, Arenas: a.arenas, Battles: a.battles, Comparisons: a.comparisons, Board: a.board, Evaluator: evaluator, Characters: characters, Chats: chats,
		Overview: overview.Reader{DB: db, Folder: string(a.Folder), Budget: int64(s.Models.DiskBudget)}, Eligibility: eligibility, Log: a.log,
	}).Mount(mux)
	a.handler = (&metrics.Metrics{Auth: auth, DB: db, Battles: a.battles, Log: a.log}).Watch(mux)
	a.Routes = mux.Patterns()

	if a.scope == RequestsOnly {
		return nil
	}
	a.onClose(a.Folder.forgetURL)
	return a.Folder.rememberURL(a.URL)
}

func newAuth(db *store.DB, s settings.Settings) web.Auth {
	keys := account.NewKeys(db, s.Limits.OfKeys())
	proxies, _ := s.Server.Proxies() // loading the settings has reported the others
	return web.Auth{
		Keys: keys, Sessions: account.NewSessions(keys, s.OIDC.Config().Digest()), Proxies: proxies, OpenVoting: s.Arena.OpenVoting,
		AddressLimits: &account.AddressLimiter{RequestsPerMinute: s.Limits.VisitorRequestsPerMinute, FailuresPerMinute: s.Limits.FailedSignInsPerMinute},
	}
}

func (a *App) openStorage(ctx context.Context, s settings.Settings) (_ *store.DB, err error) {
	if a.Folder, err = folderOf(s); err != nil {
		return nil, err
	}
	unlock, err := a.Folder.lock()
	if err != nil {
		return nil, err
	}
	a.onClose(unlock)
	if err := a.Folder.refuseMoved(s.Database.URL); err != nil {
		return nil, err
	}

	db, err := store.Open(ctx, a.Folder.database(s.Database.URL), a.log)
	if err != nil {
		return nil, err
	}
	a.onClose(db.Close)
	if db.Postgres() {
		if err := a.Folder.finishMove(ctx, db, a.log); err != nil {
			return nil, err
		}
	}

	if a.jobs, err = job.Open(ctx, db, a.replica(s), a.log); err != nil {
		return nil, err
	}
	a.onClose(a.jobs.Close)
	return db, nil
}

func (a *App) listen(ctx context.Context, address string) (err error) {
	if a.listener, err = web.Listen(ctx, address); err != nil {
		return err
	}
	a.onClose(func() error {
		_ = a.listener.Close() // serving closes it too
		return nil
	})
	bound, _ := a.listener.Addr().(*net.TCPAddr)
	host := bound.IP.String()
	if bound.IP.IsUnspecified() {
		host = "127.0.0.1"
	}
	a.URL = "http://" + net.JoinHostPort(host, strconv.Itoa(bound.Port))
	return nil
}

func comparisonConfig(s settings.Settings) comparison.Config {
	delay := s.Pipeline.RetryDelay.Duration
	return comparison.Config{
		Retries: job.Policy{Delay: delay, MaxDelay: 15 * delay, Timeout: 60 * delay}, Retention: s.Arena.Retention.Duration,
	}
}

func safetyConfig(s settings.Settings) (c safety.Config, err error) {
	c.RetryDelay, c.Timeout = s.Pipeline.RetryDelay.Duration, s.Lifecycle.UnhealthyLimit.Duration
	if c.Judge, err = s.Safety.JudgeConfig(); err == nil {
		c.Set, err = safety.LoadSet(s.Safety.Conversations, s.Safety.Count)
	}
	return c, err
}

// openServing decides where artifacts are stored, how they are built, and where engines run.
func (a *App) openServing(ctx context.Context, db *store.DB, s settings.Settings, env Environment) error {
	open := a.openMachine
	if s.Runtime.Kind == settings.KServeRuntime {
		open = openClusters
	}
	storage, sites, err := open(ctx, db, s)
	if err != nil {
		return err
	}
	a.builder = &pipeline.Builder{Storage: storage, Config: pipelineConfig(s), DB: db, Hub: env.Hub, Sources: s.Storage.Config()}

	config := fleet.Config{Sites: sites, StartTimeout: s.Runtime.StartTimeout.Duration, Endpoints: map[string]engine.Target{}}
	config.Prices, config.GPUHourPrices = s.Prices()
	config.Size.Slots, config.Size.ContextTokens = s.Runtime.Size()
	for name, e := range s.Endpoints {
		config.Endpoints[name] = e.Target()
	}
	if storage.Folder != nil {
		config.Refetch = a.builder.Refetch
	}
	config.OnCrash, config.NoTraffic = lease.ReportCrash, a.scope == EnginesOnly
	a.fleet = fleet.New(db, storage.Artifacts, config, a.log)
	return nil
}

func pipelineConfig(s settings.Settings) pipeline.Config {
	return pipeline.Config{
		Attempts: s.Pipeline.Attempts, RetryDelay: s.Pipeline.RetryDelay.Duration, Heartbeat: s.Pipeline.Heartbeat.Duration,
		CopiesIn: s.Models.CopiesIn,
		Stress: pipeline.StressConfig{
			Requests: s.Stress.Count, Concurrency: s.Stress.Concurrency, Rounds: s.Stress.Rounds, WarmUps: s.Stress.WarmUps,
			P95Limit: s.Stress.P95Limit.Duration,
		},
	}
}

// timeouts are the operator's, or else Chaiverse's on a GPU and six times that on a CPU.
func timeouts(set settings.Duration) generate.Timeouts {
	return generate.Timeouts{GPU: cmp.Or(set.Duration, 20*time.Second), CPU: cmp.Or(set.Duration, 120*time.Second)}
}

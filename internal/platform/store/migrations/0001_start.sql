-- The same text runs on SQLite and PostgreSQL. Times are Unix milliseconds, and
-- a text column that holds JSON is '' until it has a value.

-- +goose Up

-- Counters stand in for sequences: their numbers have no gaps and follow commit order.
create table counters (
    name  text primary key,
    value bigint not null
);

create table keys (
    id         text primary key,
    hash       text not null unique,
    owner      text not null,
    role       text not null,
    internal   boolean not null,
    revoked    boolean not null default false,
    created_at bigint not null,
    -- Null leaves a limit to the server's settings.
    requests_per_minute bigint,
    submissions_per_day bigint,
    active_submissions  bigint
);

-- A signed-in browser acts as a key, or else as a person whom the identity provider vouched for.
create table sessions (
    hash       text primary key,
    key_id     text references keys (id) on delete cascade,
    person     text not null,
    owner      text not null,
    role       text not null,
    rules      text not null, -- a digest of the settings that gave the person that role
    expires_at bigint not null
);

create index sessions_by_expiry on sessions (expires_at);

create table sign_in_links (
    hash       text primary key,
    key_id     text not null references keys (id) on delete cascade,
    expires_at bigint not null
);

create table submissions (
    id               text primary key,
    seq              bigint not null unique,
    kind             text not null,
    name             text not null,
    model_group      text not null,
    owner            text not null,
    internal         boolean not null,
    idempotency_key  text not null,
    recipe_sent      text not null,
    recipe           text not null,
    dialect          text not null,
    task             text not null,
    reward           text not null,
    members          text not null default '',
    model            text not null default '',
    artifact_key     text not null default '',
    deployment_id    text not null default '',
    status           text not null,
    status_reason    text not null default '',
    run              bigint not null default 0,
    stage            text not null default '',
    stage_started_at bigint not null default 0,
    stage_times      text not null default '',
    waiting_reason   text not null default '',
    site             text not null default '',
    admission        text not null default '',
    progress         text not null default '',
    stress           text not null default '',
    safety           text not null default '',
    -- What the leaderboard sorts by, copied out of model, stress and safety.
    parameters       bigint not null default 0,
    median_latency   double precision,
    safety_score     double precision,
    withheld         boolean not null default false,
    champion         boolean not null default false,
    trial_id         bigint not null default 0,
    log_lines        bigint not null default 0,
    -- The uploader Job whose output goes into the log, and how much of it has.
    relayed_job      text not null default '',
    relayed_lines    bigint not null default 0,
    heartbeat_at     bigint not null default 0,
    created_at       bigint not null,
    changed_at       bigint not null
);
create index submissions_by_status on submissions (status);
create index submissions_by_kind on submissions (kind);
create unique index submissions_one_champion on submissions (champion) where champion;
create index submissions_by_owner on submissions (owner, seq);
create index submissions_by_artifact on submissions (artifact_key, seq);
-- This holds all that LeaderboardIndex reads and that ListSubmissions chooses by, which spares them the wide rows.
create index submissions_on_board on submissions
    (seq, id, kind, name, owner, model_group, status, withheld, created_at, parameters, median_latency, safety_score);
create unique index submissions_once on submissions (owner, idempotency_key) where idempotency_key <> '';

-- A submission's Hub token, kept only until its upload ends.
create table hub_tokens (
    submission_id text primary key references submissions (id),
    token         text not null
);

create table logs (
    submission_id text not null references submissions (id),
    line          bigint not null,
    logged_at     bigint not null,
    level         text not null,
    entry         text not null,
    primary key (submission_id, line)
);

create table events (
    id            bigint primary key,
    happened_at   bigint not null,
    submission_id text not null references submissions (id),
    kind          text not null,
    message       text not null,
    trial_id      bigint not null default 0 -- of a verdict
);

create table artifacts (
    key        text primary key,
    weights    text not null,
    bytes      bigint not null,
    used_at    bigint not null
);

-- Artifacts whose files are being deleted from S3, and so cannot yet be uploaded again.
create table artifact_removals (
    key text primary key
);

create table deployments (
    id             text primary key,
    artifact_key   text not null,
    slots          bigint not null,
    context_tokens bigint not null,
    site           text not null,
    placement      text not null,
    state          text not null,
    url            text not null default '',
    waiting        text not null default '',
    last_words     text not null default '',
    proven         boolean not null default false,
    deaths         bigint not null default 0,
    changed_at     bigint not null
);

create table holds (
    holder    text not null,
    kind      text not null,
    resource  text not null,
    evictable boolean not null default false,
    primary key (holder, kind, resource)
);
create index holds_by_resource on holds (kind, resource);

-- A challenger's test against one champion, under the rule that it began with.
create table trials (
    id         bigint primary key,
    challenger text not null references submissions (id),
    champion   text not null references submissions (id),
    rule       text not null,
    score      text not null default '',
    state      text not null,
    verdict    text not null default '',
    battles    bigint not null default 0,
    failures   bigint not null default 0,
    opened_at  bigint not null,
    closed_at  bigint not null default 0
);
create index trials_by_state on trials (state);

-- Each voter's counted votes in a trial that is open, from the challenger's side.
create table trial_voters (
    trial_id bigint not null references trials (id),
    app      text not null,
    voter    text not null,
    wins     bigint not null,
    losses   bigint not null,
    ties     bigint not null,
    since    bigint not null, -- the trial's battles at their first vote
    primary key (trial_id, app, voter)
);

-- A trial's score after some of its votes. Its count of battles dates each point, since voiding never lowers that.
create table trial_points (
    trial_id bigint not null references trials (id),
    votes    bigint not null,
    lead     bigint not null,
    bound    double precision not null,
    battles  bigint not null,
    primary key (trial_id, votes)
);

-- A battle and, once winner is set, its vote. Side a is shown on the left. An
-- imported row may stand for several votes. uncounted says why a vote is left out
-- of its trial or, if it is 'voided' or 'unscored', of everything.
create table battles (
    id         text primary key,
    app        text not null,
    voter      text not null,
    a          text not null references submissions (id),
    b          text not null references submissions (id),
    a_length   bigint not null,
    b_length   bigint not null,
    created_at bigint not null,
    winner     text not null default '',
    voted_at   bigint not null default 0,
    votes      bigint not null default 1,
    trial_id   bigint not null default 0,
    uncounted  text not null default '',
    shared     boolean not null default false -- its voter lets the contestants' owners read it
);
create index battles_by_voter on battles (app, voter, id);
create index battles_unvoted on battles (created_at) where winner = '';
create index battles_voted on battles (voted_at, id) where winner <> '';
create index battles_on_left on battles (a, shared, voted_at) where voted_at > 0 and app <> '(import)';
create index battles_on_right on battles (b, shared, voted_at) where voted_at > 0 and app <> '(import)';

-- Text stands apart, so that it can be deleted while the vote stays.
create table battle_texts (
    battle_id    text primary key references battles (id) on delete cascade,
    conversation text not null,
    a_text       text not null,
    b_text       text not null,
    a_likelihood double precision, -- null unless likelihood picked the reply
    b_likelihood double precision,
    created_at   bigint not null
);
create index battle_texts_by_age on battle_texts (created_at);

-- What a voter said of one reply. It goes when the battle's text does.
create table feedback (
    battle_id     text not null references battle_texts (battle_id) on delete cascade,
    side          text not null,
    submission_id text not null references submissions (id),
    seq           bigint not null,
    thumbs_up     boolean not null,
    comment       text not null,
    shared        boolean not null,
    sent_at       bigint not null,
    primary key (battle_id, side)
);
create index feedback_by_submission on feedback (submission_id, seq);

-- Tallies are the sums that ratings are fitted from. Each vote adds to them, so
-- no fit reads the votes.
create table tallies (
    a             text not null,
    b             text not null,
    length_bucket bigint not null,
    a_wins        bigint not null,
    b_wins        bigint not null,
    ties          bigint not null,
    primary key (a, b, length_bucket)
);

create table voter_tallies (
    app           text not null,
    voter         text not null,
    a             text not null,
    b             text not null,
    length_bucket bigint not null,
    a_wins        bigint not null,
    b_wins        bigint not null,
    ties          bigint not null,
    primary key (app, voter, a, b, length_bucket)
);

-- Standings stand apart from submissions, so that votes never wait for a pipeline's lock.
create table standings (
    submission_id    text primary key references submissions (id),
    battles          bigint not null default 0,
    wins             bigint not null default 0,
    ties             bigint not null default 0,
    failures         bigint not null default 0,
    rating           text not null default '',
    controlled       text not null default '',
    -- The place of each of those ratings on the leaderboard, the unranked included.
    place            bigint not null default 0,
    controlled_place bigint not null default 0,
    -- How often a vote has been added or taken away.
    changes          bigint not null default 0,
    -- Its battles at its latest rating point.
    charted          bigint not null default 0
);

-- Some of the ratings that a submission has had.
create table rating_points (
    submission_id text not null references submissions (id),
    battles       bigint not null,
    rated_at      bigint not null,
    value         double precision not null,
    lower         double precision not null,
    upper         double precision not null,
    primary key (submission_id, battles)
);

-- The one row of what the latest fit says of the votes as a whole.
create table fits (
    id       bigint primary key,
    anchor   text not null,
    effects  text not null,
    revision bigint not null
);

-- The servers that share a PostgreSQL database, each under a lease that it must renew.
create table replicas (
    id         text primary key,
    home       text not null,
    alone      boolean not null,
    expires_at bigint not null
);

-- The characters that key holders have added. notes has a sentence on each line.
create table characters (
    id          text primary key,
    owner       text not null,
    name        text not null,
    nickname    text not null,
    tagline     text not null,
    persona     text not null,
    scenario    text not null,
    greeting    text not null,
    examples    text not null,
    notes       text not null,
    has_picture boolean not null
);
create index characters_by_owner on characters (owner, id);

create table character_pictures (
    character_id text primary key references characters (id) on delete cascade,
    jpeg         bytea not null
);

-- Reward models learned from votes. One is the default for as long as the operator's
-- setting is the one in default_over, and no later one has taken its place.
create table rewards (
    version      bigint primary key,
    status       text not null,
    note         text not null default '',
    embedder     text not null,
    head         text not null default '',
    report       text not null default '',
    default_over text not null default '',
    started_at   bigint not null
);
create unique index rewards_one_in_training on rewards (status) where status = 'training';

-- What a submission's latest family-friendly evaluation keeps to itself; submissions.safety has
-- the rest. round rises with each one, and terms is a digest of the set and the judge.
create table evaluations (
    submission_id text primary key references submissions (id),
    round         bigint not null,
    terms         text not null,
    judge         text not null default '',
    failing_since bigint not null default 0
);

create table flagged_replies (
    submission_id text not null references submissions (id),
    number        bigint not null,
    flagged       text not null,
    primary key (submission_id, number)
);

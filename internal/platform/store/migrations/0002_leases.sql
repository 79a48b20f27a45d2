-- +goose Up

-- Why a replica wants an engine restarted, though it passes its health checks.
alter table deployments add column stuck text not null default '';

create index submissions_by_name on submissions (name, seq);

-- Once there has been a champion, the title is never vacant.
update submissions set champion = true
where id = (select submission_id from events where kind = 'champion' order by id desc limit 1)
  and not exists (select 1 from submissions as holder where holder.champion);

-- These quoted an engine that had been given users' messages, and so may repeat one.
update logs set entry = 'Failed to answer a battle'
where entry like 'Failed to answer a battle%' and (entry like '%(HTTP ___: %' or entry like '%the engine failed (%' or entry like '%cannot be reached (%');
update logs set entry = 'A battle is not counted, as the reward model gave no scores'
where entry like 'A battle is not counted, as the reward model gave no scores: %(%';
update logs set entry = 'Waiting for its engine to restart' where entry like 'Waiting for % to restart after death %';
update logs set entry = submission_id || ' status is now inactive due to system request: its engine keeps dying'
where entry like '% status is now inactive due to system request: its engine keeps dying;%';
update events set message = submission_id || ' status is now inactive due to system request: its engine keeps dying'
where message like '% status is now inactive due to system request: its engine keeps dying;%';
update submissions set status_reason = 'system request: its engine keeps dying' where status_reason like 'system request: its engine keeps dying;%';
update deployments set last_words = 'it died' where proven and last_words <> '';

-- How often each voter picked each side, those picks past their limit too.
alter table trial_voters add column lefts bigint not null default 0;
alter table trial_voters add column rights bigint not null default 0;

-- The sum of each app's voters in a trial that is open.
create table trial_apps (
    trial_id bigint not null references trials (id),
    app      text not null,
    score    text not null,
    primary key (trial_id, app)
);

-- An owner's submissions with one sweep name share one error rate, sweep_size ways.
alter table submissions add column sweep text not null default '';
alter table submissions add column sweep_size bigint not null default 0;

-- Whether a submission has a rating that is not provisional. The leaderboard lists those first.
alter table standings add column settled boolean not null default false;
update standings set settled = true where rating like '%"provisional":false%';

-- A submission's speed, failures and cost in live use. The sums that they are read from are too wide for a row that every vote rewrites.
alter table standings add column live text not null default '';
create table live_tallies (
    submission_id text primary key references submissions (id),
    tally         text not null
);

-- Marks an evaluation whose score the next start works out again from its counts.
alter table evaluations add column rescore boolean not null default false;
update evaluations set rescore = true;

-- A submission becomes a lease, which is serving's, and an entry, which is evaluation's. They share an id.
create table leases (
    id               text primary key,
    seq              bigint not null unique,
    purpose          text not null,
    task             text not null,
    is_primary       boolean not null default false,
    -- The model.
    recipe           text not null,
    reward           text not null,
    weights          text not null default '',
    members          text not null default '',
    artifact_key     text not null default '',
    -- Its engine.
    dialect          text not null,
    deployment_id    text not null default '',
    site             text not null default '',
    admission        text not null default '',
    -- Its status, and its latest run of the pipeline.
    status           text not null default '',
    status_reason    text not null default '',
    changed_at       bigint not null default 0,
    run              bigint not null default 0,
    stage            text not null default '',
    stage_started_at bigint not null default 0,
    stage_times      text not null default '',
    heartbeat_at     bigint not null default 0,
    waiting_reason   text not null default '',
    progress         text not null default '',
    stress           text not null default '',
    -- The uploader Job whose output goes into the log, and how much of it has.
    relayed_job      text not null default '',
    relayed_lines    bigint not null default 0,
    -- What the leaderboard sorts by, copied out of weights and stress.
    parameters       bigint not null default 0,
    median_latency   double precision
);
insert into leases
select id, seq, case kind when 'scorer' then 'scorer' else 'contestant' end, task, champion,
    recipe, reward, model, members, artifact_key, dialect, deployment_id, site, case status when 'pending' then admission else '' end,
    status, status_reason, changed_at, run, stage, stage_started_at, stage_times, heartbeat_at, waiting_reason, progress, stress,
    relayed_job, relayed_lines, parameters, median_latency
from submissions where kind <> 'imported';
create index leases_by_status on leases (status);
create index leases_by_purpose on leases (purpose);
create index leases_by_artifact on leases (artifact_key, seq);
create index leases_on_board on leases (id, status, parameters, median_latency);

-- What a file of votes said of an entry that has no lease.
create table imports (
    entry_id    text primary key references submissions (id),
    name        text not null,
    fingerprint text not null,
    reason      text not null,
    imported_at bigint not null
);
insert into imports select id, name, '', status_reason, changed_at from submissions where kind = 'imported';

-- A log or an event may be of a lease with no entry, or of an entry with no lease.
insert into counters select 'log:' || id, log_lines from submissions;
alter table logs rename to old_logs;
create table logs (
    submission_id text not null,
    line          bigint not null,
    logged_at     bigint not null,
    level         text not null,
    entry         text not null,
    primary key (submission_id, line)
);
insert into logs select * from old_logs;
drop table old_logs;

alter table events rename to old_events;
create table events (
    id            bigint primary key,
    happened_at   bigint not null,
    submission_id text not null,
    kind          text not null,
    message       text not null,
    trial_id      bigint not null default 0, -- of a verdict
    arena         text not null -- its entry's; '' if it has none
);
insert into events
select old_events.*, case when submission_id in (select id from submissions where kind = 'scorer') then '' else 'default' end from old_events;
drop table old_events;
create index events_by_arena on events (arena, id);

-- A lease's Hub token, kept only until its upload ends.
alter table hub_tokens rename to old_hub_tokens;
create table hub_tokens (
    lease_id text primary key references leases (id),
    token    text not null
);
insert into hub_tokens select * from old_hub_tokens;
drop table old_hub_tokens;

delete from standings where submission_id in (select id from submissions where kind = 'scorer');
delete from submissions where kind = 'scorer';
drop index submissions_by_status;
drop index submissions_by_kind;
drop index submissions_by_artifact;
drop index submissions_on_board;
alter table submissions drop column recipe;
alter table submissions drop column dialect;
alter table submissions drop column task;
alter table submissions drop column reward;
alter table submissions drop column members;
alter table submissions drop column model;
alter table submissions drop column artifact_key;
alter table submissions drop column deployment_id;
alter table submissions drop column status;
alter table submissions drop column status_reason;
alter table submissions drop column run;
alter table submissions drop column stage;
alter table submissions drop column stage_started_at;
alter table submissions drop column stage_times;
alter table submissions drop column waiting_reason;
alter table submissions drop column site;
alter table submissions drop column admission;
alter table submissions drop column progress;
alter table submissions drop column stress;
alter table submissions drop column parameters;
alter table submissions drop column median_latency;
alter table submissions drop column log_lines;
alter table submissions drop column relayed_job;
alter table submissions drop column relayed_lines;
alter table submissions drop column heartbeat_at;
alter table submissions drop column changed_at;
alter table submissions rename to entries;
alter table entries add column arena text not null default 'default' check (arena <> '');
-- This holds all that LeaderboardIndex reads of an entry, which spares it the wide rows.
create index entries_on_board on entries (arena, seq, id, kind, name, owner, model_group, withheld, created_at, safety_score);

-- A battle is two replies to one conversation, and so needs no row. Text stands apart from votes, so that it can be deleted while they stay.
create table conversations (
    id           text primary key,
    app          text not null,
    voter        text not null, -- who sent it
    shared       boolean not null,
    lone         boolean not null, -- it got one reply, which is kept for a repeat of its request
    created_at   bigint not null,
    conversation text not null,
    dropped      text not null default '', -- the most of it that did not fit a contestant
    arena        text not null default 'default' check (arena <> '')
);
-- These hold few rows. Made after the table is filled, each would read all the text again.
create index lone_by_age on conversations (created_at) where lone = true;
create index lone_by_voter on conversations (app, voter) where lone = true;
create index textless_by_voter on conversations (app, voter) where conversation = '';

-- What was not measured is null.
create table replies (
    conversation_id text not null references conversations (id) on delete cascade,
    entry_id        text not null,
    likelihood      double precision, -- only if likelihood picked the reply
    finish_reason   text, -- stop, length or tool_calls
    prompt_tokens   bigint,
    tokens          bigint,
    latency_ms      bigint,
    scoring_ms      bigint, -- the reward model's part of the latency
    seconds         double precision, -- from the request, as is the next
    first_token_seconds double precision,
    cost            double precision,
    text            text not null,
    tool_calls      text,
    primary key (conversation_id, entry_id)
);
insert into conversations (id, app, voter, shared, lone, created_at, conversation)
select id, app, voter, shared, a = b, t.created_at, conversation from battle_texts as t cross join battles where id = battle_id;
insert into replies (conversation_id, entry_id, likelihood, text)
select id, case side when 'a' then a else b end, case side when 'a' then a_likelihood else b_likelihood end, case side when 'a' then a_text else b_text end
from battle_texts cross join battles cross join (select 'a' as side union all select 'b') as sides
where id = battle_id and (side = 'a' or a <> b);

-- What a conversation's sender said of one reply.
alter table feedback rename to old_feedback;
create table feedback (
    conversation_id text not null,
    submission_id   text not null,
    seq             bigint not null,
    thumbs_up       boolean not null,
    comment         text not null,
    shared          boolean not null,
    sent_at         bigint not null,
    primary key (conversation_id, submission_id),
    foreign key (conversation_id, submission_id) references replies (conversation_id, entry_id) on delete cascade
);
insert into feedback select battle_id, submission_id, seq, thumbs_up, comment, shared, sent_at from old_feedback;
drop table old_feedback;
drop table battle_texts;
create index feedback_by_submission on feedback (submission_id, seq);
create index conversations_by_age on conversations (created_at);

-- One voter's choice between the replies of a, on the left, and b; a pair may have many. Until winner is set it is an open
-- ballot. The ballot of a conversation's sender has the conversation's id, which the API calls the battle's. An imported row
-- may stand for several votes. uncounted says why a vote is left out of its trial or, if it is 'voided' or 'unscored', of everything.
create table votes (
    id              text not null,
    conversation_id text not null, -- '' if it was imported
    source          text not null,
    app             text not null,
    voter           text not null,
    a               text not null references entries (id),
    b               text not null references entries (id),
    a_length        bigint not null,
    b_length        bigint not null,
    created_at      bigint not null,
    winner          text not null default '',
    voted_at        bigint not null default 0,
    votes           bigint not null default 1,
    trial_id        bigint not null default 0,
    uncounted       text not null default '',
    shared          boolean not null default false, -- the contestants' owners may read its text
    arena           text not null default 'default' check (arena <> ''),
    primary key (id, arena) -- one file may be imported into several
);
create index votes_open on votes (created_at) where winner = '';
insert into votes
select id, case app when '(import)' then '' else id end, case app when '(import)' then 'import' else 'ballot' end,
    app, voter, a, b, a_length, b_length, created_at, winner, voted_at, votes, trial_id, uncounted, shared, 'default'
from battles where a <> b;
drop table battles;
create index votes_by_voter on votes (arena, app, voter, id);
create index votes_by_time on votes (arena, voted_at, id) where winner <> '';
create index votes_on_left on votes (a, shared, voted_at) where voted_at > 0 and source not in ('import', 'judge');
create index votes_on_right on votes (b, shared, voted_at) where voted_at > 0 and source not in ('import', 'judge');

-- A turn of arena:swipe, from its first reply until its chat goes on. The second reply opens a ballot.
create table swipes (
    arena       text not null check (arena <> ''),
    app         text not null,
    voter       text not null,
    turn        bigint not null, -- a digest of its place in the chat
    request     bigint not null, -- a digest of what a regenerate sends again
    nonce       bigint not null, -- tells it from a row that has taken its place
    created_at  bigint not null,
    author      text not null,
    rival       text not null, -- who answers a regenerate; '' if no vote can come of it
    trial_id    bigint not null, -- in which the author is the challenger
    sampled     boolean not null, -- it counts in the author's regenerate rate
    regenerated boolean not null default false,
    ballot_id   text not null default '',
    reply       text not null, -- its row for replies, with text only if it has a rival
    primary key (arena, app, voter, turn)
);
create index swipes_by_age on swipes (created_at);

-- A thumb on a reply that was in no battle has a conversation with no text and, if that was a swipe, a turn.
alter table feedback add column turn bigint not null default 0;

-- A replica of format 1 that still runs loses its lease, and cannot write the row for another.
delete from replicas;
alter table replicas add column format bigint not null;

-- Models answering one set of prompts. All of it is private to its owner and those whom they invite.
create table comparisons (
    id         text primary key,
    seq        bigint not null unique,
    owner      text not null,
    digest     text not null, -- of the request, so that the same one finds it again
    rubric     text not null,
    prompts    bigint not null,
    budget     bigint not null,
    state      text not null default '',
    reason     text not null default '',
    run        bigint not null default 0,
    plan       text not null default '',
    progress   text not null default '',
    expired    boolean not null default false,
    created_at bigint not null,
    ended_at   bigint not null default 0,
    arena      text not null default 'default' check (arena <> '')
);
create index comparisons_by_owner on comparisons (arena, owner, seq);
create index comparisons_by_digest on comparisons (digest);

create table comparison_models (
    comparison_id text not null references comparisons (id) on delete cascade,
    place         bigint not null, -- -1 for the judge
    name          text not null,
    lease_id      text not null, -- '' for ready replies
    submission_id text not null,
    recipe_sent   text not null,
    recipe_digest text not null,
    fingerprint   text not null default '',
    price         text not null,
    answered      boolean not null,
    primary key (comparison_id, place)
);
create index comparison_models_by_lease on comparison_models (lease_id);

create table comparison_prompts (
    comparison_id text not null references comparisons (id) on delete cascade,
    number        bigint not null,
    prompt_id     text not null,
    tags          text not null,
    digest        text not null,
    -- A copy of one of the arena's conversations is erased once that is deleted.
    sampled         boolean not null default false,
    conversation_id text references conversations (id) on delete set null,
    conversation  text not null,
    primary key (comparison_id, number)
);
create index comparison_prompts_by_conversation on comparison_prompts (conversation_id) where conversation_id is not null;
create index comparison_prompts_orphaned on comparison_prompts (comparison_id, number) where sampled = true and conversation_id is null;

-- A row with a cache_key may be copied by its owner's later comparisons. What was not measured is null.
create table comparison_replies (
    comparison_id text not null references comparisons (id) on delete cascade,
    prompt        bigint not null,
    place         bigint not null,
    cache_key     text not null,
    failure       text not null,
    finish_reason text not null,
    prompt_cut    boolean not null default false, -- part of the prompt was left out to fit the model
    length        bigint not null, -- in characters
    prompt_tokens bigint, -- of all its samples, which is what it cost
    sampled_tokens bigint, -- likewise
    tokens        bigint, -- of the one that was picked
    latency_ms    bigint,
    text          text not null, -- as a judge or a voter reads it
    tool_calls    text not null,
    primary key (comparison_id, prompt, place)
);
create index comparison_replies_cached on comparison_replies (cache_key) where cache_key <> '';

-- A judge's choice between the replies of the models at two places, shown in that order.
create table judgments (
    comparison_id text not null references comparisons (id) on delete cascade,
    prompt        bigint not null,
    first         bigint not null,
    second        bigint not null,
    cache_key     text not null,
    basis         text not null,
    winner        text not null, -- A for the first, B, tie, or '' if there is no verdict
    prompt_tokens bigint,
    tokens        bigint,
    reason        text not null,
    primary key (comparison_id, prompt, first, second)
);
create index judgments_cached on judgments (cache_key) where cache_key <> '';

-- A person's choice between the replies of the models at the places a, on the left, and b.
create table comparison_votes (
    comparison_id text not null references comparisons (id) on delete cascade,
    voter         text not null,
    prompt        bigint not null,
    a             bigint not null,
    b             bigint not null,
    winner        text not null, -- as in votes
    reason        text not null,
    voted_at      bigint not null,
    primary key (comparison_id, voter, prompt, a, b)
);
create index comparison_votes_by_voter on comparison_votes (voter);

-- A link that lets one person vote. Its id is their name as a voter.
create table invitations (
    id            text primary key,
    seq           bigint not null unique,
    hash          text not null unique,
    comparison_id text references comparisons (id) on delete cascade, -- null for the arena
    name          text not null,
    revoked       boolean not null default false,
    created_at    bigint not null,
    arena         text not null default 'default' check (arena <> '')
);
create index invitations_by_comparison on invitations (comparison_id);
alter table sessions add column invitation_id text not null default '';

-- The arenas besides the default one, which has no row. All that format 1 holds is the default's.
create table arenas (
    name       text primary key,
    title      text not null default '',
    terms      text not null default '',
    opens_at   bigint,
    closes_at  bigint,
    stage      text not null default '', -- after closes_at: 'ended' once its challengers are out, and 'final' once its ratings are fitted
    revision   bigint not null default 0,
    created_at bigint not null
);
alter table keys add column arena text not null default 'default' check (arena <> '');
alter table characters add column arena text not null default 'default' check (arena <> '');
alter table rewards add column arena text not null default 'default' check (arena <> '');
create index characters_by_arena on characters (arena, id);
drop index rewards_one_in_training;
create unique index rewards_one_in_training on rewards (arena) where status = 'training';
drop index submissions_one_champion;
create unique index entries_one_champion on entries (arena) where champion;
drop index submissions_once;
create unique index entries_once on entries (arena, owner, idempotency_key) where idempotency_key <> '';

-- Each arena's ratings are fitted from its own sums.
alter table tallies rename to old_tallies;
create table tallies (
    arena         text not null check (arena <> ''),
    a             text not null,
    b             text not null,
    length_bucket bigint not null,
    a_wins        bigint not null,
    b_wins        bigint not null,
    ties          bigint not null,
    primary key (arena, a, b, length_bucket)
);
insert into tallies select 'default', old_tallies.* from old_tallies;
drop table old_tallies;

alter table voter_tallies rename to old_voter_tallies;
create table voter_tallies (
    arena         text not null check (arena <> ''),
    app           text not null,
    voter         text not null,
    a             text not null,
    b             text not null,
    length_bucket bigint not null,
    a_wins        bigint not null,
    b_wins        bigint not null,
    ties          bigint not null,
    primary key (arena, app, voter, a, b, length_bucket)
);
insert into voter_tallies select 'default', old_voter_tallies.* from old_voter_tallies;
drop table old_voter_tallies;

alter table fits rename to old_fits;
create table fits (
    arena    text primary key,
    anchor   text not null,
    effects  text not null,
    revision bigint not null
);
insert into fits select 'default', anchor, effects, 0 from old_fits;
drop table old_fits;

-- A chat in the console. Its app and voter are those of its votes.
create table chats (
    id           text primary key,
    arena        text not null check (arena <> ''),
    app          text not null,
    voter        text not null,
    character_id text not null,
    bot_name     text not null,
    title        text not null,
    shared       boolean not null,
    updated_at   bigint not null, -- when its newest message was sent
    opening      text not null
);
create index chats_by_voter on chats (arena, app, voter, updated_at);
create index chats_by_time on chats (updated_at);

create table chat_turns (
    chat_id      text not null references chats (id) on delete cascade,
    number       bigint not null,
    run          text not null, -- differs for each attempt at the turn
    state        text not null default 'writing',
    by_visitor   boolean not null,
    started_at   bigint not null,
    heartbeat_at bigint not null,
    battle_id    text not null default '',
    winner       text not null default '',
    a            text not null default '', -- a and b are set only with the vote
    b            text not null default '',
    problem      text not null default '',
    message      text not null,
    replies      text not null default '',
    primary key (chat_id, number)
);

-- Each time that a voter was forgotten, so that restoring an earlier backup does not bring their text back.
create table forgettings (
    id               text primary key,
    arena            text not null,
    pseudonym        text not null,
    comparison_voter text not null, -- their name in comparison_votes, if they can have one
    pending          boolean not null default false -- a restore has undone it, and the next start repeats it
);

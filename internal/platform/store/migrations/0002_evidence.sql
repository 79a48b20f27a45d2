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

-- Marks an evaluation whose score the next start works out again from its counts.
alter table evaluations add column rescore boolean not null default false;
update evaluations set rescore = true;

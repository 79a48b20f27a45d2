-- name: InsertTrial :exec
insert into trials (id, challenger, champion, rule, state, opened_at) values (@id, @challenger, @champion, @rule, 'open', @opened_at);

-- name: SetTrialID :exec
update entries set trial_id = @trial_id where id = @id;

-- name: GetTrial :one
select * from trials where id = @id;

-- Every vote runs this, and "returning" would cost SQLite more than a second statement does.
-- name: LockTrial :exec
update trials set score = score where id = @id;

-- name: SetTrialScore :exec
update trials set score = @score where id = @id;

-- name: CloseTrial :execrows
update trials set state = @state, verdict = @verdict, closed_at = @closed_at where id = @id and state = @from_state;

-- name: TrialsInState :many
select * from trials where state = @state order by closed_at, id;

-- name: OpenTrialsIn :many
select trials.id from trials join entries on entries.id = trials.challenger where state = 'open' and arena = @arena order by trials.id;

-- name: AddTrialBattle :exec
update trials set battles = battles + 1, failures = failures + @failures where id = @id and state = 'open';

-- name: SetTrialRule :exec
update trials set rule = @rule where id = @id;

-- name: SubmissionStatus :one
select status from leases where id = @id;

-- name: CountedVotes :many
select * from votes where arena = @arena and winner <> '' and voted_at >= @since and trial_id = @trial_id and uncounted = '' order by voted_at, id;

-- name: GetTrialVoter :one
select wins, losses, ties, lefts, rights, since from trial_voters where trial_id = @trial_id and app = @app and voter = @voter;

-- name: PutTrialVoter :exec
insert into trial_voters (trial_id, app, voter, wins, losses, ties, lefts, rights, since)
values (@trial_id, @app, @voter, @wins, @losses, @ties, @lefts, @rights, @since)
on conflict (trial_id, app, voter) do update
set wins = excluded.wins, losses = excluded.losses, ties = excluded.ties, lefts = excluded.lefts, rights = excluded.rights;

-- name: DeleteTrialVoter :exec
delete from trial_voters where trial_id = @trial_id and app = @app and voter = @voter;

-- name: DeleteTrialVoters :exec
delete from trial_voters where trial_id = @trial_id;

-- name: GetTrialApp :one
select score from trial_apps where trial_id = @trial_id and app = @app;

-- name: PutTrialApp :exec
insert into trial_apps (trial_id, app, score) values (@trial_id, @app, @score)
on conflict (trial_id, app) do update set score = excluded.score;

-- name: DeleteTrialApp :exec
delete from trial_apps where trial_id = @trial_id and app = @app;

-- name: DeleteTrialApps :exec
delete from trial_apps where trial_id = @trial_id;

-- name: PutTrialPoint :exec
insert into trial_points (trial_id, votes, lead, bound, battles) values (@trial_id, @votes, @lead, @bound, @battles)
on conflict (trial_id, votes) do nothing;

-- name: DeleteTrialPointsSince :exec
delete from trial_points where trial_id = @trial_id and battles >= @since;

-- name: TrialPoints :many
select votes, lead, bound from trial_points where trial_id = @trial_id and votes < @below order by votes;

-- name: JoinSweep :exec
update entries set sweep = @sweep where id = @id;

-- name: SweepMembers :many
select id, sweep_size, trial_id from entries where arena = @arena and owner = @owner and sweep = @sweep;

-- name: SetSweepSize :exec
update entries set sweep_size = @sweep_size where id = @id;

-- name: SweepSize :one
select sweep_size from entries where id = @id;

-- LiveChallenges are the trials against a champion that are open or were passed, and are still their challengers' latest.
-- name: LiveChallenges :many
select trials.* from trials join entries on entries.id = trials.challenger
where trials.champion = @champion and entries.trial_id = trials.id and (state = 'open' or verdict in ('better', 'no_worse'))
order by trials.id;

-- name: CountFailedChallengers :one
select count(distinct challenger) from trials where champion = @champion and verdict in ('worse', 'even');

-- The cross join makes SQLite read the standings first, of which few match.
-- name: TopPlaces :many
select submission_id from standings cross join entries
where entries.id = submission_id and arena = @arena and settled and place between 1 and 100
order by place;

-- name: CountNamed :one
select count(*) from entries where name = @name and arena = @arena;

-- name: AddToTally :exec
insert into tallies (arena, a, b, length_bucket, a_wins, b_wins, ties) values (@arena, @a, @b, @length_bucket, @a_wins, @b_wins, @ties)
on conflict (arena, a, b, length_bucket) do update
set a_wins = tallies.a_wins + excluded.a_wins, b_wins = tallies.b_wins + excluded.b_wins, ties = tallies.ties + excluded.ties;

-- name: AddToVoterTally :exec
insert into voter_tallies (arena, app, voter, a, b, length_bucket, a_wins, b_wins, ties)
values (@arena, @app, @voter, @a, @b, @length_bucket, @a_wins, @b_wins, @ties)
on conflict (arena, app, voter, a, b, length_bucket) do update
set a_wins = voter_tallies.a_wins + excluded.a_wins, b_wins = voter_tallies.b_wins + excluded.b_wins,
    ties = voter_tallies.ties + excluded.ties;

-- name: AddToStanding :exec
update standings set battles = battles + @battles, wins = wins + @wins, ties = ties + @ties, changes = changes + 1
where submission_id = @submission_id;

-- name: AddFailure :one
update standings set failures = failures + 1 where submission_id = @submission_id returning failures;

-- The casts give sqlc the types. Without the || and + after them, SQLite would seek by the first column alone.
-- name: ListTallies :many
select * from tallies
where arena = @arena and (a, b, length_bucket) > (cast(@a as text) || '', cast(@b as text) || '', cast(@length_bucket as bigint) + 0)
order by a, b, length_bucket
limit @row_limit;

-- The two databases have no way in common to take a list, so TalliesAmong takes twelve ids.
-- name: TalliesAmong :many
select a, b, cast(sum(a_wins) as bigint) as a_wins, cast(sum(b_wins) as bigint) as b_wins, cast(sum(ties) as bigint) as ties
from tallies
where arena = @arena and a in (@id1, @id2, @id3, @id4, @id5, @id6, @id7, @id8, @id9, @id10, @id11, @id12)
  and b in (@id1, @id2, @id3, @id4, @id5, @id6, @id7, @id8, @id9, @id10, @id11, @id12)
group by a, b;

-- name: ListVoterTallies :many
select * from voter_tallies
where arena = @arena and (app, voter, a, b, length_bucket) >
    (cast(@app as text) || '', cast(@voter as text) || '', cast(@a as text) || '', cast(@b as text) || '', cast(@length_bucket as bigint) + 0)
order by app, voter, a, b, length_bucket
limit @row_limit;

-- name: ListVoters :many
select app, voter, cast(sum(a_wins + b_wins + ties) as bigint) as votes from voter_tallies
where arena = @arena and (cast(@app as text) = '' or app = @app)
group by app, voter
having sum(a_wins + b_wins + ties) > 0
order by votes desc, app, voter
limit @row_limit offset @row_offset;

-- name: RatedSubmissions :many
select sqlc.embed(standings), entries.kind, cast(coalesce(status, 'torndown') as text) as status, cast(coalesce(recipe, '') as text) as recipe
from standings join entries on entries.id = standings.submission_id left join leases on leases.id = entries.id
where arena = @arena and (battles > 0 or rating <> '')
order by entries.seq;

-- name: SetRatings :exec
update standings set rating = @rating, controlled = @controlled, place = @place, controlled_place = @controlled_place, settled = @settled
where submission_id = @submission_id;

-- name: InsertRatingPoint :exec
insert into rating_points (submission_id, battles, rated_at, value, lower, upper)
values (@submission_id, @battles, @rated_at, @value, @lower, @upper);

-- name: DeleteRatingPointsFrom :exec
delete from rating_points where submission_id = @submission_id and battles >= @battles;

-- name: SetCharted :exec
update standings set charted = @charted where submission_id = @submission_id;

-- name: RatingPoints :many
select * from rating_points where submission_id = @submission_id and battles <= @battles order by battles;

-- name: SetFit :exec
insert into fits (arena, anchor, effects, revision) values (@arena, @anchor, @effects, @revision)
on conflict (arena) do update set anchor = excluded.anchor, effects = excluded.effects, revision = excluded.revision;

-- Revision rises with all that an arena's fit depends on: the votes, and the statuses that decide who is ranked.
-- name: Revision :one
select cast(coalesce(sum(changes), 0) + (select coalesce(max(id), 0) from events where events.arena = @arena) as bigint)
from entries join standings on standings.submission_id = entries.id where entries.arena = @arena;

-- Revisions gives the Revision of each arena whose leaderboard is not final.
-- name: Revisions :many
select entries.arena, cast(sum(changes) + (select coalesce(max(id), 0) from events where events.arena = entries.arena) as bigint) as revision
from entries join standings on standings.submission_id = entries.id
where entries.arena not in (select arenas.name from arenas where stage = 'final')
group by entries.arena;

-- ServerRevision rises whenever a Revision does, and is cheap to poll.
-- name: ServerRevision :one
select cast(coalesce(sum(changes), 0) + (select coalesce(max(id), 0) from events) as bigint) from standings;

-- name: FittedRevision :one
select cast(coalesce(max(revision), 0) as bigint) from fits where arena = @arena;

-- name: GetFit :one
select cast(coalesce(max(anchor), '') as text) as anchor, cast(coalesce(max(effects), 'null') as text) as effects from fits where arena = @arena;

-- In time nearly every submission is torn down, so leaving those out is the one choice worth making here.
-- name: LeaderboardIndex :many
select entries.id, entries.seq, kind, name, owner, model_group, cast(coalesce(status, 'torndown') as text) as status, created_at,
    cast(coalesce(parameters, 0) as bigint) as parameters, median_latency, safety_score, battles, wins, ties, place, controlled_place, settled
from entries join standings on standings.submission_id = entries.id left join leases on leases.id = entries.id
where arena = @arena and (battles > 0 or status = 'deployed' and not withheld)
  and (status <> 'torndown' or cast(@with_torndown as boolean))
order by entries.seq;

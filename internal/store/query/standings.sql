-- name: AddToTally :exec
insert into tallies (a, b, length_bucket, a_wins, b_wins, ties) values (@a, @b, @length_bucket, @a_wins, @b_wins, @ties)
on conflict (a, b, length_bucket) do update
set a_wins = tallies.a_wins + excluded.a_wins, b_wins = tallies.b_wins + excluded.b_wins, ties = tallies.ties + excluded.ties;

-- name: AddToVoterTally :exec
insert into voter_tallies (app, voter, a, b, a_wins, b_wins, ties) values (@app, @voter, @a, @b, @a_wins, @b_wins, @ties)
on conflict (app, voter, a, b) do update
set a_wins = voter_tallies.a_wins + excluded.a_wins, b_wins = voter_tallies.b_wins + excluded.b_wins,
    ties = voter_tallies.ties + excluded.ties;

-- name: AddToStanding :exec
update standings set battles = battles + @battles, wins = wins + @wins, ties = ties + @ties
where submission_id = @submission_id;

-- name: AddFailure :one
update standings set failures = failures + 1 where submission_id = @submission_id returning failures;

-- name: ListTallies :many
select * from tallies;

-- name: ListVoterTallies :many
select * from voter_tallies
where (app, voter, a, b) > (cast(@app as text), cast(@voter as text), cast(@a as text), cast(@b as text))
order by app, voter, a, b
limit @row_limit;

-- name: ListRatings :many
select submission_id, rating from standings join submissions on submissions.id = standings.submission_id
where battles > 0 or rating <> ''
order by seq;

-- name: SetRating :exec
update standings set celo = @celo, rating = @rating where submission_id = @submission_id;

-- name: Leaderboard :many
select sqlc.embed(submissions), sqlc.embed(standings)
from submissions join standings on standings.submission_id = submissions.id
where battles > 0 or status = 'deployed'
order by celo desc nulls last, seq
limit @row_limit offset @row_offset;

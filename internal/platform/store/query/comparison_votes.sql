-- name: InsertComparisonVote :exec
insert into comparison_votes (comparison_id, voter, prompt, a, b, winner, reason, voted_at)
select p.comparison_id, cast(@voter as text), p.number, cast(@a as bigint), cast(@b as bigint), cast(@winner as text), cast(@reason as text), cast(@now as bigint)
from comparison_prompts as p
where p.comparison_id = @comparison_id and p.number = @prompt and p.digest <> '' and not exists (select 1 from invitations as i where i.id = @voter and i.revoked)
on conflict do nothing;

-- name: BallotVotes :many
select voter, prompt, a, b, winner from comparison_votes where comparison_id = @comparison_id;

-- name: CountComparisonVotesOf :one
select count(*) from comparison_votes where comparison_id = @comparison_id and voter = @voter;

-- name: DeleteComparisonVotesOf :exec
delete from comparison_votes where comparison_id = @comparison_id and voter = @voter;

-- name: EraseVotersReasons :execrows
update comparison_votes set reason = '' where voter = @voter and reason <> '' and comparison_id in (select id from comparisons where arena = @arena);

-- name: SettledPrompts :many
-- It is Pair.Settled for all of two models' replies at once. An erased prompt has no digest.
select one.prompt
from comparison_replies as one join comparison_replies as other on other.comparison_id = one.comparison_id and other.prompt = one.prompt
join comparison_prompts as p on p.comparison_id = one.comparison_id and p.number = one.prompt
where one.comparison_id = @comparison_id and one.place = @a and other.place = @b
  and (p.digest = '' or one.failure <> '' or other.failure <> '' or (one.length = other.length and one.text = other.text))
order by one.prompt;

-- name: JudgedWins :many
select j.first as winner, j.second as loser, j.reason
from judgments as j
join judgments as swapped
    on swapped.comparison_id = j.comparison_id and swapped.prompt = j.prompt and swapped.first = j.second and swapped.second = j.first
where j.comparison_id = @comparison_id and j.prompt = @prompt and j.winner = 'A' and swapped.winner = 'B'
order by j.first, j.second;

-- name: PeoplesWins :many
select prompt, a, b, winner, reason from comparison_votes
where comparison_id = @comparison_id and winner in ('a', 'b')
order by prompt, voted_at, voter, a, b;

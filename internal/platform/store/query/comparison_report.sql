-- name: ReplyFigures :many
select prompt, place, cast(failure <> '' as boolean) as failed, finish_reason, prompt_cut, length, prompt_tokens, sampled_tokens, tokens, latency_ms
from comparison_replies where comparison_id = @comparison_id;

-- name: IdenticalReplies :many
select one.prompt, one.place, cast(min(earlier.place) as bigint) as same_as
from comparison_replies as one join comparison_replies as earlier on earlier.comparison_id = one.comparison_id and earlier.prompt = one.prompt
where one.comparison_id = @comparison_id and earlier.place < one.place and earlier.length = one.length and earlier.failure = '' and earlier.text = one.text
group by one.prompt, one.place;

-- name: PromptTags :many
select number, tags from comparison_prompts where comparison_id = @comparison_id;

-- name: JudgeTokens :one
select cast(coalesce(sum(prompt_tokens), 0) as bigint) as input, cast(coalesce(sum(tokens), 0) as bigint) as output
from judgments where comparison_id = @comparison_id;

-- name: ReportVotes :many
select voter, prompt, a, b, winner from comparison_votes where comparison_id = @comparison_id order by prompt, voter, a, b;

-- name: JudgeReasons :many
select first, second, winner, reason from judgments
where comparison_id = @comparison_id and prompt = @prompt and basis = 'judge' and reason <> '' and (first = 0 and second = @place or first = @place and second = 0)
order by first;

-- name: PeopleReasons :many
select a, b, winner, reason from comparison_votes
where comparison_id = @comparison_id and prompt = @prompt and reason <> '' and (a = 0 and b = @place or a = @place and b = 0)
order by voted_at, voter limit 5;

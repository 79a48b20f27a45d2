-- name: InsertComparison :exec
insert into comparisons (id, seq, owner, digest, rubric, prompts, budget, created_at, arena) values (@id, @seq, @owner, @digest, @rubric, @prompts, @budget, @now, @arena);

-- name: GetComparison :one
select * from comparisons where id = @id;

-- name: ListComparisons :many
select c.id from comparisons as c
where c.arena = @arena and (cast(@owner as text) = '' or c.owner = @owner)
  and (cast(@before as text) = '' or c.seq < (select last.seq from comparisons as last where last.id = @before and last.arena = @arena))
order by c.seq desc
limit @row_limit;

-- name: UnfinishedComparison :one
select id from comparisons where digest = @digest and state <> 'done' and not expired order by seq desc limit 1;

-- name: RunComparison :exec
update comparisons set state = 'running', reason = '', run = run + 1, plan = @plan, ended_at = 0 where id = @id;

-- name: SetComparisonProgress :exec
update comparisons set progress = @progress where id = @id and run = @run;

-- name: EndComparison :exec
update comparisons set state = @state, reason = @reason, run = run + 1, progress = '', ended_at = @now where id = @id;

-- name: DeleteComparison :exec
delete from comparisons where id = @id;

-- name: InsertComparisonModel :exec
insert into comparison_models (comparison_id, place, name, lease_id, submission_id, recipe_sent, recipe_digest, price, answered)
values (@comparison_id, @place, @name, @lease_id, @submission_id, @recipe_sent, @recipe_digest, @price, @answered);

-- name: ComparisonModels :many
select * from comparison_models where comparison_id = @comparison_id order by place;

-- name: SetFingerprint :exec
update comparison_models set fingerprint = @fingerprint where comparison_id = @comparison_id and place = @place;

-- name: SetAnswered :exec
update comparison_models set answered = true where comparison_id = @comparison_id and place = @place;

-- name: LastFingerprint :one
select cast(coalesce((
    select fingerprint from comparison_models join comparisons on id = comparison_id
    where arena = @arena and owner = @owner and recipe_digest = @recipe_digest and fingerprint <> ''
    order by seq desc limit 1
), '') as text);

-- name: InsertComparisonPrompt :exec
insert into comparison_prompts (comparison_id, number, prompt_id, tags, digest, conversation) values (@comparison_id, @number, @prompt_id, @tags, @digest, @conversation);

-- name: GetComparisonPrompt :one
select * from comparison_prompts where comparison_id = @comparison_id and number = @number;

-- name: UnansweredPrompts :many
select number, digest from comparison_prompts as p
where p.comparison_id = @comparison_id
  and not exists (select 1 from comparison_replies as r where r.comparison_id = p.comparison_id and r.prompt = p.number and r.place = @place)
order by number;

-- name: InsertComparisonReply :exec
insert into comparison_replies (comparison_id, prompt, place, cache_key, failure, finish_reason, prompt_cut, length, prompt_tokens, sampled_tokens, tokens, latency_ms, text, tool_calls)
values (@comparison_id, @prompt, @place, @cache_key, @failure, @finish_reason, @prompt_cut, @length, @prompt_tokens, @sampled_tokens, @tokens, @latency_ms, @text, @tool_calls)
on conflict do nothing;

-- name: HasComparisonReply :one
select exists (select 1 from comparison_replies where cache_key = @cache_key and cache_key <> '');

-- name: CopyComparisonReply :execrows
insert into comparison_replies (comparison_id, prompt, place, cache_key, failure, finish_reason, prompt_cut, length, prompt_tokens, sampled_tokens, tokens, latency_ms, text, tool_calls)
select cast(@comparison_id as text), cast(@prompt as bigint), cast(@place as bigint), cache_key, failure, finish_reason, prompt_cut, length, prompt_tokens, sampled_tokens, tokens, latency_ms, text, tool_calls
from comparison_replies as earlier where earlier.cache_key = @cache_key and earlier.cache_key <> ''
limit 1
on conflict do nothing;

-- name: GetComparisonReply :one
select * from comparison_replies where comparison_id = @comparison_id and prompt = @prompt and place = @place;

-- name: InsertJudgment :exec
insert into judgments (comparison_id, prompt, first, second, cache_key, basis, winner, prompt_tokens, tokens, reason)
values (@comparison_id, @prompt, @first, @second, @cache_key, @basis, @winner, @prompt_tokens, @tokens, @reason)
on conflict do nothing;

-- name: CachedJudgment :one
select * from judgments where cache_key = @cache_key and cache_key <> '' and comparison_id <> @comparison_id limit 1;

-- name: ListJudgments :many
select prompt, first, second, basis, winner from judgments where comparison_id = @comparison_id order by prompt, first, second;

-- name: CountComparisonCalls :one
select cast((select count(*) from comparison_replies as r where r.comparison_id = @id) + (select count(*) from judgments as j where j.comparison_id = @id) as bigint);

-- name: ComparisonsToExpire :many
select id from comparisons where not expired and state <> 'running' and ended_at < @before order by seq;

-- name: ErasePrompts :exec
update comparison_prompts set conversation = '', digest = '' where comparison_id = @comparison_id;

-- name: EraseReplies :exec
update comparison_replies set text = '', tool_calls = '', cache_key = '', failure = case failure when '' then '' else 'it gave no reply' end where comparison_id = @comparison_id;

-- name: EraseJudgments :exec
update judgments set reason = '', cache_key = '' where comparison_id = @comparison_id;

-- name: EraseVoteReasons :exec
update comparison_votes set reason = '' where comparison_id = @comparison_id;

-- name: MarkComparisonExpired :exec
update comparisons set expired = true, digest = '' where id = @id;

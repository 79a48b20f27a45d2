-- The end of an id is random.
-- name: SampleConversations :many
select c.id from conversations as c join votes as v on v.id = c.id
where c.arena = @arena and v.voted_at > 0 and v.uncounted <> @voided and v.uncounted <> @unscored
  and (cast(@everyones as boolean) or v.shared and exists (select 1 from entries as e where e.id in (v.a, v.b) and e.owner = @owner))
order by substr(c.id, 25), c.id
limit @row_limit;

-- name: GetConversationText :one
select conversation from conversations where id = @id;

-- name: LinkSampledPrompt :exec
update comparison_prompts set sampled = true, conversation_id = (select c.id from conversations as c where c.id = @source)
where comparison_id = @comparison_id and number = @number;

-- name: OrphanedPrompts :many
select comparison_id, number from comparison_prompts where sampled = true and conversation_id is null;

-- A comparison that runs may yet store a call that was under way, so its prompt is erased again until it has stopped.
-- name: EraseSampledPrompt :exec
update comparison_prompts set conversation = '', digest = '', sampled = exists (select 1 from comparisons as c where c.id = @comparison_id and c.state = 'running')
where comparison_id = @comparison_id and number = @number;

-- name: EraseRepliesToPrompt :exec
update comparison_replies set text = '', tool_calls = '', cache_key = '', failure = case failure when '' then '' else 'it gave no reply' end
where comparison_id = @comparison_id and prompt = @number;

-- name: EraseJudgmentsOfPrompt :exec
update judgments set reason = '', cache_key = '' where comparison_id = @comparison_id and prompt = @number;

-- name: EraseVoteReasonsOfPrompt :exec
update comparison_votes set reason = '' where comparison_id = @comparison_id and prompt = @number;

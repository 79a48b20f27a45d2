-- These two read all people's votes of a page and leave the choosing to their caller, so that no
-- filter can make a statement long. The join's conditions only spare reading unwanted text.

-- name: VotesAfter :many
select sqlc.embed(b), t.conversation, l.text as a_text, r.text as b_text,
    l.tool_calls as a_tool_calls, r.tool_calls as b_tool_calls, l.finish_reason as a_finish_reason, r.finish_reason as b_finish_reason
from votes as b
left join conversations as t on t.id = b.conversation_id and cast(@with_text as boolean) and cast(@side as text) in ('', b.a, b.b)
left join replies as l on l.conversation_id = t.id and l.entry_id = b.a
left join replies as r on r.conversation_id = t.id and r.entry_id = b.b
where b.arena = @arena and b.winner <> '' and b.source <> 'judge' and (b.voted_at, b.id) > (cast(@voted_at as bigint) + 0, cast(@id as text) || '')
order by b.voted_at, b.id
limit @row_limit;

-- name: VotesBefore :many
select sqlc.embed(b), t.conversation, l.text as a_text, r.text as b_text,
    l.tool_calls as a_tool_calls, r.tool_calls as b_tool_calls, l.finish_reason as a_finish_reason, r.finish_reason as b_finish_reason
from votes as b
left join conversations as t on t.id = b.conversation_id and cast(@with_text as boolean) and cast(@side as text) in ('', b.a, b.b)
left join replies as l on l.conversation_id = t.id and l.entry_id = b.a
left join replies as r on r.conversation_id = t.id and r.entry_id = b.b
where b.arena = @arena and b.winner <> '' and b.source <> 'judge' and (b.voted_at, b.id) < (cast(@voted_at as bigint) + 0, cast(@id as text) || '')
order by b.voted_at desc, b.id desc
limit @row_limit;

-- These two read every vote of a page and leave the choosing to their caller, so that no
-- filter can make a statement long. The join's conditions only spare reading unwanted text.

-- name: VotesAfter :many
select sqlc.embed(b), t.conversation, t.a_text, t.b_text
from battles as b
left join battle_texts as t on t.battle_id = b.id and cast(@with_text as boolean) and cast(@side as text) in ('', b.a, b.b)
where b.winner <> '' and (b.voted_at, b.id) > (cast(@voted_at as bigint) + 0, cast(@id as text) || '')
order by b.voted_at, b.id
limit @row_limit;

-- name: VotesBefore :many
select sqlc.embed(b), t.conversation, t.a_text, t.b_text
from battles as b
left join battle_texts as t on t.battle_id = b.id and cast(@with_text as boolean) and cast(@side as text) in ('', b.a, b.b)
where b.winner <> '' and (b.voted_at, b.id) < (cast(@voted_at as bigint) + 0, cast(@id as text) || '')
order by b.voted_at desc, b.id desc
limit @row_limit;

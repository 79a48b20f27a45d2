-- name: InsertVote :execrows
insert into votes (id, conversation_id, source, app, voter, a, b, a_length, b_length, created_at, winner, voted_at, votes, trial_id, uncounted, shared, arena)
values (@id, @conversation_id, @source, @app, @voter, @a, @b, @a_length, @b_length, @created_at, @winner, @voted_at, @votes, @trial_id, @uncounted, @shared, @arena)
on conflict (id, arena) do nothing;

-- InsertConversation does not bring back one that was deleted while its vote stayed.
-- name: InsertConversation :execrows
insert into conversations (id, app, voter, shared, lone, created_at, conversation, dropped, arena)
select cast(@id as text), cast(@app as text), cast(@voter as text), cast(@shared as boolean), cast(@lone as boolean),
    cast(@created_at as bigint), cast(@conversation as text), cast(@dropped as text), cast(@arena as text)
where not exists (select 1 from votes where votes.id = cast(@id as text))
on conflict (id) do nothing;

-- name: InsertReply :exec
insert into replies (conversation_id, entry_id, likelihood, finish_reason, prompt_tokens, tokens, latency_ms, scoring_ms, seconds, first_token_seconds, cost, text, tool_calls)
values (@conversation_id, @entry_id, @likelihood, @finish_reason, @prompt_tokens, @tokens, @latency_ms, @scoring_ms, @seconds, @first_token_seconds, @cost, @text, @tool_calls);

-- name: GetVote :one
select * from votes where id = @id and arena = @arena and app = @app;

-- name: GetBattleText :one
select c.conversation, c.dropped, l.text as a_text, r.text as b_text, l.tool_calls as a_tool_calls, r.tool_calls as b_tool_calls,
    l.finish_reason as a_finish_reason, r.finish_reason as b_finish_reason, l.likelihood as a_likelihood, r.likelihood as b_likelihood, v.winner
from votes as v
join conversations as c on c.id = v.conversation_id
join replies as l on l.conversation_id = c.id and l.entry_id = v.a
join replies as r on r.conversation_id = c.id and r.entry_id = v.b
where v.id = @vote_id;

-- name: GetLoneReply :one
select voter, shared, conversation, dropped, text, tool_calls, finish_reason from conversations join replies on conversation_id = id where id = @id and arena = @arena and app = @app and lone;

-- name: CastVote :exec
update votes set winner = @winner, voted_at = @voted_at where id = @id;

-- name: SetUncounted :exec
update votes set uncounted = @uncounted where id = @id and arena = @arena;

-- name: ExpireBallots :many
delete from votes
where winner = '' and id in (select id from votes as old where old.winner = '' and old.created_at < @before limit @row_limit)
returning id;

-- name: ExpireLoneReplies :execrows
delete from conversations where id in (select id from conversations as old where old.lone = true and old.created_at < @before limit @row_limit);

-- name: ExpireConversations :execrows
delete from conversations where id in (select id from conversations as old where old.created_at < @before order by old.created_at limit @row_limit);

-- name: VotersVotes :many
select id from votes where arena = @arena and app = @app and voter = @voter and id > @after order by id limit @row_limit;

-- name: DeleteConversation :execrows
delete from conversations where id = @id;

-- name: DeleteLoneReplies :execrows
delete from conversations where lone = true and arena = @arena and app = @app and voter = @voter;

-- SubmissionsVotes merges four short runs of votes_on_left and votes_on_right. It must not
-- say "winner <> ''", or PostgreSQL would walk votes_by_time through everyone's votes.
-- name: SubmissionsVotes :many
select id, a, b, winner, voted_at, source, uncounted, exists (select 1 from conversations where conversations.id = latest.conversation_id) as has_text
from (
    select * from (
        select id, conversation_id, a, b, winner, voted_at, source, uncounted from votes as l
        where l.a = @submission_id and shared = true and l.voted_at <= @until and voted_at > 0 and source not in ('import', 'judge')
        order by voted_at desc, id desc limit @row_limit
    ) as l
    union all
    select * from (
        select id, conversation_id, a, b, winner, voted_at, source, uncounted from votes as r
        where r.b = @submission_id and shared = true and r.voted_at <= @until and voted_at > 0 and source not in ('import', 'judge')
        order by voted_at desc, id desc limit @row_limit
    ) as r
    union all
    select * from (
        select id, conversation_id, a, b, winner, voted_at, source, uncounted from votes as ul
        where ul.a = @submission_id and shared = false and cast(@unshared as boolean) and ul.voted_at <= @until and voted_at > 0 and source not in ('import', 'judge')
        order by voted_at desc, id desc limit @row_limit
    ) as ul
    union all
    select * from (
        select id, conversation_id, a, b, winner, voted_at, source, uncounted from votes as ur
        where ur.b = @submission_id and shared = false and cast(@unshared as boolean) and ur.voted_at <= @until and voted_at > 0 and source not in ('import', 'judge')
        order by voted_at desc, id desc limit @row_limit
    ) as ur
    order by voted_at desc, id desc limit @row_limit
) as latest
order by voted_at desc, id desc;

-- A row that stands for several votes is exported as that many copies. A voted_at of 0 is not known.
-- The || keeps the plan to the three ids, and off the arena's indexes.
-- name: HasExportedVote :one
select count(*) > 0 from votes
where (id = @place or (id = @original or id = @imported) and votes >= @copy_number)
  and arena || '' = cast(@arena as text) and winner = @winner and (voted_at = @voted_at or @voted_at = cast(0 as bigint));

-- name: ImportedVotesAt :many
select id from votes where arena = @arena and app = '(import)' and voter = @voter and id like @place and a = @a and b = @b and winner = @winner;

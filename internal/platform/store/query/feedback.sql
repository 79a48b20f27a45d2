-- name: PutFeedback :execrows
insert into feedback (conversation_id, submission_id, seq, thumbs_up, comment, shared, sent_at, turn)
select replies.conversation_id, replies.entry_id, cast(@seq as bigint),
    cast(@thumbs_up as boolean), cast(@comment as text), cast(@shared as boolean), cast(@sent_at as bigint), cast(@turn as bigint)
from replies where replies.conversation_id = @conversation_id and replies.entry_id = @submission_id
on conflict (conversation_id, submission_id) do update
set thumbs_up = excluded.thumbs_up, comment = excluded.comment, shared = excluded.shared, sent_at = excluded.sent_at;

-- These two leave out the thumbs of an open turn, which would tell its user who wrote the reply.
-- name: ListFeedback :many
select sqlc.embed(feedback), conversations.app, conversations.voter, conversations.conversation, replies.text, replies.tool_calls
from feedback
left join votes on votes.id = feedback.conversation_id
join conversations on conversations.id = feedback.conversation_id
join replies on replies.conversation_id = feedback.conversation_id and replies.entry_id = feedback.submission_id
where feedback.submission_id = @submission_id and feedback.seq < @before and coalesce(votes.uncounted, '') <> 'voided'
  and not exists (select 1 from swipes as s where s.arena = conversations.arena and s.app = conversations.app and s.voter = conversations.voter and s.turn = feedback.turn and s.author <> '')
order by feedback.seq desc
limit @row_limit;

-- name: CountThumbs :one
select count(*) filter (where thumbs_up) as up, count(*) filter (where not thumbs_up) as down
from feedback
join conversations on conversations.id = feedback.conversation_id
left join votes on votes.id = feedback.conversation_id
where feedback.submission_id = @submission_id and coalesce(votes.uncounted, '') <> 'voided'
  and not exists (select 1 from swipes as s where s.arena = conversations.arena and s.app = conversations.app and s.voter = conversations.voter and s.turn = feedback.turn and s.author <> '');

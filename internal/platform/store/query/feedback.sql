-- name: PutFeedback :execrows
insert into feedback (battle_id, side, submission_id, seq, thumbs_up, comment, shared, sent_at)
select battle_texts.battle_id, cast(@side as text), cast(@submission_id as text), cast(@seq as bigint),
    cast(@thumbs_up as boolean), cast(@comment as text), cast(@shared as boolean), cast(@sent_at as bigint)
from battle_texts where battle_texts.battle_id = @battle_id
on conflict (battle_id, side) do update
set thumbs_up = excluded.thumbs_up, comment = excluded.comment, shared = excluded.shared, sent_at = excluded.sent_at;

-- name: ListFeedback :many
select sqlc.embed(feedback), battles.app, battles.voter, battle_texts.conversation, battle_texts.a_text, battle_texts.b_text
from feedback
join battles on battles.id = feedback.battle_id
join battle_texts on battle_texts.battle_id = feedback.battle_id
where feedback.submission_id = @submission_id and feedback.seq < @before and battles.uncounted <> 'voided'
order by feedback.seq desc
limit @row_limit;

-- name: CountThumbs :one
select count(*) filter (where thumbs_up) as up, count(*) filter (where not thumbs_up) as down
from feedback join battles on battles.id = feedback.battle_id
where feedback.submission_id = @submission_id and battles.uncounted <> 'voided';

-- InsertEvent finds the arena by itself, since serving knows of none.
-- name: InsertEvent :exec
insert into events (id, happened_at, submission_id, kind, message, trial_id, arena)
values (@id, @happened_at, @submission_id, @kind, @message, @trial_id, coalesce((select arena from entries where entries.id = @submission_id), ''));

-- name: EventsAfter :many
select sqlc.embed(events), cast(coalesce(entries.owner, '') as text) as owner, cast(coalesce(entries.kind <> 'imported', false) as boolean) as submitted,
    cast(coalesce(trials.verdict, '') as text) as verdict, cast(coalesce(trials.champion, '') as text) as champion
from events left join entries on entries.id = events.submission_id left join trials on trials.id = events.trial_id
where events.id > @after
order by events.id
limit @row_limit;

-- InsertActivity stores an event of no arena, which so changes no arena's version.
-- name: InsertActivity :exec
insert into events (id, happened_at, submission_id, kind, message, arena) values (@id, @happened_at, @about, @kind, @message, '');

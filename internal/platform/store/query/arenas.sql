-- name: InsertArena :execrows
insert into arenas (name, created_at) values (@name, @now) on conflict do nothing;

-- name: SetArena :exec
update arenas set title = @title, terms = @terms, opens_at = @opens_at, closes_at = @closes_at, revision = revision + 1,
    stage = case when cast(@closed as boolean) then stage else '' end
where name = @name;

-- name: GetArena :one
select * from arenas where name = @name;

-- name: ListArenas :many
select * from arenas order by name;

-- name: CountArenas :one
select count(*) from arenas;

-- name: ArenasToEnd :many
select name from arenas where stage = '' and closes_at <= cast(@now as bigint);

-- name: EndArena :execrows
update arenas set stage = 'ended', revision = revision + 1 where name = @name and stage = '' and closes_at <= cast(@now as bigint);

-- name: ArenasToFreeze :many
select name, revision from arenas where stage = 'ended';

-- name: FreezeArena :exec
update arenas set stage = 'final' where name = @name and revision = @revision;

-- ArenaVersion rises with an arena's settings, and with each change of a status, a trial or the champion in it.
-- name: ArenaVersion :one
select cast(coalesce((select max(id) from events where arena = @arena), 0) + coalesce((select revision from arenas where name = @arena), 0) as bigint);

-- ContestedArenas are those with a deployed entry, each with its ArenaVersion.
-- name: ContestedArenas :many
select live.arena,
    cast(coalesce((select max(id) from events where events.arena = live.arena), 0) + coalesce((select revision from arenas where name = live.arena), 0) as bigint) as version
from (select distinct entries.arena from leases join entries on entries.id = leases.id where status = 'deployed') as live;

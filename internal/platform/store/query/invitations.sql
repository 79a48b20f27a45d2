-- name: InsertInvitation :exec
insert into invitations (id, seq, hash, comparison_id, name, created_at, arena) values (@id, @seq, @hash, @comparison_id, @name, @created_at, @arena)
on conflict do nothing;

-- name: GetInvitation :one
select * from invitations where id = @id;

-- name: InvitationByHash :one
select * from invitations where hash = @hash and not revoked;

-- name: ListInvitations :many
select i.* from invitations as i
where i.arena = @arena and coalesce(i.comparison_id, '') = cast(@comparison_id as text)
  and i.seq > coalesce((select last.seq from invitations as last where last.id = @after and last.arena = @arena), 0)
order by i.seq
limit @row_limit;

-- name: RevokeInvitation :exec
update invitations set revoked = true where id = @id;

-- name: EraseInvitationName :exec
update invitations set name = '' where id = @id and arena = @arena;

-- name: EraseInvitationNames :exec
update invitations set name = '' where comparison_id = cast(@comparison_id as text);

-- name: CountArenaVotesOf :one
select count(*) from votes where arena = @arena and app = @app and voter = @voter and winner <> '' and uncounted <> 'voided';

-- name: OtherInvitationOf :one
select id from invitations
where arena = @arena and coalesce(comparison_id, '') = cast(@comparison_id as text) and name <> '' and lower(name) = lower(cast(@name as text)) and id <> @id and not revoked
limit 1;

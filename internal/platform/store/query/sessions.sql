-- name: InsertSession :exec
insert into sessions (hash, key_id, person, owner, role, rules, invitation_id, expires_at)
values (@hash, @key_id, @person, @owner, @role, @rules, @invitation_id, @expires_at);

-- name: SessionByHash :one
select * from sessions where hash = @hash and expires_at > @now;

-- name: DeleteSession :exec
delete from sessions where hash = @hash;

-- name: DeleteExpiredSessions :exec
delete from sessions where expires_at <= @now;

-- name: InsertSignInLink :exec
insert into sign_in_links (hash, key_id, expires_at) values (@hash, @key_id, @expires_at);

-- name: TakeSignInLink :one
delete from sign_in_links where hash = @hash and expires_at > @now returning key_id;

-- name: DeleteExpiredSignInLinks :exec
delete from sign_in_links where expires_at <= @now;

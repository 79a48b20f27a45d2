-- name: InsertBattle :execrows
insert into battles (id, app, voter, a, b, a_length, b_length, created_at)
values (@id, @app, @voter, @a, @b, @a_length, @b_length, @created_at)
on conflict (id) do nothing;

-- name: InsertBattleText :exec
insert into battle_texts (battle_id, conversation, a_text, b_text) values (@battle_id, @conversation, @a_text, @b_text);

-- name: GetBattle :one
select * from battles where id = @id and app = @app;

-- name: GetBattleText :one
select * from battle_texts where battle_id = @battle_id;

-- name: CastVote :one
update battles set winner = @winner, voted_at = @voted_at
where id = @id and app = @app and winner = ''
returning *;

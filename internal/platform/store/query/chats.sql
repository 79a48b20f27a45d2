-- name: InsertChat :exec
insert into chats (id, arena, app, voter, character_id, bot_name, title, shared, updated_at, opening)
values (@id, @arena, @app, @voter, @character_id, @bot_name, @title, @shared, @updated_at, @opening);

-- name: GetChat :one
select * from chats where id = @id;

-- name: TouchChat :exec
update chats set title = @title, shared = @shared, updated_at = @updated_at where id = @id;

-- name: ListChats :many
select id, character_id, bot_name, title, updated_at from chats
where arena = @arena and app = @app and voter = @voter
order by updated_at desc, id limit @row_limit;

-- name: CountChats :one
select count(*) from chats where arena = @arena and app = @app and voter = @voter;

-- name: MoveChats :exec
update chats set app = @new_app, voter = @new_voter where arena = @arena and app = @app and voter = @voter;

-- name: DeleteChat :execrows
delete from chats where id = @id and arena = @arena and app = @app and voter = @voter;

-- name: DeleteVotersChats :exec
delete from chats where arena = @arena and app = @app and voter = @voter;

-- name: ExpireChats :execrows
delete from chats where id in (select id from chats as old where old.updated_at < @before order by old.updated_at limit @row_limit);

-- name: ChatTurns :many
select * from chat_turns where chat_id = @chat_id order by number;

-- name: LastChatTurn :one
select chat_turns.* from chat_turns join chats on chats.id = chat_turns.chat_id
where chats.id = @id and chats.arena = @arena and chats.app = @app and chats.voter = @voter
order by chat_turns.number desc limit 1;

-- name: DeleteChatTurn :exec
delete from chat_turns where chat_id = @chat_id and number = @number;

-- name: InsertChatTurn :exec
insert into chat_turns (chat_id, number, run, by_visitor, started_at, heartbeat_at, message)
values (@chat_id, @number, @run, @by_visitor, @started_at, @started_at, @message);

-- name: UpdateWritingTurn :execrows
update chat_turns set state = @state, replies = @replies, battle_id = @battle_id, problem = @problem, heartbeat_at = @heartbeat_at
where chat_id = @chat_id and number = @number and run = @run and state = 'writing';

-- name: SetChatVote :exec
update chat_turns set state = 'done', winner = @winner, a = @a, b = @b where chat_id = @chat_id and battle_id = @battle_id and state = 'voting';

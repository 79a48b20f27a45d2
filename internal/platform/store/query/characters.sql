-- name: PutCharacter :one
insert into characters (id, owner, name, nickname, tagline, persona, scenario, greeting, examples, notes, has_picture, arena)
values (@id, @owner, @name, @nickname, @tagline, @persona, @scenario, @greeting, @examples, @notes, @has_picture, @arena)
on conflict (id) do update set notes = excluded.notes, has_picture = characters.has_picture or excluded.has_picture
returning *;

-- name: PutCharacterPicture :exec
insert into character_pictures (character_id, jpeg) values (@character_id, @jpeg)
on conflict (character_id) do update set jpeg = excluded.jpeg;

-- name: CountOtherCharacters :one
select count(*) from characters where arena = @arena and owner = @owner and id <> @id;

-- name: GetCharacter :one
select * from characters where id = @id and arena = @arena;

-- name: CharacterPicture :one
select jpeg from character_pictures join characters on id = character_id where id = @id and arena = @arena;

-- name: ListCharacters :many
select * from characters where arena = @arena and id > @after order by id limit @row_limit;

-- name: DeleteCharacter :exec
delete from characters where id = @id;

-- name: CharacterHeadings :many
select id, name, nickname, tagline from characters where arena = @arena and id > @after order by id;

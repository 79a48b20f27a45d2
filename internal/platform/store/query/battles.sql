-- name: InsertBattle :execrows
insert into battles (id, app, voter, a, b, a_length, b_length, created_at, winner, voted_at, votes, trial_id, uncounted, shared)
values (@id, @app, @voter, @a, @b, @a_length, @b_length, @created_at, @winner, @voted_at, @votes, @trial_id, @uncounted, @shared)
on conflict (id) do nothing;

-- name: InsertBattleText :exec
insert into battle_texts (battle_id, conversation, a_text, b_text, a_likelihood, b_likelihood, created_at)
values (@battle_id, @conversation, @a_text, @b_text, @a_likelihood, @b_likelihood, @created_at);

-- name: GetBattle :one
select * from battles where id = @id and app = @app;

-- name: GetBattleText :one
select * from battle_texts where battle_id = @battle_id;

-- name: CastVote :exec
update battles set winner = @winner, voted_at = @voted_at where id = @id;

-- name: SetUncounted :exec
update battles set uncounted = @uncounted where id = @id;

-- name: ExpireBattles :execrows
delete from battles
where winner = '' and id in (select id from battles as old where old.winner = '' and old.created_at < @before limit @row_limit);

-- name: VotersBattles :many
select id from battles where app = @app and voter = @voter and id > @after order by id limit @row_limit;

-- name: DeleteBattleText :execrows
delete from battle_texts where battle_id = @battle_id;

-- name: ExpireBattleTexts :execrows
delete from battle_texts
where battle_id in (select battle_id from battle_texts as old where old.created_at < @before order by old.created_at limit @row_limit);

-- SubmissionsVotes merges four short runs of battles_on_left and battles_on_right. It must not
-- say "winner <> ''", or PostgreSQL would walk battles_voted through everyone's votes.
-- name: SubmissionsVotes :many
select id, a, b, winner, voted_at, uncounted, exists (select 1 from battle_texts where battle_id = latest.id) as has_text
from (
    select * from (
        select id, a, b, winner, voted_at, uncounted from battles as l
        where l.a = @submission_id and shared = true and l.voted_at <= @until and voted_at > 0 and app <> '(import)'
        order by voted_at desc, id desc limit @row_limit
    ) as l
    union all
    select * from (
        select id, a, b, winner, voted_at, uncounted from battles as r
        where r.b = @submission_id and shared = true and r.voted_at <= @until and voted_at > 0 and app <> '(import)'
        order by voted_at desc, id desc limit @row_limit
    ) as r
    union all
    select * from (
        select id, a, b, winner, voted_at, uncounted from battles as ul
        where ul.a = @submission_id and shared = false and cast(@unshared as boolean) and ul.voted_at <= @until and voted_at > 0 and app <> '(import)'
        order by voted_at desc, id desc limit @row_limit
    ) as ul
    union all
    select * from (
        select id, a, b, winner, voted_at, uncounted from battles as ur
        where ur.b = @submission_id and shared = false and cast(@unshared as boolean) and ur.voted_at <= @until and voted_at > 0 and app <> '(import)'
        order by voted_at desc, id desc limit @row_limit
    ) as ur
    order by voted_at desc, id desc limit @row_limit
) as latest
order by voted_at desc, id desc;

-- A row that stands for several votes is exported as that many copies. A voted_at of 0 is not known.
-- name: HasExportedVote :one
select count(*) > 0 from battles
where (id = @place or (id = @original or id = @imported) and votes >= @copy_number)
  and winner = @winner and (voted_at = @voted_at or @voted_at = cast(0 as bigint));

-- name: ImportedVotesAt :many
select id from battles where app = '(import)' and voter = @voter and id like @place and a = @a and b = @b and winner = @winner;

-- For an "in", SQLite would build a table at each call.
-- name: OpenTurns :many
select * from swipes as s where s.arena = @arena and s.app = @app and s.voter = @voter and s.turn = @turn
union all
select * from swipes as p where p.arena = @arena and p.app = @app and p.voter = @voter and p.turn = @previous and p.turn <> @turn;

-- Of two requests at once, the faster model would always come first. So their turn gets no rival.
-- name: OpenTurn :exec
insert into swipes (arena, app, voter, turn, request, nonce, created_at, author, rival, trial_id, sampled, reply)
values (@arena, @app, @voter, @turn, @request, @nonce, @created_at, @author, @rival, @trial_id, @sampled, @reply)
on conflict (arena, app, voter, turn) do update set rival = '', ballot_id = '', nonce = excluded.nonce;

-- name: ClaimRival :execrows
update swipes set regenerated = true where arena = @arena and app = @app and voter = @voter and turn = @turn and nonce = @nonce and not regenerated;

-- name: SetTurnBallot :exec
update swipes set ballot_id = @ballot_id, reply = '' where arena = @arena and app = @app and voter = @voter and turn = @turn and nonce = @nonce;

-- name: CloseTurn :execrows
delete from swipes where arena = @arena and app = @app and voter = @voter and turn = @turn and nonce = @nonce;

-- name: OldTurns :many
select * from swipes where created_at < @before order by created_at limit @row_limit;

-- name: DeleteVotersTurns :execrows
delete from swipes where arena = @arena and app = @app and voter = @voter;

-- name: AddTrialBattles :exec
update trials set battles = battles + @battles where id = @id and state = 'open';

-- BlockTurn is for a thumb that is shown at once, as its turn is not open. If its reply is still being written, that gets no rival.
-- name: BlockTurn :exec
insert into swipes (arena, app, voter, turn, request, nonce, created_at, author, rival, trial_id, sampled, reply)
values (@arena, @app, @voter, @turn, 0, @nonce, @created_at, '', '', 0, false, '')
on conflict (arena, app, voter, turn) do update set nonce = excluded.nonce where swipes.author = '';

-- name: DeleteVotersThumbs :execrows
delete from conversations where conversation = '' and arena = @arena and app = @app and voter = @voter;

-- name: EntryAt :one
select id from entries where seq = @seq;

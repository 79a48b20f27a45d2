-- name: MoveVotersVotes :exec
update votes set app = @new_app where arena = @arena and app = @app and voter = @voter;

-- name: MoveVotersTallies :exec
update voter_tallies set app = @new_app where arena = @arena and app = @app and voter = @voter;

-- name: MoveVotersTrials :exec
update trial_voters set app = @new_app
where app = @app and voter = @voter and trial_id in (select trials.id from trials join entries on entries.id = trials.challenger where arena = @arena);

-- name: InsertForgetting :exec
insert into forgettings (id, arena, pseudonym, comparison_voter) values (@id, @arena, @pseudonym, @comparison_voter);

-- name: PendingForgettings :many
select * from forgettings where pending;

-- name: FinishForgetting :exec
update forgettings set pending = false where id = @id;

-- name: EveryVoter :many
select arena, app, voter from votes
union select arena, app, voter from conversations
union select arena, app, voter from chats
union select arena, app, voter from swipes;

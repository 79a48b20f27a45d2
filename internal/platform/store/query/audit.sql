-- Each of these takes the running sums from what the votes add up to, and counts where anything is left.

-- name: WrongTallies :one
select count(*) from (
    select a, b from (
        select arena, a, b, a_wins, b_wins, ties from tallies
        union all
        select arena, a, b, case when winner = 'a' then -votes else 0 end, case when winner = 'b' then -votes else 0 end,
            case when winner in ('a', 'b') then 0 else -votes end
        from votes where winner <> '' and source <> 'judge' and uncounted not in ('voided', 'unscored')
    ) as sums
    group by arena, a, b having sum(a_wins) <> 0 or sum(b_wins) <> 0 or sum(ties) <> 0
) as wrong;

-- name: WrongVoterTallies :one
select count(*) from (
    select app, voter from (
        select arena, app, voter, a_wins, b_wins, ties from voter_tallies
        union all
        select arena, app, voter, case when winner = 'a' then -votes else 0 end, case when winner = 'b' then -votes else 0 end,
            case when winner in ('a', 'b') then 0 else -votes end
        from votes where winner <> '' and source <> 'judge' and uncounted not in ('voided', 'unscored') and voter <> ''
    ) as sums
    group by arena, app, voter having sum(a_wins) <> 0 or sum(b_wins) <> 0 or sum(ties) <> 0
) as wrong;

-- name: WrongStandings :one
select count(*) from (
    select submission_id from (
        select submission_id, battles, wins, ties from standings
        union all
        select a, -(a_wins + b_wins + ties), -a_wins, -ties from tallies
        union all
        select b, -(a_wins + b_wins + ties), -b_wins, -ties from tallies
    ) as sums
    group by submission_id having sum(battles) <> 0 or sum(wins) <> 0 or sum(ties) <> 0
) as wrong;

-- name: CountContents :one
select (select count(*) from entries) as submissions,
    (select cast(coalesce(sum(a_wins + b_wins + ties), 0) as bigint) from tallies) as votes,
    (select count(*) from conversations) as conversations,
    (select count(*) from comparisons) as comparisons;

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"gauntlet/bench/rig"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/web/api"
)

const (
	voters = 128     // at once
	crowd  = 400_000 // that they are drawn from, so that their rows lie all over the indexes
)

var (
	via = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: voters, DisableCompression: true}}
	// chats are requests for battles, with a mark for the voter and for the number that makes each unlike any other.
	chats = makeChats()
)

func makeChats() (chats []string) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		c := prompt.Conversation{Memory: rig.Prose(random, 4, 8), BotName: "Ada", UserName: "You"}
		for range random.IntN(5) {
			c.ChatHistory = append(c.ChatHistory, prompt.Message{Sender: "You", Message: rig.Prose(random, 1, 2)}, prompt.Message{Sender: "Ada", Message: rig.Prose(random, 2, 4)})
		}
		c.ChatHistory = append(c.ChatHistory, prompt.Message{Sender: "You", Message: "Which way is berth #%d?"})
		body, _ := json.Marshal(api.NewBattle{Voter: "voter-%07d", Conversation: c}) // it holds only text
		chats = append(chats, string(body))
	}
	return chats
}

// vote starts a battle, checks both replies, votes on it, and returns how long the vote alone took.
func (s *server) vote(ctx context.Context) (time.Duration, error) {
	number := rand.Int64()
	request := fmt.Sprintf(chats[rand.IntN(len(chats))], rand.IntN(crowd), number)
	battle, err := rig.Fetch(ctx, via, http.MethodPost, s.URL("/api/v1/battles"), s.app, strings.NewReader(request))
	if err != nil {
		return 0, err
	}
	if bytes.Count(battle, fmt.Appendf(nil, `berth %d"`, number)) != 2 {
		return 0, fmt.Errorf("a battle lacks its two replies: %s", battle)
	}
	began, choice := time.Now(), []string{`{"winner":"a"}`, `{"winner":"b"}`}[rand.IntN(2)]
	_, err = rig.Fetch(ctx, via, http.MethodPost, s.URL("/api/v1/battles/"+gjson.GetBytes(battle, "battle_id").Str+"/vote"), s.app, strings.NewReader(choice))
	if err == nil {
		s.acknowledged.Add(1)
	}
	return time.Since(began), err
}

type latencies []time.Duration

func (l latencies) milliseconds(percent int) float64 {
	slices.Sort(l)
	return l[(len(l)-1)*percent/100].Seconds() * 1000
}

// repeat has so many workers each call do, with a pause after each, until the time is up. One error ends it.
func repeat(ctx context.Context, length time.Duration, workers int, pause time.Duration, do func(context.Context) (time.Duration, error)) (all latencies, err error) {
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	end := time.Now().Add(length)
	for range workers {
		group.Go(func() error {
			for ; time.Now().Before(end); time.Sleep(rand.N(2*pause + 1)) {
				took, err := do(ctx)
				if err != nil {
					return err
				}
				mu.Lock()
				all = append(all, took)
				mu.Unlock()
			}
			return nil
		})
	}
	err = group.Wait()
	return all, err
}

func (s *server) timeVotes(ctx context.Context) error {
	alone, err := repeat(ctx, s.load/10, 1, 0, s.vote)
	if err != nil {
		return err
	}
	report("A lone vote", "%.1f ms, and %.1f at p99", alone.milliseconds(50), alone.milliseconds(99))
	began, cpu := time.Now(), s.CPU()
	took, err := repeat(ctx, s.load, voters, 0, s.vote)
	if err != nil {
		return err
	}
	report("Battles with their votes", "%.0f a second, at %d µs of the server's CPU; a vote takes %.0f ms, and %.0f at p99",
		float64(len(took))/time.Since(began).Seconds(), (s.CPU()-cpu).Microseconds()/int64(len(took)), took.milliseconds(50), took.milliseconds(99))
	return nil
}

// soakTest keeps up about a hundred votes and two pages a second, and reports on each tenth of its time.
func (s *server) soakTest(ctx context.Context) error {
	browse := func(ctx context.Context) (time.Duration, error) { return s.open(ctx, pages[rand.IntN(len(pages))]) }
	tenth := s.soak / 10
	for i := range 10 {
		var voted, opened latencies
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() (err error) { voted, err = repeat(ctx, tenth, 50, time.Second/2, s.vote); return err })
		group.Go(func() (err error) { opened, err = repeat(ctx, tenth, 2, time.Second, browse); return err })
		if err := group.Wait(); err != nil {
			return err
		}
		now, peak := s.Memory()
		report(fmt.Sprint("After a soak of ", time.Duration(i+1)*tenth), "%d MB, and %d at its peak; %d votes at %.1f ms, %d pages at %.1f ms",
			now, peak, len(voted), voted.milliseconds(50), len(opened), opened.milliseconds(50))
	}
	return nil
}

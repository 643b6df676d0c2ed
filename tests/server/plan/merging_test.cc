#include "server/plan/merging.h"

#include <gtest/gtest.h>

#include <bit>
#include <deque>
#include <map>

namespace gridloomd {
namespace {

constexpr Int large = 1 << 20;

// Plays the meetings through. A value is the run of workers that it has come from.
void expect_all_to_merge_in_order(int workers) {
  using Run = std::pair<int, int>;
  struct Player {
    std::vector<Meeting> meetings;
    Run value;
    std::size_t done = 0, sent = 0;
  };
  std::vector<Player> players(workers);
  for (int i = 0; i < workers; ++i) players[i] = {meetings_of(i, workers, large), {i, i + 1}};
  std::map<std::pair<int, int>, std::deque<Run>> mail;
  for (bool moves = true; std::exchange(moves, false);) {
    for (int i = 0; i < workers; ++i) {
      auto& [meetings, value, done, sent] = players[i];
      if (done == meetings.size()) continue;
      const Meeting& meeting = meetings[done];
      if (std::exchange(sent, done + 1) == done) {
        for (const int peer : meeting.to) mail[{i, peer}].push_back(value);
        moves = true;
      }
      std::deque<Run>& inbox = mail[{meeting.from, i}];
      if (inbox.empty()) continue;
      const Run first = meeting.is_first ? value : inbox.front(),
                second = meeting.is_first ? inbox.front() : value;
      ASSERT_EQ(first.second, second.first);
      value = {first.first, second.second};
      inbox.pop_front();
      ++done;
      moves = true;
    }
  }
  for (const Player& player : players) {
    ASSERT_EQ(player.value, Run(0, workers));
    ASSERT_LE(player.meetings.size(), std::bit_width(unsigned(workers - 1)));
  }
  for (const auto& [ends, inbox] : mail) ASSERT_TRUE(inbox.empty());
}

TEST(Meetings, GiveEveryWorkerAllValuesInOrderInFewRounds) {
  for (int workers = 1; workers <= 70; ++workers) expect_all_to_merge_in_order(workers);
  for (const int workers : {4095, 4096, 4097}) expect_all_to_merge_in_order(workers);
}

TEST(Meetings, AreNotNeededForAFewSmallValues) { EXPECT_TRUE(meetings_of(3, 8, 64).empty()); }

}  // namespace
}  // namespace gridloomd

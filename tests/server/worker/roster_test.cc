#include "server/worker/roster.h"

#include <gmock/gmock.h>

#include "server/core/error.h"

namespace gridloomd {
namespace {

using testing::ElementsAre;

Survey rank_on(const std::string& host, const std::vector<int>& gpus,
               std::vector<int> cores = {0}) {
  Survey survey{.host = host, .cores = std::move(cores)};
  for (const int gpu : gpus) survey.gpus.found.push_back({gpu, host + std::to_string(gpu), 90});
  return survey;
}

std::vector<std::string> seating(const Roster& roster) {
  std::vector<std::string> seats;
  seats.reserve(roster.seats.size());
  for (const Seat& seat : roster.seats) {
    seats.push_back(
        fmt::format("{}:{}", seat.rank, seat.gpu ? seat.gpu->uuid : std::to_string(seat.threads)));
  }
  return seats;
}

TEST(Roster, ADaemonHasAWorkerForEachOfItsGpusAndRanksShareThemOut) {
  const Roster roster =
      make_roster({rank_on("a", {0, 1}), rank_on("b", {0, 1, 2}), rank_on("b", {0, 1, 2})}, {});
  EXPECT_THAT(seating(roster), ElementsAre("0:a0", "0:a1", "1:b0", "2:b1", "2:b2"));
  EXPECT_TRUE(roster.gpus_are_distinct);
}

TEST(Roster, RanksThatSeeOneGpuEachKeepIt) {
  EXPECT_THAT(seating(make_roster({rank_on("a", {1}), rank_on("a", {0})}, {})),
              ElementsAre("0:a1", "1:a0"));
}

TEST(Roster, RanksOnOneGpuShareItsMemoryAndCannotUseNccl) {
  const Roster roster = make_roster({rank_on("a", {0}), rank_on("a", {0})}, {});
  EXPECT_EQ(roster.seats.at(1).sharers, 2);
  EXPECT_FALSE(roster.gpus_are_distinct);
}

TEST(Roster, CoresAreSharedOutAmongTheRanksThatMayUseThem) {
  const std::vector<int> four{0, 1, 2, 3};
  const Roster roster = make_roster(
      {rank_on("a", {}, four), rank_on("a", {}, four), rank_on("a", {}, {4, 5, 6})}, {});
  EXPECT_THAT(seating(roster), ElementsAre("0:2", "1:2", "2:3"));
}

TEST(Roster, OneRankWithoutAGpuMeansCpusOrARefusal) {
  const std::vector<Survey> surveys{rank_on("a", {0}), rank_on("b", {})};
  EXPECT_EQ(make_roster(surveys, {}).device, DeviceKind::cpu);
  EXPECT_THAT([&] { make_roster(surveys, {.device = DeviceKind::cuda}); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("rank 1 on b has no GPU")));
}

}  // namespace
}  // namespace gridloomd

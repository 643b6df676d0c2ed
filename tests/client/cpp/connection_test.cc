#include <csignal>
#include <thread>

#include "fixture.h"

namespace {

using Connections = Isolated;
namespace fs = std::filesystem;

bool runs(int pid) { return fs::exists("/proc/" + std::to_string(pid) + "/exe"); }

TEST_F(Connections, ToAPrivateServiceEndItAndLeaveNothingBehind) {
  const std::string temporary = fs::temp_directory_path();
  setenv("TMPDIR", scratch.path().c_str(), 1);
  gl::Connection connection = gl::local(2, "cpu");
  setenv("TMPDIR", temporary.c_str(), 1);
  const gl::Status status = gl::status();
  ASSERT_EQ(status.ranks.size(), 2);
  EXPECT_EQ(status.ranks[1].devices.at(0).kind, "cpu");
  EXPECT_TRUE(runs(status.ranks[1].pid));
  const gl::Array x = gl::zeros({3});

  connection.close();
  for (const auto& rank : status.ranks) EXPECT_FALSE(runs(rank.pid));
  for (const auto& left : fs::directory_iterator(scratch.path())) {
    EXPECT_THAT(left.path().filename(), testing::Not(testing::StartsWith("gridloom-")));
  }
  EXPECT_THAT([&] { gl::sum(x); }, ThrowsMessage<gl::ServiceLost>(HasSubstr("closed")));
  EXPECT_THAT([] { gl::zeros({3}); }, ThrowsMessage<gl::InvalidRequest>(HasSubstr("local()")));
}

TEST_F(Connections, FindTheDefaultServiceAndTheNewestIsCurrent) {
  const gl::Connection owner = gl::local(1, "cpu", scratch.path() / "gridloom");
  const gl::Array first = gl::zeros({2});
  {
    const gl::Connection guest = gl::connect();
    EXPECT_EQ(guest.status().sessions, 2);
    EXPECT_THAT([&] { gl::fill(first, gl::zeros({2})); },
                ThrowsMessage<gl::InvalidRequest>(HasSubstr("different connections")));
  }
  gl::fill(first, gl::asarray(std::array{1.0, 2.0}));
  EXPECT_THAT(first.to_vector<double>(), ElementsAre(1, 2));
}

TEST_F(Connections, SendQueuedWorkWithoutAnotherCall) {
  const gl::Connection connection = gl::local(1, "cpu");
  constexpr std::int64_t bytes = 32 << 20;
  std::optional x = gl::zeros<char>({bytes});
  gl::sync();
  ASSERT_GE(gl::status().ranks[0].memory_used, bytes);
  x.reset();
  const auto give_up = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (gl::status().ranks[0].memory_used >= bytes) {
    ASSERT_LT(std::chrono::steady_clock::now(), give_up);
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

TEST_F(Connections, ReportADeadRankAndItsStateDirectoryCanBeUsedAgain) {
  for (const int rank : {0, 1}) {
    gl::Connection connection = gl::local(2, "cpu", scratch.path());
    const gl::Array x = gl::asarray(counting<int>(100));
    ASSERT_EQ(x.to_vector<int>(), counting<int>(100));
    kill(gl::status().ranks[rank].pid, SIGKILL);
    EXPECT_THROW(x.to_vector<int>(), gl::ServiceLost);
    EXPECT_THROW(connection.close(), gl::ServiceLost);
  }
}

TEST_F(Connections, ShowTheLogOfAServiceThatDoesNotStart) {
  EXPECT_THAT([] { auto unused = gl::local(1, "abacus"); },
              ThrowsMessage<gl::ServiceLost>(HasSubstr("abacus")));

  const gl::Connection first = gl::local(1, "cpu", scratch.path());
  EXPECT_THAT([&] { auto unused = gl::local(1, "cpu", scratch.path()); },
              ThrowsMessage<gl::ServiceLost>(HasSubstr(scratch.path())));
  EXPECT_NO_THROW(first.sync());
}

TEST_F(Connections, NeedAConnectionFile) {
  EXPECT_THAT([] { auto unused = gl::connect(); },
              ThrowsMessage<gl::ServiceLost>(HasSubstr("gridloom up")));
  EXPECT_THAT([&] { auto unused = gl::connect(scratch.write("other.json", "[1]")); },
              ThrowsMessage<gl::FileError>(HasSubstr("other.json")));
}

}  // namespace

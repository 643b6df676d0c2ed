#include "server/front/event_loop.h"

#include <spdlog/spdlog.h>
#include <unistd.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>

#include "gridloom/v1/gridloom.pb.h"
#include "server/coordinator/cluster.h"
#include "server/front/service.h"

namespace gridloomd {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;

constexpr std::chrono::milliseconds trim_interval(500);
// A kernel that never returns must not keep the service from ending.
constexpr unsigned shutdown_seconds = 10;

void trim_from_now_on(asio::steady_timer& timer, Cluster& cluster) {
  timer.expires_after(trim_interval);
  timer.async_wait([&](error_code error) {
    if (error) return;
    cluster.trim_if_idle();
    trim_from_now_on(timer, cluster);
  });
}

void stop_at_end_of(asio::posix::stream_descriptor& input, asio::io_context& loop) {
  static std::array<char, 256> ignored;
  input.async_read_some(asio::buffer(ignored), [&](error_code error, std::size_t) {
    error ? loop.stop() : stop_at_end_of(input, loop);
  });
}

}  // namespace

void coordinate(Daemon& daemon, const Options& options, const StateDirectory& state) {
  asio::io_context loop;
  asio::signal_set signals(loop, SIGINT, SIGTERM);
  signals.async_wait([&](error_code, int) { loop.stop(); });
  asio::posix::stream_descriptor input(loop);
  if (options.exit_with_stdin) {
    input.assign(dup(STDIN_FILENO));
    stop_at_end_of(input, loop);
  }

  Cluster cluster(daemon, options.min_shard_elements, options.store);
  asio::steady_timer trim_timer(loop);
  trim_from_now_on(trim_timer, cluster);

  const Gate gate(options.access);
  const Service service(cluster, gate, [&] { loop.stop(); });
  const gridloom::v1::Connection connection = gate.connection(service.port());
  state.announce(connection);
  spdlog::info("ready on {}{}, with the state in {}", connection.address(),
               connection.certificate().empty() ? "" : " over TLS",
               options.state_directory.string());
  loop.run();

  state.withdraw();
  spdlog::info("stopping");
  alarm(shutdown_seconds);
}

}  // namespace gridloomd

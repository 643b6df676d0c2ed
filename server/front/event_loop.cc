#include "server/front/event_loop.h"

#include <spdlog/spdlog.h>
#include <unistd.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>

#include "server/front/metrics.h"
#include "server/front/service.h"
#include "server/front/supervisor.h"
#include "server/jobs/scheduler.h"

namespace gridloomd {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;

constexpr std::chrono::milliseconds tick(100), tick_while_stopping(5);
// Once the jobs have stopped, a kernel that never returns must not keep the service from ending.
constexpr unsigned shutdown_seconds = 10;

class EventLoop {
 public:
  EventLoop(Daemon& daemon, const Options& options)
      : options_(options),
        cluster_(daemon, options.min_shard_elements, options.store),
        gate_(options.access),
        scheduler_(cluster_, options.state_directory, options.checkpoint_seconds),
        service_(cluster_, scheduler_, gate_, options.state_directory,
                 [this] { asio::post(loop_, [this] { shut_down(); }); }) {}

  void run(const StateDirectory& state) {
    signals_.add(SIGUSR2);  // a SIGTERM that launchers pass on
    await_signal();
    await_tick();
    if (options_.exit_with_stdin) {
      input_.assign(dup(STDIN_FILENO));
      await_end_of_input();
    }
    const std::shared_ptr<void> metrics =
        options_.metrics.empty() ? nullptr
                                 : serve_metrics(options_.metrics, cluster_, scheduler_, service_);
    const v1::Connection connection = gate_.connection(service_.port());
    report_ready(options_);
    state.announce(connection);
    spdlog::info("ready on {}{}, with the state in {}", connection.address(),
                 connection.certificate().empty() ? "" : " over TLS",
                 options_.state_directory.string());
    scheduler_.open();
    loop_.run();
    state.withdraw();
    alarm(shutdown_seconds);
  }

 private:
  void shut_down() {
    report_shutdown(options_);
    stop();
  }

  void stop() {
    if (std::exchange(is_stopping_, true)) return;
    spdlog::info("stopping");
    scheduler_.suspend();
    timer_.cancel();
  }

  void await_signal() {
    signals_.async_wait([this](error_code, int signal) {
      signal == SIGUSR1 ? scheduler_.checkpoint() : stop();
      await_signal();
    });
  }

  void await_tick() {
    timer_.expires_after(is_stopping_ ? tick_while_stopping : tick);
    timer_.async_wait([this](error_code) {
      if (!scheduler_.tend() && is_stopping_) return loop_.stop();
      cluster_.tend(is_stopping_);
      await_tick();
    });
  }

  void await_end_of_input() {
    input_.async_read_some(asio::buffer(ignored_), [this](error_code error, std::size_t) {
      error ? stop() : await_end_of_input();
    });
  }

  const Options& options_;
  asio::io_context loop_;
  asio::signal_set signals_{loop_, SIGINT, SIGTERM, SIGUSR1};
  asio::steady_timer timer_{loop_};
  asio::posix::stream_descriptor input_{loop_};
  std::array<char, 256> ignored_{};
  bool is_stopping_ = false;

  Cluster cluster_;
  const Gate gate_;
  Scheduler scheduler_;
  const Service service_;
};

}  // namespace

void coordinate(Daemon& daemon, const Options& options, const StateDirectory& state) {
  EventLoop(daemon, options).run(state);
  // One request to stop may come by several ways, and some are slow.
  for (const int signal : {SIGTERM, SIGUSR1, SIGUSR2}) std::signal(signal, SIG_IGN);
}

}  // namespace gridloomd

#include <gridloom/connection.h>
#include <unistd.h>

#include <cstdio>

#include "daemon.h"
#include "session.h"
#include "text.h"

namespace gridloom {
namespace {

using detail::Session;

Status status_of(const Session& session) {
  const v1::ServiceStatus wire = session.service().status();
  Status status{wire.version(), wire.transport(), {}, wire.sessions()};
  for (const auto& rank : wire.ranks()) {
    status.ranks.push_back(
        {rank.rank(), rank.host(), rank.pid(), {}, rank.memory_budget(), rank.memory_used()});
    for (const auto& device : rank.devices()) {
      status.ranks.back().devices.push_back(
          {device.worker(), device.kind(), device.name(), device.memory_budget(),
           device.memory_used(), device.bytes_sent(), device.passes(), device.memory_spilled()});
    }
  }
  return status;
}

}  // namespace

struct Connection::State {
  ~State() {
    if (session) session->close();
  }

  std::optional<detail::PrivateService> owned;
  std::shared_ptr<Session> session;  // arrays keep it, closed, after this object is gone
  int exceptions_at_start = std::uncaught_exceptions();
};

Connection::Connection(std::unique_ptr<State> state) : state_(std::move(state)) {}
Connection::Connection(Connection&&) noexcept = default;

Connection& Connection::operator=(Connection&& other) noexcept {
  Connection replaced(std::move(other));
  std::swap(state_, replaced.state_);
  return *this;
}

Connection::~Connection() {
  if (!state_ || std::uncaught_exceptions() > state_->exceptions_at_start) return;
  try {
    close();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "gridloom: while closing a connection: %s\n", error.what());
  }
}

const Connection::State& Connection::state() const {
  if (!state_) throw ServiceLost("the connection is closed");
  return *state_;
}

void Connection::sync() const { state().session->sync(); }
void Connection::cancel() const { state().session->cancel(); }
Status Connection::status() const { return status_of(*state().session); }

void Connection::close() {
  if (const auto closing = std::move(state_)) closing->session->sync();
}

Connection local(int ranks, const std::string& device, const std::filesystem::path& state_dir) {
  auto state = std::make_unique<Connection::State>();
  state->owned.emplace(
      detail::DaemonOptions{.ranks = ranks, .device = device, .state_dir = state_dir},
      STDOUT_FILENO);
  state->session = Session::open(state->owned->service());
  return Connection(std::move(state));
}

Connection connect(const std::filesystem::path& connection_file) {
  auto state = std::make_unique<Connection::State>();
  state->session = Session::open(std::make_shared<detail::Service>(
      connection_file.empty() ? detail::default_connection_file() : connection_file));
  return Connection(std::move(state));
}

void sync() { Session::current()->sync(); }
void cancel() { Session::current()->cancel(); }
Status status() { return status_of(*Session::current()); }

std::future<void> done() {
  v1::Step step;
  step.mutable_sync();
  return Session::current()->ask_later(std::move(step));
}

Costs costs() {
  v1::Step step;
  step.mutable_costs();
  const v1::Costs wire = Session::current()->reply_to(std::move(step)).costs();
  return {wire.compiling(),    wire.kernels(),         wire.exchange(),
          wire.input_output(), wire.bytes_exchanged(), wire.bytes_in_and_out()};
}

void trace(const std::filesystem::path& path) {
  v1::Step step;
  step.set_trace(path.empty() ? path : absolute(path));
  detail::require_utf8(step.trace(), "the trace's path");
  Session::current()->ask(std::move(step));
}

void tune(const Tuning& tuning) {
  v1::Step step;
  v1::Tuning& wire = *step.mutable_tune();
  wire.set_fusion(tuning.fusion);
  wire.set_depth(tuning.depth);
  wire.set_thread_rows(tuning.thread_rows);
  wire.set_thread_columns(tuning.thread_columns);
  wire.set_warps(tuning.warps);
  wire.set_rebalance(tuning.rebalance);
  Session::current()->ask(std::move(step));
}

}  // namespace gridloom

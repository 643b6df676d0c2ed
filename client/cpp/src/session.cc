#include "session.h"

#include <fmt/format.h>

#include <algorithm>

namespace gridloom::detail {
namespace {

constexpr auto flush_delay = std::chrono::milliseconds(1);
constexpr int full_request_steps = 256;
constexpr std::size_t full_request_bytes = 1 << 20;
constexpr std::size_t max_verdicts = 1 << 14;

struct OpenSessions {
  std::mutex mutex;
  std::vector<std::shared_ptr<Session>> oldest_first;
};

// Never destroyed: a Connection in a static variable closes its session while the program exits.
OpenSessions& open_sessions() {
  static auto* sessions = new OpenSessions;
  return *sessions;
}

// The session of the innermost loop that this thread is recording.
thread_local Session* recording_on = nullptr;

}  // namespace

Handle::Handle(Session& session)
    : session(session.shared_from_this()),
      name(fmt::format("a{}", session.new_id())),
      base(name),
      loop(session.loop_id()),
      opaque(loop != 0) {}

Handle::~Handle() { session->release(*this); }

Array described(std::shared_ptr<Handle> handle, const v1::ArrayInfo& info) {
  handle->dtype = info.dtype();
  handle->shape.assign(info.shape().begin(), info.shape().end());
  return Array(std::move(handle));
}

std::shared_ptr<Session> Session::open(std::shared_ptr<Service> service) {
  auto session = std::make_shared<Session>(std::move(service));
  const std::lock_guard lock(open_sessions().mutex);
  return open_sessions().oldest_first.emplace_back(std::move(session));
}

std::shared_ptr<Session> Session::current() {
  if (recording_on) return recording_on->shared_from_this();
  const std::lock_guard lock(open_sessions().mutex);
  if (open_sessions().oldest_first.empty()) {
    throw InvalidRequest(
        "no connection is open: keep the result of gridloom::local() or gridloom::connect()");
  }
  return open_sessions().oldest_first.back();
}

std::shared_ptr<Session> Session::of(const std::vector<const Handle*>& arrays) {
  if (arrays.empty()) return current();
  for (const Handle* array : arrays) {
    if (array->session != arrays[0]->session) {
      throw InvalidRequest("the arrays belong to different connections: make them all on one");
    }
  }
  return arrays[0]->session;
}

Session::Session(std::shared_ptr<Service> service)
    : service_(std::move(service)), stream_(service_->open_session()) {
  stream_->read(reply_);
  if (reply_.has_error()) throw_error(reply_.error());
  id_ = reply_.session();
  flusher_ = std::jthread([this](const std::stop_token& stop) { flush_when_idle(stop); });
}

void Session::cancel() {
  // A count of 0 would cancel later steps too.
  if (const std::uint64_t steps = steps_; steps > 0) service_->cancel(id_, steps);
}

void Session::close() {
  closed_ = true;
  stream_->abort();
  flusher_.request_stop();
  const std::lock_guard lock(open_sessions().mutex);
  std::erase(open_sessions().oldest_first, shared_from_this());
}

void Session::append(v1::Step step) {
  if (closed_) throw ServiceLost("the connection is closed, and its arrays are gone with it");
  pending_bytes_ += step.ByteSizeLong();
  *pending_.add_steps() = std::move(step);
  ++steps_;
}

void Session::flush() {
  pending_bytes_ = 0;
  stream_->write(std::exchange(pending_, {}));
}

void Session::flush_when_idle(const std::stop_token& stop) {
  auto lock = turn();
  while (has_pending_.wait(lock, stop, [&] { return pending_.steps_size() > 0; })) {
    const std::uint64_t sent = steps_ - pending_.steps_size();
    lock.unlock();
    std::this_thread::sleep_for(flush_delay);
    lock.lock();
    try {
      // If a caller has sent those steps meanwhile, what is pending now gets its own delay.
      if (sent == steps_ - pending_.steps_size()) flush();
    } catch (const Error&) {
      return;  // the stream throws the same to the next caller who sends
    }
  }
}

void Session::post(v1::Step step) {
  const auto lock = turn();
  append(std::move(step));
  if (pending_.steps_size() >= full_request_steps || pending_bytes_ >= full_request_bytes) {
    flush();
  } else if (pending_.steps_size() == 1) {
    has_pending_.notify_one();
  }
}

void Session::post_data(std::string_view bytes, std::size_t element_size) {
  const auto lock = turn();
  const std::size_t chunk =
      std::max<std::size_t>(full_request_bytes / element_size, 1) * element_size;
  // Whole chunks share one buffer: with one each, page faults take most of an upload's time.
  v1::Request request;
  v1::Step& step = *request.add_steps();
  for (; bytes.size() > chunk; bytes.remove_prefix(chunk)) {
    if (pending_.steps_size() > 0) flush();
    step.mutable_data()->assign(bytes.substr(0, chunk));
    ++steps_;
    stream_->write(request);
  }
  if (bytes.empty()) return;
  step.mutable_data()->assign(bytes);
  post(std::move(step));
}

std::uint64_t Session::send_with_ticket(v1::Step step) {
  append(std::move(step));
  pending_.set_ticket(steps_);
  flush();
  return steps_;
}

v1::ArrayInfo Session::await(std::uint64_t ticket, v1::Reply& reply, const OnData& on_data) {
  v1::ArrayInfo array;
  while (true) {
    stream_->read(reply);
    if (reply.ticket() != ticket) continue;
    if (reply.has_error()) throw_error(reply.error());
    if (reply.has_array()) array = reply.array();
    if (on_data) on_data(reply.data());
    if (!reply.more()) return array;
  }
}

v1::ArrayInfo Session::ask(v1::Step step, const OnData& on_data) {
  const auto lock = turn();
  const std::uint64_t ticket = send_with_ticket(std::move(step));
  if (last_answered_.valid()) std::exchange(last_answered_, {}).wait();
  return await(ticket, reply_, on_data);
}

std::future<void> Session::ask_later(v1::Step step, OnData on_data) {
  const auto lock = turn();
  const std::uint64_t ticket = send_with_ticket(std::move(step));
  std::promise<void> answered;  // its end makes its future ready
  std::future<void> earlier = std::exchange(last_answered_, answered.get_future());
  const auto wait = [self = shared_from_this(), ticket, on_data = std::move(on_data)](
                        std::future<void> before, std::promise<void>) {
    if (before.valid()) before.wait();
    v1::Reply reply;
    self->await(ticket, reply, on_data);
  };
  return std::async(std::launch::async, wait, std::move(earlier), std::move(answered));
}

v1::ArrayInfo Session::check(v1::Step step, const Question& question) {
  const auto lock = turn();
  std::string key = question.key(loop_id());
  if (const auto known = verdicts_.find(key); known != verdicts_.end()) {
    post(std::move(step));
    return known->second;
  }
  v1::ArrayInfo array = ask(std::move(step));
  if (reply_.repeatable()) {
    if (verdicts_.size() == max_verdicts) verdicts_.clear();
    verdicts_.emplace(std::move(key), array);
  }
  return array;
}

void Session::sync() {
  v1::Step step;
  step.mutable_sync();
  ask(std::move(step));
}

void Session::free(const std::string& name) noexcept {
  v1::Step step;
  step.set_free(name);
  try {
    post(std::move(step));
  } catch (const Error&) {
    // The array has ended with the session.
  }
}

void Session::release(const Handle& array) noexcept {
  const auto lock = turn();
  // The outermost open loop that the array is older than must run before the array goes.
  const auto maker =
      std::ranges::find_if(loops_, [&](const OpenLoop& loop) { return loop.id == array.loop; });
  const auto user = maker == loops_.end() ? loops_.begin() : maker + 1;
  if (user == loops_.end()) return free(array.name);
  user->freed.push_back(array.name);
}

v1::Reply Session::reply_to(v1::Step step) {
  const auto lock = turn();
  ask(std::move(step));
  return reply_;
}

std::vector<Shard> Session::locate(const Handle& array) {
  const auto lock = turn();
  v1::Step step;
  step.set_locate(array.name);
  ask(std::move(step));
  std::vector<Shard> shards;
  for (const v1::Shard& shard : reply_.shards()) {
    shards.push_back({shard.worker(),
                      {shard.low().begin(), shard.low().end()},
                      {shard.high().begin(), shard.high().end()},
                      shard.bytes()});
  }
  return shards;
}

std::string Session::source_id(const std::string& identity, const std::string& name,
                               const std::function<v1::Step(const std::string&)>& define) {
  const auto lock = turn();
  if (const auto known = sources_.find(identity); known != sources_.end()) return known->second;
  std::string id = fmt::format("{}#{}", name, sources_.size());
  ask(define(id));
  return sources_[identity] = std::move(id);
}

void Session::enter_loop(std::uint64_t id, Array step) {
  const auto lock = turn();
  loops_.push_back({id, std::move(step), std::exchange(recording_on, this), {}});
}

void Session::leave_loop() noexcept {
  const auto lock = turn();
  const OpenLoop loop = std::move(loops_.back());
  loops_.pop_back();
  recording_on = loop.outer;
  for (const std::string& name : loop.freed) free(name);
}

std::uint64_t Session::loop_id() {
  const auto lock = turn();
  return loops_.empty() ? 0 : loops_.back().id;
}

Array Session::loop_step() {
  const auto lock = turn();
  if (loops_.empty()) throw InvalidRequest("step() has a value only in the body of repeat()");
  return loops_.back().step;
}

}  // namespace gridloom::detail

#include "server/front/conversation.h"

namespace gridloomd {
namespace {

constexpr std::size_t max_queued_requests = 4096;
constexpr std::size_t max_queued_bytes = 4 << 20;
constexpr std::chrono::milliseconds progress_interval(100);

}  // namespace

Conversation::Conversation(Session& session, Send send)
    : session_(session), send_(std::move(send)), thread_([this] { work(); }) {}

Conversation::~Conversation() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  changed_.notify_all();
}

void Conversation::tell_progress(Int step, Int count) {
  if (watchers_ == 0 || Clock::now() < next_progress_) return;
  next_progress_ = Clock::now() + progress_interval;
  v1::Reply reply;
  reply.mutable_progress()->set_step(step);
  reply.mutable_progress()->set_count(count);
  send_(reply);
}

void Conversation::take(v1::Request request) {
  watchers_ += request.wants_progress();
  std::unique_lock lock(mutex_);
  if (request.ticket() != 0 && !busy_ && queue_.empty()) {
    busy_ = true;
    lock.unlock();
    serve(request);
    lock.lock();
    busy_ = false;
    unflushed_ = session_.has_queued_work();
    if (unflushed_) changed_.notify_all();
    return;
  }
  changed_.wait(lock, [&] {
    return queue_.size() < max_queued_requests && queued_bytes_ < max_queued_bytes;
  });
  queued_bytes_ += request.ByteSizeLong();
  queue_.push_back(std::move(request));
  changed_.notify_all();
}

void Conversation::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return !busy_ && (!queue_.empty() || unflushed_ || closed_); });
    if (queue_.empty() && !unflushed_) return;
    std::optional<v1::Request> request;
    if (!queue_.empty()) {
      request = std::move(queue_.front());
      queue_.pop_front();
      queued_bytes_ -= request->ByteSizeLong();
      changed_.notify_all();
    }
    busy_ = true;
    lock.unlock();
    request ? serve(*request) : session_.release();
    lock.lock();
    busy_ = false;
    unflushed_ = session_.has_queued_work();
  }
}

void Conversation::serve(const v1::Request& request) {
  const Send send = [&](v1::Reply& reply) {
    reply.set_ticket(request.ticket());
    send_(reply);
  };
  v1::Reply reply;
  for (int i = 0; i < request.steps_size(); ++i) {
    const bool waited = request.ticket() != 0 && i + 1 == request.steps_size();
    session_.advance();
    try {
      // The client went on as if that step had happened, so what it asks now cannot be trusted.
      if (waited && untold_) {
        if (request.steps(i).has_end_loop()) session_.builder().abandon_loop();
        break;
      }
      reply = apply_step(session_, request.steps(i), waited, waited ? send : [](v1::Reply&) {});
    } catch (const Error& error) {
      if (!untold_) untold_ = error.failure;
    }
  }
  watchers_ -= request.wants_progress();
  if (request.ticket() == 0) return;
  if (untold_) {
    reply.Clear();
    to_wire(*std::exchange(untold_, std::nullopt), *reply.mutable_error());
  }
  send(reply);
}

}  // namespace gridloomd

// Serves one Session stream.
//
// The stream's thread only reads, and a second one does the work, so that requests pile up while
// earlier ones run and then go to the workers as one plan. A request that its client waits for,
// with nothing before it, is served at once by the first thread, which saves waking the second.
#pragma once

#include <deque>

#include "server/wire/steps.h"

namespace gridloomd {

class Conversation {
 public:
  Conversation(Session& session, Send send);
  // Finishes the requests that it has taken.
  ~Conversation();

  // Waits while too much is queued, which holds the client back.
  void take(v1::Request request);
  // For the session's hook. Nobody is told who has not asked, and so might not read it.
  void tell_progress(Int step, Int count);

 private:
  void work();
  void serve(const v1::Request& request);

  Session& session_;
  Send send_;
  std::optional<Failure> untold_;  // of a step that nobody waited for

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<v1::Request> queue_;
  std::size_t queued_bytes_ = 0;
  bool busy_ = false, unflushed_ = false, closed_ = false;
  std::atomic<int> watchers_ = 0;  // requests that want progress, and are not yet answered
  Clock::time_point next_progress_;
  std::jthread thread_;
};

}  // namespace gridloomd

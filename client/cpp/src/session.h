#pragma once

#include <gridloom/array.h>

#include <atomic>
#include <condition_variable>
#include <future>
#include <mutex>
#include <thread>
#include <unordered_map>

#include "handle.h"
#include "question.h"
#include "service.h"

namespace gridloom::detail {

// The client's end of a Session call. Steps gather in one request, which is sent when a caller
// needs a reply, when it is full, or else after a millisecond. So a launch and the read that
// follows it travel as one message, and a launch that nothing follows still starts.
class Session : public std::enable_shared_from_this<Session> {
 public:
  // A loop whose body is being recorded.
  struct OpenLoop {
    std::uint64_t id;
    Array step;
    Session* outer;  // whose loop the thread was recording before, if any
    // Arrays from outside the body that lost their last handle in it. Each step still needs them.
    std::vector<std::string> freed;
  };

  // The new session is the current one until it is closed, or another is opened.
  static std::shared_ptr<Session> open(std::shared_ptr<Service> service);
  // In the body of a loop, that loop's session.
  static std::shared_ptr<Session> current();
  // The session of these arrays, or the current one if there are none.
  static std::shared_ptr<Session> of(const std::vector<const Handle*>& arrays);

  explicit Session(std::shared_ptr<Service> service);

  // These four do not wait for another thread's turn.
  const Service& service() const { return *service_; }
  std::uint64_t new_id() { return ++ids_; }
  void cancel();
  void close();

  // Each member below takes a turn. Holding one keeps other threads' steps from between several.
  [[nodiscard]] std::unique_lock<std::recursive_mutex> turn() { return std::unique_lock(mutex_); }

  // Queues a step that needs no reply.
  void post(v1::Step step);
  // Queues an upload's elements, as `data` steps.
  void post_data(std::string_view bytes, std::size_t element_size);
  // Waits for the reply to a step, and throws its error. Each piece of a reply goes to `on_data`.
  using OnData = std::function<void(const std::string&)>;
  v1::ArrayInfo ask(v1::Step step, const OnData& on_data = {});
  // Likewise, but another thread waits, and takes no turn.
  std::future<void> ask_later(v1::Step step, OnData on_data = {});
  v1::Reply reply_to(v1::Step step);
  // Asks, unless the service has already accepted a step that put the same question.
  v1::ArrayInfo check(v1::Step step, const Question& question);

  void sync();
  void release(const Handle& array) noexcept;

  std::vector<Shard> locate(const Handle& array);
  // This session's id for a kernel or a function. If `identity` is new, sends the step that
  // `define` gives for a new id.
  std::string source_id(const std::string& identity, const std::string& name,
                        const std::function<v1::Step(const std::string&)>& define);

  void enter_loop(std::uint64_t id, Array step);
  void leave_loop() noexcept;
  std::uint64_t loop_id();  // 0 outside loops
  Array loop_step();

 private:
  void append(v1::Step step);
  void flush();
  std::uint64_t send_with_ticket(v1::Step step);
  v1::ArrayInfo await(std::uint64_t ticket, v1::Reply& reply, const OnData& on_data);
  void flush_when_idle(const std::stop_token& stop);
  void free(const std::string& name) noexcept;

  const std::shared_ptr<Service> service_;
  const std::unique_ptr<Stream> stream_;
  std::uint64_t id_ = 0;
  std::atomic<std::uint64_t> ids_ = 0;
  std::atomic<std::uint64_t> steps_ = 0;
  std::atomic<bool> closed_ = false;

  std::recursive_mutex mutex_;
  v1::Request pending_;
  std::future<void> last_answered_;  // replies are read in order, so each reader waits for this
  std::size_t pending_bytes_ = 0;
  v1::Reply reply_;  // the latest, kept so that each piece of a download reuses its memory
  std::unordered_map<std::string, v1::ArrayInfo> verdicts_;
  std::unordered_map<std::string, std::string> sources_;
  std::vector<OpenLoop> loops_;

  std::condition_variable_any has_pending_;
  std::jthread flusher_;  // last, so that it ends first
};

// The array that the service has made under the handle's name.
Array described(std::shared_ptr<Handle> handle, const v1::ArrayInfo& info);

}  // namespace gridloom::detail

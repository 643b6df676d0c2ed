// The seam between workers. Each worker has its own Transport, on its own thread.
//
// Buffers are in the worker's device memory. A call is ordered with the device's other work, and
// may return before it is done. Calls between any two workers match in order.
#pragma once

#include <functional>
#include <span>

#include "server/core/vocabulary.h"

namespace gridloomd {

inline constexpr Int max_message_bytes = Int{1} << 30;

struct Message {
  int peer;  // another worker
  char* data;
  Int bytes;
};

class Transport {
 public:
  // Call it once. Until then the messages' memory is in use, and other work runs beside them.
  using Finish = std::function<void()>;

  virtual ~Transport() = default;

  // All the messages make progress together. Only the peers named take part. `at_once` promises
  // that nothing comes between this and its Finish.
  virtual Finish start(std::span<const Message> sends, std::span<const Message> receives,
                       bool at_once) = 0;
  void exchange(std::span<const Message> sends, std::span<const Message> receives) {
    start(sends, receives, true)();
  }

  // Collective. `slots` has one slot of `bytes` per worker; each gives its own and gets the rest.
  virtual void all_gather(char* slots, Int bytes) = 0;
};

}  // namespace gridloomd

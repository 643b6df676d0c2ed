// The seam between workers. Each worker has its own Transport, on its own thread.
//
// Buffers are in the worker's device memory. A call is ordered with the device's other work, and
// may return before it is done. Calls between any two workers match in order.
#pragma once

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
  virtual ~Transport() = default;

  // All the messages make progress together. Only the peers named take part.
  virtual void exchange(std::span<const Message> sends, std::span<const Message> receives) = 0;

  // Collective. `slots` has one slot of `bytes` per worker; each gives its own and gets the rest.
  virtual void all_gather(char* slots, Int bytes) = 0;
};

}  // namespace gridloomd

// Carries commands from rank 0 to all ranks, and reports back, along a tree.
//
// A rank that waits sleeps. A sender on the same host wakes it at once through a semaphore in
// shared memory; a message from another host is found by polling, within 4 ms.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "server/transport/world.h"

namespace gridloomd {

// Making and destroying one are collective. One thread at a time uses it.
class ControlTree {
 public:
  explicit ControlTree(const World& world);
  ~ControlTree();

  int parent() const { return (rank_ - 1) / fan_out; }
  const std::vector<int>& children() const { return children_; }

  void send(const std::vector<int>& ranks, const std::string& bytes);
  std::string receive(int rank);

 private:
  static constexpr int fan_out = 8;
  struct Handles;

  int rank_;
  std::vector<int> children_;
  std::unique_ptr<Handles> handles_;
};

}  // namespace gridloomd

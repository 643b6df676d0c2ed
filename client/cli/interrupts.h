#pragma once

#include <atomic>
#include <stop_token>
#include <thread>

namespace gridloom::cli {

// Turns Ctrl-C and SIGTERM into stop requests. Construct it before any other thread starts: threads
// inherit the mask that leaves these signals to this one. A third signal ends the process.
class Interrupts {
 public:
  Interrupts();
  ~Interrupts();

  std::stop_token first() const { return first_.get_token(); }
  std::stop_token second() const { return second_.get_token(); }

  // Rather than SIGTERM, for the first.
  bool was_ctrl_c() const { return was_ctrl_c_; }

 private:
  std::atomic<bool> was_ctrl_c_ = false;
  std::stop_source first_, second_;
  std::jthread listener_;
};

}  // namespace gridloom::cli

// Where one session's time goes.
#pragma once

#include "server/worker/daemon.h"

namespace gridloomd {

// Seconds, and bytes over all workers.
struct Costs {
  double compiling = 0, kernels = 0, exchange = 0, input_output = 0;
  Int bytes_exchanged = 0, bytes_in_and_out = 0;
};

class Meter {
 public:
  explicit Meter(const Directory& directory) : directory_(directory) {}

  const Costs& costs() const { return costs_; }
  bool is_tracing() const { return is_tracing_; }

  template <class Compile>
  auto compiling(const Compile& compile) {
    const std::shared_ptr<void> noted(nullptr,
                                      [this, begin = Span::now()](void*) { note_compile(begin); });
    return compile();
  }
  void note_slice(Report& report);

  // Returns the trace so far, in the JSON form that Perfetto opens.
  std::string restart_trace(bool goes_on);

 private:
  void note_compile(Int begin);
  void keep(Span span);

  const Directory& directory_;
  Costs costs_;
  bool is_tracing_ = false;
  std::vector<Span> spans_;
};

}  // namespace gridloomd

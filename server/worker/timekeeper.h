// Where one worker's time goes.
#pragma once

#include <chrono>

#include "server/device/device.h"
#include "server/device/profiler.h"
#include "server/transport/transport.h"

namespace gridloomd {

// In nanoseconds by the host's calendar, so that those of different hosts line up.
struct Span {
  int worker;
  std::string name;
  Int begin, end;

  static Int now() {
    return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
  }
};

// Of a slice. Over several workers, all is summed.
struct Effort {
  double exchange = 0, input_output = 0;  // seconds
  Int bytes_exchanged = 0, bytes_in_and_out = 0;
  std::vector<Span> spans;

  // All but the spans.
  void add(const Effort& other);
};

// It is the worker's Transport too, so that no exchange goes uncounted.
class Timekeeper : public Transport {
 public:
  Timekeeper(Device& device, Transport& transport, int worker, int workers);

  // For spans to be true, the device then finishes each before the next begins.
  bool traces = false;

  Finish start(std::span<const Message> sends, std::span<const Message> receives,
               bool at_once) override;
  void all_gather(char* slots, Int bytes) override;

  template <class Action>
  void span(const char* name, const Action& action) {
    begin_range(name);
    const Int begin = traces ? (device_.synchronize(), Span::now()) : 0;
    action();
    if (traces) end_span(name, begin);
    end_range();
  }
  // Work on a file, or on a client's data. It returns its bytes.
  void input_output(const char* name, const std::function<Int()>& action);

  Effort take_effort();
  // The sum of all that has been taken.
  const Effort& past() const { return past_; }

 private:
  void end_span(const char* name, Int begin);
  void exchanging(const auto& action);

  Device& device_;
  Transport& transport_;
  int worker_, workers_;
  std::unique_ptr<Stopwatch> stopwatch_;
  bool is_in_input_output_ = false;
  Effort effort_, past_;
};

}  // namespace gridloomd

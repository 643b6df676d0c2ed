#include "server/worker/timekeeper.h"

namespace gridloomd {

void Effort::add(const Effort& other) {
  exchange += other.exchange;
  input_output += other.input_output;
  bytes_exchanged += other.bytes_exchanged;
  bytes_in_and_out += other.bytes_in_and_out;
}

Timekeeper::Timekeeper(Device& device, Transport& transport, int worker, int workers)
    : device_(device),
      transport_(transport),
      worker_(worker),
      workers_(workers),
      stopwatch_(device.make_stopwatch()) {}

void Timekeeper::exchanging(const auto& action) {
  if (is_in_input_output_ || workers_ == 1) return action();
  span("exchange", [&] {
    stopwatch_->start();
    action();
    stopwatch_->stop();
  });
}

Transport::Finish Timekeeper::start(std::span<const Message> sends,
                                    std::span<const Message> receives, bool at_once) {
  for (const Message& message : sends) effort_.bytes_exchanged += message.bytes;
  Finish finish;
  exchanging([&] {
    finish = transport_.start(sends, receives, at_once);
    if (at_once) finish();
  });
  if (at_once) return [] {};
  return [this, finish = std::move(finish)] { exchanging(finish); };
}

void Timekeeper::all_gather(char* slots, Int bytes) {
  effort_.bytes_exchanged += bytes * (workers_ - 1);
  exchanging([&] { transport_.all_gather(slots, bytes); });
}

void Timekeeper::input_output(const char* name, const std::function<Int()>& action) {
  device_.synchronize();
  const Int begin = Span::now();
  is_in_input_output_ = true;
  span(name, [&] { effort_.bytes_in_and_out += action(); });
  is_in_input_output_ = false;
  effort_.input_output += 1e-9 * double(Span::now() - begin);
}

void Timekeeper::end_span(const char* name, Int begin) {
  device_.synchronize();
  effort_.spans.push_back({worker_, name, begin, Span::now()});
}

Effort Timekeeper::take_effort() {
  effort_.exchange = stopwatch_->take_seconds();
  past_.add(effort_);
  return std::exchange(effort_, {});
}

}  // namespace gridloomd

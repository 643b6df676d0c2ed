#include "server/coordinator/meter.h"

#include <fmt/ranges.h>

namespace gridloomd {
namespace {

constexpr std::size_t most_spans = 1'000'000;
constexpr int coordinator = -1;

}  // namespace

void Meter::keep(Span span) {
  if (is_tracing_ && spans_.size() < most_spans) spans_.push_back(std::move(span));
  if (spans_.size() == most_spans) is_tracing_ = false;
}

void Meter::note_compile(Int begin) {
  const Int end = Span::now();
  costs_.compiling += 1e-9 * double(end - begin);
  keep({coordinator, "compile", begin, end});
}

void Meter::note_slice(Report& report) {
  const Effort& effort = report.effort;
  const auto workers = double(directory_.workers.size());
  costs_.exchange += effort.exchange / workers;
  costs_.input_output += effort.input_output / workers;
  costs_.kernels += std::max(
      1e-9 * double(report.nanoseconds) - (effort.exchange + effort.input_output) / workers, 0.0);
  costs_.bytes_exchanged += effort.bytes_exchanged;
  costs_.bytes_in_and_out += effort.bytes_in_and_out;
  for (Span& span : report.effort.spans) keep(std::move(span));
}

// A span's name has only letters, digits and underscores.
std::string Meter::restart_trace(bool goes_on) {
  std::vector<std::string> events;
  const auto place = [&](int worker) {
    return fmt::format(R"("pid": {}, "tid": {})",
                       worker == coordinator ? 1 : directory_.workers[worker].rank + 1, worker + 2);
  };
  const auto name = [&](int worker, std::string_view what, const std::string& text) {
    events.push_back(
        fmt::format(R"({{"ph": "M", {}, "name": "{}_name", "args": {{"name": "{}"}}}})",
                    place(worker), what, text));
  };
  name(coordinator, "thread", "coordinator");
  for (int worker = 0; worker < std::ssize(directory_.workers); ++worker) {
    name(worker, "process", fmt::format("rank {}", directory_.workers[worker].rank));
    name(worker, "thread", fmt::format("worker {}", worker));
  }
  Int start = INT64_MAX;
  for (const Span& span : spans_) start = std::min(start, span.begin);
  for (const Span& span : std::exchange(spans_, {})) {
    events.push_back(fmt::format(R"({{"ph": "X", {}, "name": "{}", "ts": {:.3f}, "dur": {:.3f}}})",
                                 place(span.worker), span.name, 1e-3 * double(span.begin - start),
                                 1e-3 * double(span.end - span.begin)));
  }
  is_tracing_ = goes_on;
  return fmt::format("{{\"traceEvents\": [\n{}\n]}}\n", fmt::join(events, ",\n"));
}

}  // namespace gridloomd

#include "doctor.h"

#include <fmt/format.h>
#include <google/protobuf/text_format.h>
#include <gridloom/errors.h>

#include <cstring>
#include <random>

#include "link.h"

namespace gridloom::cli {
namespace {

constexpr std::int64_t points = 1 << 17;

// A halo and a sum. The factor is new each time, so that no cache has the kernel.
constexpr std::string_view trial_steps = R"(
  steps {{ kernel {{ name: "trial" source:
    "void trial(Near<int64_t, 1> x, Sum<int64_t> s) {{ s.add({} * (x(-1) + x(1))); }}" }} }}
  steps {{ call {{ array: "x" function: "iota" shape: {} dtype: "int64" placement {{ split: 0 }}
                  args {{ number {{ integer: 0 }} }} args {{ number {{ integer: 1 }} }} }} }}
  steps {{ zeros {{ array: "sum" dtype: "int64" }} }}
  steps {{ launch {{ kernel: "trial" args {{ array: "x" }} args {{ array: "sum" }} }} }}
  steps {{ read: "sum" }})";

void add(v1::Diagnosis& diagnosis, const char* name, const std::string& found,
         const std::string& remedy = {}) {
  v1::Diagnosis::Check& check = *diagnosis.add_checks();
  check.set_name(name);
  check.set_verdict(remedy.empty() ? "ok" : "failed");
  check.set_found(found);
  check.set_remedy(remedy);
}

void try_a_kernel(const detail::Service& service, v1::Diagnosis& diagnosis) try {
  const std::int64_t factor = 1 + std::random_device()() % (1 << 28);
  v1::Job job;
  if (!google::protobuf::TextFormat::ParseFromString(fmt::format(trial_steps, factor, points),
                                                     &job))
    throw std::logic_error("the trial job is malformed");
  const std::string bytes = converse(service, {job.steps().begin(), job.steps().end()}).data();
  std::int64_t sum = 0;
  std::memcpy(&sum, bytes.data(), std::min(bytes.size(), sizeof sum));
  const std::int64_t expected = factor * (points - 1) * (points - 1);
  if (sum == expected)
    return add(diagnosis, "trial", "a new kernel gives the right sum on all workers");
  add(diagnosis, "trial", fmt::format("a kernel's sum is {}, and not {}", sum, expected),
      "Trust no result until the devices, the compiler and the network have been tested");
} catch (const CompileError& error) {
  add(diagnosis, "trial", error.what(),
      "Install g++ 16 on every host, or name one with --compiler");
} catch (const FileError& error) {
  add(diagnosis, "trial", error.what(), "Let every rank write to its --cache-dir and to $TMPDIR");
} catch (const OutOfMemory& error) {
  add(diagnosis, "trial", error.what(), "Try again when the service has room");
}

}  // namespace

v1::Diagnosis diagnose(const std::function<const detail::Service&()>& find_service,
                       const std::stop_token& interrupt) {
  v1::Diagnosis diagnosis;
  try {
    const detail::Service& service = find_service();
    diagnosis = service.diagnose(interrupt);
    try_a_kernel(service, diagnosis);
  } catch (const ServiceLost& error) {
    add(diagnosis, "service", error.what(),
        "Mend that first, because the other checks need a service");
  }
  return diagnosis;
}

}  // namespace gridloom::cli

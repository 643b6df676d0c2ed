#include "tables.h"

#include <fmt/chrono.h>
#include <fmt/ranges.h>

#include <array>
#include <ctime>

namespace gridloom::cli {
namespace {

using Row = std::vector<std::string>;

std::string size_text(std::int64_t bytes) {
  constexpr std::array units = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  auto value = static_cast<double>(bytes);
  std::size_t unit = 0;
  while (value >= 1024) value /= 1024, ++unit;
  return fmt::format("{:.{}f} {}", value, unit == 0 ? 0 : 1, units[unit]);
}

std::string duration_text(double seconds) {
  if (seconds >= 0.9995)
    return fmt::format(fmt::runtime(seconds < 999.5 || seconds > 1e9 ? "{:.3g} s" : "{:.0f} s"),
                       seconds);
  return seconds >= 0.9995e-3 ? fmt::format("{:.3g} ms", 1e3 * seconds)
                              : fmt::format("{:.3g} us", 1e6 * seconds);
}

std::string table(const std::vector<Row>& rows) {
  std::vector<std::size_t> widths(rows[0].size());
  for (const Row& row : rows) {
    for (std::size_t i = 0; i + 1 < row.size(); ++i) {
      widths[i] = std::max(widths[i], row[i].size() + 2);
    }
  }
  std::string text;
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) text += fmt::format("{:<{}}", row[i], widths[i]);
    text += '\n';
  }
  return text;
}

}  // namespace

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string status_text(const v1::ServiceStatus& status, const std::string& address) {
  std::vector<Row> rows = {
      {"RANK", "HOST", "PID", "WORKER", "USED", "BUDGET", "SPILLED", "SENT", "DEVICE"}};
  for (const auto& rank : status.ranks()) {
    for (const auto& device : rank.devices()) {
      rows.push_back({fmt::to_string(rank.rank()), rank.host(), fmt::to_string(rank.pid()),
                      fmt::to_string(device.worker()), size_text(device.memory_used()),
                      size_text(device.memory_budget()), size_text(device.memory_spilled()),
                      size_text(device.bytes_sent()),
                      fmt::format("{}: {}", device.kind(), device.name())});
    }
  }
  return fmt::format("Gridloom {} at {}: {} over {}, {}\n{}", status.version(), address,
                     counted(status.ranks_size(), "rank"), status.transport(),
                     counted(status.sessions(), "session"), table(rows));
}

std::string explanation_text(const v1::Explanation& explanation) {
  std::vector<Row> rows = {{"MESSAGES", "SENT", "BUSIEST WORKER", "PREDICTED", "STEP"}};
  for (const auto& entry : explanation.entries()) {
    Row& row = rows.emplace_back(3);
    if (entry.messages() > 0) {
      row = {fmt::to_string(entry.messages()), size_text(entry.bytes()),
             fmt::format("{}, {}", entry.worker_messages(), size_text(entry.worker_bytes()))};
    }
    row.push_back(entry.seconds() > 0 ? duration_text(entry.seconds()) : "");
    row.push_back(fmt::format("{:{}}{}", "", 2 * entry.depth(), entry.text()));
  }
  const v1::Explanation::Prediction& prediction = explanation.prediction();
  return fmt::format(
      "Plan for {}, with at most {} on each\n{}"
      "Predicted: {} ({} of kernels, {} of exchange), at {:.0f}% efficiency\n"
      "Assumed: {} a message, {:.3g} GB/s a worker, worker speed {:.3g}, and no loop ends early\n",
      counted(explanation.workers(), "worker"), size_text(explanation.peak_bytes()), table(rows),
      duration_text(prediction.kernels() + prediction.exchange()),
      duration_text(prediction.kernels()), duration_text(prediction.exchange()),
      100 * prediction.efficiency(), duration_text(prediction.speeds().latency()),
      prediction.speeds().bandwidth() / 1e9, prediction.speeds().worker());
}

std::string diagnosis_text(const v1::Diagnosis& diagnosis) {
  std::vector<Row> rows = {{"CHECK", "VERDICT", "FOUND"}};
  for (const auto& check : diagnosis.checks()) {
    rows.push_back({check.name(), check.verdict(), check.found()});
    if (!check.remedy().empty()) rows.push_back({"", "", check.remedy() + "."});
  }
  return table(rows);
}

std::string catalogue_text(const v1::Catalogue& catalogue) {
  std::vector<Row> rows = {{"SIZE", "TYPE", "SHAPE", "NAME"}};
  for (const auto& entry : catalogue.arrays()) {
    rows.push_back({size_text(entry.bytes()), entry.dtype(),
                    fmt::format("({})", fmt::join(entry.shape(), ", ")), entry.name()});
  }
  return table(rows);
}

std::string costs_text(const v1::Costs& costs) {
  return fmt::format(
      "queued {:.3f} s, compiling {:.3f} s, kernels {:.3f} s, exchange {:.3f} s ({}), input and "
      "output {:.3f} s ({})\n",
      costs.queued(), costs.compiling(), costs.kernels(), costs.exchange(),
      size_text(costs.bytes_exchanged()), costs.input_output(),
      size_text(costs.bytes_in_and_out()));
}

std::string jobs_text(const v1::JobList& list) {
  const auto time_text = [](double seconds) {
    const auto time = std::time_t(seconds);
    std::tm local{};
    return seconds > 0 && localtime_r(&time, &local) ? fmt::format("{:%F %T}", local) : "";
  };
  std::vector<Row> rows = {{"ID", "STATE", "STEP", "SUBMITTED", "CHECKPOINT", "NAME"}};
  for (const v1::JobInfo& job : list.jobs()) {
    const v1::Progress& progress = job.progress();
    rows.push_back(
        {job.id(), job.state(),
         job.has_progress() ? fmt::format("{}/{}", progress.step(), progress.count()) : "",
         time_text(job.submitted()), time_text(job.ended() > 0 ? 0 : job.checkpointed()),
         job.name() + (job.has_error() ? ": " + job.error().message() : "")});
  }
  return table(rows);
}

std::string location_text(const v1::Reply& reply) {
  std::vector<Row> rows = {{"WORKER", "SIZE", "BOX"}};
  for (const v1::Shard& shard : reply.shards()) {
    std::vector<std::string> slices(shard.low_size());
    for (int axis = 0; axis < shard.low_size(); ++axis) {
      slices[axis] = fmt::format("{}:{}", shard.low(axis), shard.high(axis));
    }
    rows.push_back({fmt::to_string(shard.worker()), size_text(shard.bytes()),
                    fmt::format("[{}]", fmt::join(slices, ", "))});
  }
  const v1::ArrayInfo& array = reply.array();
  return fmt::format("{}: {} of shape ({})\n{}", array.array(), array.dtype(),
                     fmt::join(array.shape(), ", "), table(rows));
}

}  // namespace gridloom::cli

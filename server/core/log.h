// The form of the log, which spdlog writes to standard error. Its lines name their rank and job.
#pragma once

#include <optional>
#include <string>

namespace gridloomd {

enum class LogFormat { text, json };

// A process that is no rank, or does not know yet which, gives none.
void format_log(LogFormat format, std::optional<int> rank = {});

// While it lasts, what this thread logs is about the job with this id, or about none if it is
// empty.
class LoggedJob {
 public:
  explicit LoggedJob(std::string id);
  LoggedJob(const LoggedJob&) = delete;
  ~LoggedJob();

  static const std::string& current();

 private:
  std::string outer_;
};

}  // namespace gridloomd

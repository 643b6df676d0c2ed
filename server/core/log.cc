#include "server/core/log.h"

#include <spdlog/pattern_formatter.h>
#include <spdlog/spdlog.h>

#include <nlohmann/json.hpp>

namespace gridloomd {
namespace {

thread_local std::string current_job;

// Only its first line starts at the margin, so no text that it quotes can pass for another entry.
std::string as_text(std::optional<int> rank, std::string_view message) {
  std::string text = rank ? fmt::format("rank {}: ", *rank) : "";
  if (!current_job.empty()) text += fmt::format("job {}: ", current_job);
  for (const char c : message.substr(0, message.find_last_not_of('\n') + 1)) {
    const bool is_control = std::iscntrl(static_cast<unsigned char>(c)) != 0 && c != '\t';
    text += c == '\n' ? "\n    " : std::string(1, is_control ? '?' : c);
  }
  return text;
}

// The members of an object, without its braces.
std::string as_json(std::optional<int> rank, std::string_view message) {
  nlohmann::ordered_json members;
  if (rank) members["rank"] = *rank;
  if (!current_job.empty()) members["job"] = current_job;
  members["message"] = message;
  const std::string text = members.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  return text.substr(1, text.size() - 2);
}

// All of an entry that follows its time and level.
class Body final : public spdlog::custom_flag_formatter {
 public:
  Body(LogFormat format, std::optional<int> rank) : format_(format), rank_(rank) {}

  void format(const spdlog::details::log_msg& entry, const std::tm&,
              spdlog::memory_buf_t& line) override {
    const std::string body = (format_ == LogFormat::json ? as_json : as_text)(
        rank_, {entry.payload.data(), entry.payload.size()});
    line.append(body.data(), body.data() + body.size());
  }
  std::unique_ptr<custom_flag_formatter> clone() const override {
    return std::make_unique<Body>(format_, rank_);
  }

 private:
  LogFormat format_;
  std::optional<int> rank_;
};

}  // namespace

void format_log(LogFormat format, std::optional<int> rank) {
  auto formatter = std::make_unique<spdlog::pattern_formatter>();
  formatter->add_flag<Body>('*', format, rank);
  formatter->set_pattern(format == LogFormat::json
                             ? R"({"time":"%Y-%m-%dT%H:%M:%S.%e%z","level":"%l",%*})"
                             : "%Y-%m-%d %H:%M:%S.%e %l %*");
  spdlog::set_formatter(std::move(formatter));
}

LoggedJob::LoggedJob(std::string id) : outer_(std::exchange(current_job, std::move(id))) {}
LoggedJob::~LoggedJob() { current_job = std::move(outer_); }
const std::string& LoggedJob::current() { return current_job; }

}  // namespace gridloomd

#include "job_report.h"

#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "json.h"
#include "output.h"
#include "tables.h"

namespace gridloom::cli {
namespace {

// An object with the array's name, type and shape, and one more member.
std::string json_about(const v1::ArrayInfo& array, std::string_view key, std::string_view value) {
  return fmt::format(R"({{"array": {}, "dtype": {}, "shape": [{}], "{}": {}}})",
                     json_string(array.array()), json_string(array.dtype()),
                     fmt::join(array.shape(), ", "), key, value);
}

}  // namespace

using namespace std::chrono_literals;

void JobReport::add(const v1::Reply& reply) {
  if (reply.has_progress()) return show_progress(reply.progress());
  if (reply.has_costs()) return show_costs(reply.costs());
  if (reply.shards_size() > 0) return show_location(reply);
  if (reply.has_catalogue()) return show_list(reply.catalogue());
  if (reply.has_array()) {
    array_ = reply.array();
    values_.emplace(array_, json_);
  }
  if (!values_) return;
  values_->add(reply.data());
  if (reply.more()) return;
  show_array();
  values_.reset();
}

void JobReport::finish() {
  clear_progress();
  if (!json_) return;
  const auto if_any = [](std::string_view key, const std::vector<std::string>& items) {
    return items.empty() ? "" : fmt::format(R"(, "{}": [{}])", key, fmt::join(items, ", "));
  };
  const std::string id = id_.empty() ? "" : fmt::format(R"("id": {}, )", json_string(id_));
  output("{{{}\"reads\": [{}]{}{}, \"costs\": {}}}\n", id, fmt::join(reads_, ", "),
         if_any("locations", locations_), if_any("lists", lists_), costs_);
}

void JobReport::show_costs(const v1::Costs& costs) {
  costs_ = json_object(costs);
  clear_progress();
  if (!json_) fmt::print(stderr, "{}", costs_text(costs));
}

void JobReport::show_location(const v1::Reply& reply) {
  if (json_) {
    const auto& shards = *v1::Reply::descriptor()->FindFieldByName("shards");
    return locations_.push_back(json_about(reply.array(), "shards", json_field(reply, shards)));
  }
  clear_progress();
  output("{}", location_text(reply));
}

void JobReport::show_list(const v1::Catalogue& catalogue) {
  if (json_) return lists_.push_back(json_object(catalogue));
  clear_progress();
  output("{}", catalogue_text(catalogue));
}

void JobReport::show_array() {
  if (json_) return reads_.push_back(json_about(array_, "value", values_->text()));
  clear_progress();
  output("{} ={}{}\n", array_.array(), array_.shape_size() > 1 ? '\n' : ' ', values_->text());
}

// A terminal gets a bar that is redrawn; a log gets a line now and then.
void JobReport::show_progress(const v1::Progress& progress) {
  const bool terminal = isatty(STDERR_FILENO);
  const auto now = std::chrono::steady_clock::now();
  if (now < next_progress_ || progress.count() <= 0) return;
  next_progress_ = now + (terminal ? 100ms : 2000ms);

  const double done = std::clamp(static_cast<double>(progress.step()) / progress.count(), 0.0, 1.0);
  const std::string text =
      fmt::format("step {} of {} ({}%){}", progress.step(), progress.count(),
                  static_cast<int>(100 * done), id_.empty() ? "" : " of job " + id_);
  if (!terminal) return fmt::print(stderr, "{}\n", text);
  constexpr int width = 30;
  fmt::print(stderr, "\r[{:<{}}] {}\033[K", std::string(done * width, '#'), width, text);
  bar_shown_ = true;
}

void JobReport::clear_progress() {
  if (std::exchange(bar_shown_, false)) std::fputs("\r\033[K", stderr);
}

}  // namespace gridloom::cli

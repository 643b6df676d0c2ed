#pragma once

#include <gridloom/v1/gridloom.pb.h>

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "array_text.h"

namespace gridloom::cli {

// Shows a running job: progress on standard error, and what it reads, locates and lists on standard
// output. With `json` that is held back until finish(), so that a failure is the only output.
class JobReport {
 public:
  JobReport(bool json, std::string id) : json_(json), id_(std::move(id)) {}
  JobReport(const JobReport&) = delete;
  ~JobReport() { clear_progress(); }

  void add(const v1::Reply& reply);
  void finish();

 private:
  void show_progress(const v1::Progress& progress);
  void clear_progress();
  void show_array();
  void show_costs(const v1::Costs& costs);
  void show_location(const v1::Reply& reply);
  void show_list(const v1::Catalogue& catalogue);

  bool json_;
  std::string id_;  // empty on a private service
  std::string costs_;
  std::vector<std::string> reads_, locations_, lists_;
  v1::ArrayInfo array_;
  std::optional<ArrayText> values_;  // while an array arrives
  std::chrono::steady_clock::time_point next_progress_;
  bool bar_shown_ = false;
};

}  // namespace gridloom::cli

// A submitted job that has not ended.
#pragma once

#include <thread>

#include "server/jobs/job_table.h"

namespace gridloomd {

// Seconds since 1970.
double time_of_day();

// For a cause that may pass. The job keeps its checkpoint.
void hold(v1::JobInfo& info, const Failure& cause);

// The mutex of its JobQueue guards what may change.
struct LiveJob {
  const JobNumber number;
  const std::string id;
  v1::JobInfo info;
  std::optional<Int> bytes;  // that it takes of an empty worker; unknown if it is resumed
  const bool is_transient;

  std::stop_source stop;
  std::string reason;  // for that, unless the service is stopping
  bool is_asked_for_checkpoint = false, is_saving = false;
  bool is_waiting = false, is_suspect = false;
  Int tried_at = -1;  // the count of endings when it last found no room
  Int needed = 0;     // bytes, then
  Int news = 0;       // counts its outputs, and its end
  std::jthread thread;

  void halt(std::string why);
  void mind_the_deadline();
};

}  // namespace gridloomd

// One job's checkpoints on disk, and when the next is due.
#pragma once

#include "server/jobs/job_run.h"

namespace gridloomd {

class Checkpoints {
 public:
  // The job has just started. All in `folder` is its own.
  Checkpoints(std::filesystem::path folder, std::chrono::duration<double> least_interval,
              const v1::Checkpoint& start);

  // Whether the job has worked for so long that one costs under 4% of that. `bytes` is its size.
  bool is_due(Int bytes) const;

  // Writes the arrays, and adds them to `checkpoint`, unless the job has got no further. The
  // earlier one goes when `commit` returns.
  void make(Session& session, v1::Checkpoint& checkpoint,
            const std::function<void(const v1::Checkpoint&)>& commit);

 private:
  void keep_only(Int serial) const;

  std::filesystem::path folder_;
  std::chrono::duration<double> least_interval_;
  std::pair<Int, Int> place_;
  Clock::time_point last_ = Clock::now();
  std::optional<std::chrono::duration<double>> last_cost_;
};

}  // namespace gridloomd

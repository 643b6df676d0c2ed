#include "server/jobs/live_job.h"

namespace gridloomd {

double time_of_day() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

void hold(v1::JobInfo& info, const Failure& cause) {
  info.set_state("held");
  info.clear_ended();
  to_wire({cause.kind, cause.message + ". The job is held until the service starts again, or it is "
                                       "submitted again with its --id"},
          *info.mutable_error());
}

void LiveJob::halt(std::string why) {
  if (reason.empty()) reason = std::move(why);
  stop.request_stop();
}

void LiveJob::mind_the_deadline() {
  if (info.deadline() > 0 && time_of_day() > info.deadline()) halt("its deadline has passed");
}

}  // namespace gridloomd

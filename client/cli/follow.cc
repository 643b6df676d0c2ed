#include "follow.h"

#include <fmt/format.h>
#include <gridloom/errors.h>

#include "job_report.h"

namespace gridloom::cli {

void follow(Link& link, const std::string& id, bool json, const Interrupts& interrupts,
            OnInterrupt on_interrupt) {
  const bool is_private = on_interrupt == OnInterrupt::cancel;
  JobReport report(json, is_private ? "" : id);
  v1::WatchRequest request;
  request.set_job(id);
  std::stop_source leaving;
  const std::stop_callback on_second(interrupts.second(), [&] { leaving.request_stop(); });
  const auto watch = [&](const detail::Service& service) {
    const std::stop_callback on_first(interrupts.first(), [&] {
      try {
        if (is_private || (on_interrupt != OnInterrupt::leave && interrupts.was_ctrl_c()))
          return service.cancel(id);
      } catch (const Error&) {
        // The watch reports the loss of the service.
        return;
      }
      leaving.request_stop();
    });
    const auto add = [&](const v1::Reply& reply) {
      report.add(reply);
      if (!reply.has_progress()) request.set_skip(request.skip() + 1);
    };
    service.watch(request, add, leaving.get_token());
  };

  const std::string advice = fmt::format(". To follow the job again: gridloom wait {}", id);
  try {
    link.use(watch);
  } catch (const ServiceLost& error) {
    throw ServiceLost(error.what() + (is_private ? "" : advice));
  } catch (const Cancelled& error) {
    if (is_private || !leaving.stop_requested()) throw;
    throw Cancelled(error.what() + advice);
  }
  report.finish();
}

}  // namespace gridloom::cli

#include "link.h"

#include <fmt/format.h>
#include <gridloom/errors.h>

#include <thread>

#include "daemon.h"

namespace gridloom::cli {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

fs::path named_connection(const Options& options) {
  if (!options.connection.empty()) return options.connection;
  if (!options.state_dir.empty()) return detail::connection_file_in(options.state_dir);
  return detail::connection_from_environment();
}

fs::path connection_file(const Options& options) {
  const fs::path named = named_connection(options);
  return named.empty() ? detail::default_connection_file() : named;
}

v1::Reply converse(const detail::Service& service, const std::vector<v1::Step>& steps) {
  const std::unique_ptr<detail::Stream> stream = service.open_session();
  v1::Reply reply;
  stream->read(reply);
  for (const v1::Step& step : steps) {
    v1::Request request;
    *request.add_steps() = step;
    request.set_ticket(1);
    stream->write(request);
    stream->read(reply);
    if (reply.has_error()) detail::throw_error(reply.error());
  }
  return reply;
}

void Link::use(const std::function<void(const detail::Service&)>& action) {
  while (true) {
    try {
      if (!service_) service_ = std::make_shared<detail::Service>(file_);
      return action(*service_);
    } catch (const ServiceLost& error) {
      // A copy of the connection file will not be written again.
      if (file_ != detail::connection_file_in(file_.parent_path()) ||
          !detail::is_supervised(file_.parent_path()))
        throw;
      fmt::print(stderr, "gridloom: waiting for a restart, because {}\n", error.what());
      if (!await_restart()) throw;
    }
  }
}

bool Link::await_restart() {
  const auto give_up = std::chrono::steady_clock::now() + 120s;
  while (detail::is_supervised(file_.parent_path()) && !interrupt_.stop_requested() &&
         std::chrono::steady_clock::now() < give_up) {
    std::this_thread::sleep_for(100ms);
    try {
      (service_ = std::make_shared<detail::Service>(file_))->status();
      return true;
    } catch (const ServiceLost&) {
      continue;
    }
  }
  return false;
}

}  // namespace gridloom::cli

#include "commands.h"

#include <fmt/format.h>
#include <gridloom/errors.h>
#include <unistd.h>

#include "daemon.h"
#include "interrupts.h"
#include "job_file.h"
#include "job_report.h"
#include "json.h"
#include "output.h"
#include "tables.h"
#include "text.h"
#include "user_dirs.h"

namespace gridloom::cli {
namespace {

namespace fs = std::filesystem;
using detail::PrivateService;
using detail::Service;

// Empty if the user has named no service.
fs::path named_connection(const Options& options) {
  if (!options.connection.empty()) return options.connection;
  if (!options.state_dir.empty()) return detail::connection_file_in(options.state_dir);
  return detail::connection_from_environment();
}

fs::path connection_file(const Options& options) {
  const fs::path named = named_connection(options);
  return named.empty() ? detail::default_connection_file() : named;
}

detail::DaemonOptions daemon_options(const Options& options) {
  detail::DaemonOptions daemon{.ranks = options.ranks,
                               .device = options.device,
                               .listen = options.listen,
                               .state_dir = options.state_dir};
  // The daemon beside this program is of the same build.
  const fs::path beside = fs::read_symlink("/proc/self/exe").replace_filename(daemon.program);
  if (fs::exists(beside)) daemon.program = beside;
  return daemon;
}

PrivateService private_service(const Options& options, const Interrupts& interrupts) {
  return {daemon_options(options), options.json ? STDERR_FILENO : STDOUT_FILENO,
          interrupts.first()};
}

// The first interrupt asks the service to cancel the job, and the second stops waiting for that.
void run_job(const v1::Job& job, const Service& service, const Options& options,
             const Interrupts& interrupts) {
  JobReport report(options.json);
  std::optional<std::stop_callback<std::function<void()>>> on_interrupt;
  const auto cancel = [&](std::uint64_t session) {
    try {
      service.cancel(session, 0);
    } catch (const Error&) {
      // The job's own call reports the loss of the service.
    }
  };
  const auto on_reply = [&](const v1::Reply& reply) {
    if (!on_interrupt) on_interrupt.emplace(interrupts.first(), std::bind(cancel, reply.session()));
    report.add(reply);
  };
  service.submit(job, on_reply, interrupts.second());
  report.finish();
}

void submit_job(const v1::Job& job, const Options& options) {
  const Interrupts interrupts;
  run_job(job, Service(connection_file(options)), options, interrupts);
}

const std::string& checked_name(const Options& options) {
  detail::require_utf8(options.name, "the name");
  return options.name;
}

void name_both(const Options& options, v1::File& file, v1::Published& published) {
  const std::string path = fs::current_path() / options.file;
  detail::require_utf8(path, "the file's path");
  file.set_path(path);
  published.set_name(checked_name(options));
  file.set_array("x");
  published.set_array("x");
}

bool default_service_runs() {
  try {
    Service(detail::default_connection_file()).status();
    return true;
  } catch (const ServiceLost&) {
    return false;
  }
}

}  // namespace

void run(const Options& options) {
  const v1::Job job = read_job_file(options.job);
  const Interrupts interrupts;
  run_job(job, *private_service(options, interrupts).service(), options, interrupts);
}

void submit(const Options& options) { submit_job(read_job_file(options.job), options); }

void put(const Options& options) {
  v1::Job job;
  v1::File& file = *job.add_steps()->mutable_load();
  name_both(options, file, *job.add_steps()->mutable_publish());
  submit_job(job, options);
}

void get(const Options& options) {
  v1::Job job;
  v1::Published& published = *job.add_steps()->mutable_attach();
  name_both(options, *job.add_steps()->mutable_save(), published);
  submit_job(job, options);
}

void rm(const Options& options) {
  v1::Job job;
  job.add_steps()->set_unpublish(checked_name(options));
  submit_job(job, options);
}

void ls(const Options& options) {
  v1::Job job;
  job.add_steps()->mutable_list();
  const auto print = [&](const v1::Reply& reply) {
    if (!reply.has_catalogue()) return;
    output("{}", options.json ? json_object(reply.catalogue()) + '\n'
                              : catalogue_text(reply.catalogue()));
  };
  Service(connection_file(options)).submit(job, print, {});
}

void explain(const Options& options) {
  v1::ExplainRequest request;
  *request.mutable_job() = read_job_file(options.job);
  request.set_workers(options.workers);
  const Interrupts interrupts;
  const v1::Explanation plan =
      !named_connection(options).empty() || default_service_runs()
          ? Service(connection_file(options)).explain(request, interrupts.first())
          : private_service(options, interrupts).service()->explain(request, interrupts.first());
  output("{}", options.json ? json_object(plan) + '\n' : explanation_text(plan));
}

void up(const Options& options) {
  const Interrupts interrupts;
  detail::DaemonOptions daemon = daemon_options(options);
  daemon.state_dir =
      fs::absolute(options.state_dir.empty() ? default_state_dir() : daemon.state_dir);
  detail::start_background_service(daemon, interrupts.first());

  const std::string file = detail::connection_file_in(daemon.state_dir);
  const std::string log = detail::log_file_in(daemon.state_dir);
  const std::string address = Service(file).address();
  if (options.json) {
    output(R"({{"address": {}, "connection": {}, "log": {}}})"
           "\n",
           json_string(address), json_string(file), json_string(log));
  } else {
    output("Gridloom is up at {} with {}\nconnection: {}\nlog: {}\n", address,
           counted(options.ranks, "rank"), file, log);
  }
}

void down(const Options& options) {
  const Service service(connection_file(options));
  detail::stop_service(service);
  output("Gridloom at {} is down\n", service.address());
}

void status(const Options& options) {
  const Service service(connection_file(options));
  const v1::ServiceStatus status = service.status();
  output("{}", options.json ? json_object(status) + '\n' : status_text(status, service.address()));
}

}  // namespace gridloom::cli

#include "commands.h"

#include <fmt/format.h>
#include <gridloom/errors.h>
#include <unistd.h>

#include <algorithm>
#include <random>

#include "daemon.h"
#include "doctor.h"
#include "failure.h"
#include "follow.h"
#include "interrupts.h"
#include "job_file.h"
#include "json.h"
#include "output.h"
#include "proto/user_dirs.h"
#include "tables.h"
#include "text.h"

namespace gridloom::cli {
namespace {

namespace fs = std::filesystem;
using detail::PrivateService;
using detail::Service;

detail::DaemonOptions daemon_options(const Options& options) {
  detail::DaemonOptions daemon{.ranks = options.ranks,
                               .launcher = options.launcher,
                               .device = options.device,
                               .listen = options.listen,
                               .state_dir = options.state_dir};
  // The daemon beside this program is of the same build.
  const fs::path beside = fs::read_symlink("/proc/self/exe").replace_filename(daemon.program);
  if (fs::exists(beside)) daemon.program = beside;
  return daemon;
}

const std::string& checked_id(const Options& options) {
  detail::require_utf8(options.id, "the job's id");
  if (options.id.empty()) throw InvalidRequest("the job's id is empty");
  return options.id;
}

v1::Submission submission_of(const Options& options) {
  v1::Submission submission;
  *submission.mutable_job() = read_job_file(options.job, options.parameters);
  std::random_device random;
  submission.set_id(options.id.empty() ? fmt::format("{:08x}{:04x}", random(), random() & 0xffff)
                                       : checked_id(options));
  std::string name = fs::path(options.job).filename();
  std::replace_if(name.begin(), name.end(), [](unsigned char c) { return std::iscntrl(c); }, '?');
  submission.set_name(name);
  submission.set_deadline(options.deadline);
  return submission;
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

// The service that is named or runs by default, or else a private one.
class AnyService {
 public:
  AnyService(const Options& options, const Interrupts& interrupts) {
    if (!options.wants_private_service &&
        (!named_connection(options).empty() || default_service_runs()))
      found_.emplace(connection_file(options));
    else
      own_.emplace(daemon_options(options), STDERR_FILENO, interrupts.first());
  }

  const Service& get() const { return found_ ? *found_ : *own_.value().service(); }

 private:
  std::optional<Service> found_;
  std::optional<PrivateService> own_;
};

void run_privately(const Options& options, v1::Submission submission) {
  submission.set_transient(true);
  const Interrupts interrupts;
  const PrivateService own(daemon_options(options), options.json ? STDERR_FILENO : STDOUT_FILENO,
                           interrupts.first());
  Link link(own.service());
  own.service()->submit(submission, interrupts.first());
  follow(link, submission.id(), options.json, interrupts, OnInterrupt::cancel);
}

void run_on_service(const Options& options, const v1::Submission& submission) {
  const std::string& id = submission.id();
  const Interrupts interrupts;
  Link link(options, interrupts.first());
  link.use([&](const Service& service) { service.submit(submission, interrupts.second()); });
  if (options.detaches && !interrupts.first().stop_requested())
    return output("{}\n", options.json ? fmt::format(R"({{"id": {}}})", json_string(id)) : id);
  follow(link, id, options.json, interrupts, OnInterrupt::cancel_on_ctrl_c);
}

}  // namespace

void run(const Options& options) { run_privately(options, submission_of(options)); }
void submit(const Options& options) { run_on_service(options, submission_of(options)); }

void trace(const Options& options) {
  v1::Submission submission = submission_of(options);
  auto& steps = *submission.mutable_job()->mutable_steps();
  steps.Add()->set_trace("");
  steps.Add()->set_trace(fs::current_path() / options.timeline);
  std::rotate(steps.pointer_begin(), steps.pointer_end() - 1, steps.pointer_end());
  detail::require_utf8(steps[0].trace(), "the timeline's path");
  options.connection.empty() ? run_privately(options, submission)
                             : run_on_service(options, submission);
}

void wait(const Options& options) {
  const Interrupts interrupts;
  Link link(options, interrupts.first());
  follow(link, checked_id(options), options.json, interrupts, OnInterrupt::leave);
}

void cancel(const Options& options) {
  Link(options).use([&](const Service& service) { service.cancel(checked_id(options)); });
}

void jobs(const Options& options) {
  Link(options).use([&](const Service& service) {
    const v1::JobList jobs = service.jobs();
    output("{}", options.json ? json_object(jobs) + '\n' : jobs_text(jobs));
  });
}

void put(const Options& options) {
  std::vector<v1::Step> steps(2);
  name_both(options, *steps[0].mutable_load(), *steps[1].mutable_publish());
  converse(Service(connection_file(options)), steps);
}

void get(const Options& options) {
  std::vector<v1::Step> steps(2);
  name_both(options, *steps[1].mutable_save(), *steps[0].mutable_attach());
  converse(Service(connection_file(options)), steps);
}

void rm(const Options& options) {
  std::vector<v1::Step> steps(1);
  steps[0].set_unpublish(checked_name(options));
  converse(Service(connection_file(options)), steps);
}

void ls(const Options& options) {
  std::vector<v1::Step> steps(1);
  steps[0].mutable_list();
  const v1::Catalogue catalogue = converse(Service(connection_file(options)), steps).catalogue();
  output("{}", options.json ? json_object(catalogue) + '\n' : catalogue_text(catalogue));
}

void explain(const Options& options) {
  v1::ExplainRequest request;
  *request.mutable_job() = read_job_file(options.job, options.parameters);
  request.set_workers(options.workers);
  request.mutable_speeds()->set_latency(options.latency);
  request.mutable_speeds()->set_bandwidth(options.bandwidth);
  request.mutable_speeds()->set_worker(options.worker_speed);
  const Interrupts interrupts;
  const v1::Explanation plan =
      AnyService(options, interrupts).get().explain(request, interrupts.first());
  output("{}", options.json ? json_object(plan) + '\n' : explanation_text(plan));
}

void doctor(const Options& options) {
  const Interrupts interrupts;
  std::optional<AnyService> service;
  const v1::Diagnosis diagnosis =
      diagnose([&]() -> const Service& { return service.emplace(options, interrupts).get(); },
               interrupts.first());
  output("{}", options.json ? json_object(diagnosis) + '\n' : diagnosis_text(diagnosis));
  const auto failed = std::ranges::count_if(
      diagnosis.checks(), [](const auto& check) { return check.verdict() == "failed"; });
  if (failed > 0) throw ReportedFailure(counted(failed, "check") + " failed");
}

void up(const Options& options) {
  const Interrupts interrupts;
  detail::DaemonOptions daemon = daemon_options(options);
  daemon.state_dir =
      fs::absolute(options.state_dir.empty() ? default_state_dir() : daemon.state_dir);
  detail::start_background_service(daemon, interrupts.first());

  const std::string file = detail::connection_file_in(daemon.state_dir);
  const std::string log = detail::log_file_in(daemon.state_dir);
  const Service service(file);
  const std::string& address = service.address();
  if (options.json) {
    output(R"({{"address": {}, "connection": {}, "log": {}}})"
           "\n",
           json_string(address), json_string(file), json_string(log));
  } else {
    output("Gridloom is up at {} with {}\nconnection: {}\nlog: {}\n", address,
           counted(service.status().ranks_size(), "rank"), file, log);
  }
}

void down(const Options& options) {
  Link(options).use([&](const Service& service) {
    detail::stop_service(service, connection_file(options).parent_path());
    output("Gridloom at {} is down\n", service.address());
  });
}

void status(const Options& options) {
  const Service service(connection_file(options));
  const v1::ServiceStatus status = service.status();
  output("{}", options.json ? json_object(status) + '\n' : status_text(status, service.address()));
}

}  // namespace gridloom::cli

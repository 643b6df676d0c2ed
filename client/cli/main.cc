// The command line of `gridloom`.
#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdio>

#include "commands.h"
#include "failure.h"

namespace gridloom::cli {
namespace {

constexpr const char* examples = R"(Examples:
  gridloom run job.yaml -n 4         run a job on a private service of four ranks
  gridloom up -n 4                   keep a service running, then:
  gridloom submit job.yaml --json
  gridloom submit job.yaml --detach  print the job's id, for `wait` and `cancel`
  gridloom run job.yaml -p steps=500 override one of the job's parameters
  gridloom trace job.yaml -n 4       run it, and write a timeline that Perfetto opens
  gridloom explain job.yaml --workers 64
  gridloom doctor                    check the set-up, and say how to mend it
  gridloom down)";

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", GRIDLOOM_VERSION);
    app_.require_subcommand(0, 1);

    add("run", "Run a job on a private service", run);
    takes_job();
    starts_service("Its state directory [a temporary one]");
    prints_data();

    add("trace", "Run a job, and write a timeline of all ranks that Perfetto opens", trace);
    takes_job();
    latest_->add_option("-o,--output", options_.timeline, "The timeline [trace.json]")
        ->type_name("FILE");
    starts_service("Its state directory [a temporary one]");
    latest_->add_option("--connection", options_.connection, "A running service to use instead")
        ->type_name("FILE")
        ->excludes("--ranks", "--device", "--state-dir");
    prints_data();

    add("up", "Start a service in the background, and return when it is ready", up);
    starts_service("Its state directory [$XDG_STATE_HOME/gridloom]");
    latest_->add_option("--listen", options_.listen, "Where it serves [a free port on loopback]")
        ->type_name("HOST:PORT");
    latest_
        ->add_option("--launcher", options_.launcher,
                     "Starts the ranks instead, such as 'srun --mpi=pmix'")
        ->type_name("COMMAND")
        ->excludes("--ranks");
    prints_data();

    add("down", "End a running service, after its jobs have made checkpoints", down);
    uses_service();

    add("submit", "Run a job on a running service, and wait for it", submit);
    takes_job();
    latest_->add_flag("-d,--detach", options_.detaches, "Print its id, and do not wait");
    latest_->add_option("--id", options_.id,
                        "With the same id again, it does not run again [a new one]");
    takes_amount("--deadline", options_.deadline,
                 "Cancel it after this time, such as 90, 15m or 2h", "TIME",
                 {{"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86400}});
    uses_service();
    prints_data();

    add("jobs", "List the submitted jobs", jobs);
    uses_service();
    prints_data();

    add("wait", "Wait for a job, and show what it reads", wait);
    takes_id();
    uses_service();
    prints_data();

    add("cancel", "Have a job stop", cancel);
    takes_id();
    uses_service();

    add("status", "Show a running service's ranks, devices and memory", status);
    uses_service();
    prints_data();

    add("put", "Publish an .npy or HDF5 file that the service can read", put);
    takes_name();
    takes_file();
    uses_service();

    add("get", "Have the service write a published array to an .npy or HDF5 file", get);
    takes_name();
    takes_file();
    uses_service();

    add("ls", "List the published arrays", ls);
    uses_service();
    prints_data();

    add("rm", "Remove a published array", rm);
    takes_name();
    uses_service();

    add("explain", "Check a job, and show its plan and predicted time without running it", explain);
    takes_job();
    latest_->add_option("--workers", options_.workers, "Plan for this many [the service's own]")
        ->check(at_least_one_);
    takes_amount("--latency", options_.latency,
                 "Of a message between them, such as 20us [the service's own, or 5us]", "TIME",
                 {{"s", 1}, {"ms", 1e-3}, {"us", 1e-6}});
    takes_amount("--bandwidth", options_.bandwidth,
                 "That each has to the others, in bytes a second [12.5GB]", "RATE",
                 {{"kb", 1e3}, {"mb", 1e6}, {"gb", 1e9}});
    takes_amount("--worker-speed", options_.worker_speed,
                 "Beside that of the cost model's workers [1]", "FACTOR", {{"x", 1}});
    uses_service();
    prints_data();

    add("doctor", "Check a running service's set-up, or else this host's", doctor);
    uses_service();
    for (CLI::Option* option : takes_ranks_and_device()) {
      option->excludes("--connection", "--state-dir")->each([this](const std::string&) {
        options_.wants_private_service = true;
      });
    }
    prints_data();

    // Subcommands would inherit it if it came before them.
    app_.footer(examples);
  }

  int execute(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
      if (app_.get_subcommands().empty()) throw CLI::RequiredError::Subcommand(1);
      return 0;
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? 0 : usage_exit_code;
    } catch (const std::exception& error) {
      std::fprintf(stderr, "gridloom: %s\n", error.what());
      if (options_.json && !dynamic_cast<const ReportedFailure*>(&error))
        std::printf("{\"error\": %s}\n", failure_json(error).c_str());
      return exit_code(error);
    }
  }

 private:
  void add(const char* name, const char* description, void (*command)(const Options&)) {
    latest_ = app_.add_subcommand(name, description)->callback([=, this] { command(options_); });
  }

  void takes_job() {
    latest_->add_option("job", options_.job, "The job file")->type_name("JOB.yaml")->required();
    latest_
        ->add_option("-p,--parameter", options_.parameters, "Overrides one of the job's parameters")
        ->type_name("NAME=VALUE")
        ->allow_extra_args(false);
  }

  void takes_id() { latest_->add_option("id", options_.id, "The job's id")->required(); }

  void takes_name() { latest_->add_option("name", options_.name, "The array's name")->required(); }

  void takes_file() {
    latest_->add_option("file", options_.file, "The file")->type_name("FILE")->required();
  }

  void takes_amount(const char* name, double& value, const char* help, const char* type,
                    const std::map<std::string, double>& units) {
    latest_->add_option(name, value, help)
        ->transform(CLI::AsNumberWithUnit(units).description(""))
        ->check(CLI::PositiveNumber.description(""))
        ->type_name(type);
  }

  std::array<CLI::Option*, 2> takes_ranks_and_device() {
    return {latest_->add_option("-n,--ranks", options_.ranks, "How many ranks [1]")
                ->check(at_least_one_),
            latest_->add_option("--device", options_.device, "What they compute on [auto]")
                ->check(CLI::IsMember({"auto", "cpu", "cuda"}))};
  }

  void starts_service(const char* state_dir_help) {
    takes_ranks_and_device();
    add_state_dir(state_dir_help);
  }

  void uses_service() {
    latest_->add_option("--connection", options_.connection, "The service's connection file")
        ->type_name("FILE")
        ->excludes(add_state_dir("The service's state directory"));
  }

  void prints_data() { latest_->add_flag("--json", options_.json, "Print one JSON object"); }

  CLI::Option* add_state_dir(const char* help) {
    return latest_->add_option("--state-dir", options_.state_dir, help)->type_name("DIR");
  }

  Options options_;
  CLI::App app_{"Runs C++ kernels over arrays that span many GPUs or CPUs.", "gridloom"};
  CLI::App* latest_ = nullptr;
  CLI::Validator at_least_one_ = CLI::Range(1, std::numeric_limits<int>::max()).description("");
};

}  // namespace
}  // namespace gridloom::cli

int main(int argc, char** argv) try {
  // A closed pipe is then an exception, which ends a private service and removes its directory.
  std::signal(SIGPIPE, SIG_IGN);
  return gridloom::cli::CommandLine().execute(argc, argv);
} catch (const std::exception& error) {
  std::fprintf(stderr, "gridloom: %s\n", error.what());
  return 1;
}

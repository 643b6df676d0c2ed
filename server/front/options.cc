#include "server/front/options.h"

#include <CLI/CLI.hpp>
#include <regex>

#include "proto/user_dirs.h"
#include "server/transport/transports.h"

namespace gridloomd {
namespace {

// The HTTP server would take a bare port for one on all addresses.
std::string unless_host_and_port(const std::string& address) {
  const std::regex form(R"(([\w.-]{1,255}|\[[[:xdigit:]:.]{2,45}\]):\d{1,5})");
  if (address.empty() || std::regex_match(address, form)) return {};
  return "'" + address + "' is not HOST:PORT, such as 127.0.0.1:9464";
}

}  // namespace

Options parse_options(int argc, char** argv) {
  Options options;
  Wishes& wishes = options.daemon.wishes;
  AccessOptions& access = options.access;
  std::string device = "auto", transport = "auto", log_format = "text";
  std::map<std::string, std::optional<DeviceKind>> devices{
      {"auto", std::nullopt}, {"cpu", DeviceKind::cpu}, {"cuda", DeviceKind::cuda}};
  std::map<std::string, std::optional<TransportKind>> transports{{"auto", std::nullopt}};
  for (const TransportKind kind : {TransportKind::mpi, TransportKind::mpi_staged,
                                   TransportKind::mpi_cuda, TransportKind::nccl}) {
    transports.emplace(name_of(kind), kind);
  }

  CLI::App app("Gridloom's daemon. Run one per rank under mpirun or srun, or alone as one rank.");
  app.set_version_flag("--version", GRIDLOOM_VERSION);
  app.add_option("--state-dir", options.state_directory,
                 "Where connection.json goes [~/.local/state/gridloom]");
  app.add_option("--store", options.store,
                 "The state directory that keeps published arrays [its own]");
  app.add_option("--listen", access.listen, "HOST:PORT or unix:/PATH; port 0 takes a free one")
      ->capture_default_str();
  app.add_option("--ranks", options.ranks, "Start this many ranks on this host, through mpirun")
      ->check(CLI::Range(1, 1024));
  app.add_option("--launcher", options.launcher,
                 "Start the ranks through this shell command, such as 'srun --mpi=pmix'")
      ->type_name("COMMAND")
      ->excludes("--ranks");
  app.add_flag("--launched", options.is_launched)->group("");
  app.add_flag("--exit-with-stdin", options.exit_with_stdin,
               "Stop when the pipe on standard input closes");
  app.add_flag("--restart", options.restarts, "Start the service again whenever it dies")
      ->excludes("--exit-with-stdin");
  app.add_flag("--supervised", options.is_supervised)->group("");
  app.add_option("--device", device, "auto takes GPUs if every rank has one")
      ->check(CLI::IsMember(devices));

  // Services that clients start get these from the environment.
  const auto setting = [&](const std::string& flag, auto& value, const std::string& help) {
    std::string variable = "GRIDLOOM_" + flag;
    for (char& c : variable) c = c == '-' ? '_' : static_cast<char>(std::toupper(c));
    return app.add_option("--" + flag, value, help)->envname(variable);
  };
  setting("advertise", access.advertised, "What connection.json tells clients [where it listens]")
      ->type_name("HOST:PORT")
      ->check(unless_host_and_port);
  setting("token-file", access.token_file, "Holds the token [a new one at each start]");
  CLI::Option* const certificate =
      setting("tls-cert", access.certificate, "In PEM [a new one, beyond loopback]");
  certificate->needs(setting("tls-key", access.key, "That certificate's key")->needs(certificate));
  setting("tls-ca", access.authority, "The authority that signed it")->needs(certificate);
  setting("metrics", options.metrics, "Serve Prometheus's /metrics here, with no token [off]")
      ->type_name("HOST:PORT")
      ->check(unless_host_and_port);
  setting("log-format", log_format, "Of the log on standard error")
      ->check(CLI::IsMember({"text", "json"}))
      ->capture_default_str();
  setting("transport", transport, "auto takes NCCL between distinct GPUs, and otherwise MPI")
      ->check(CLI::IsMember(transports));
  setting("workers", wishes.workers, "Emulate this many workers per daemon [one per GPU, or one]")
      ->check(CLI::Range(1, max_local_workers));
  setting("threads", wishes.threads, "Per CPU worker [its share of the cores]")
      ->check(CLI::Range(1, 4096));
  setting("memory", wishes.memory, "A worker's budget, such as 8GiB [most of its share]")
      ->transform(CLI::AsSizeValue(true));
  setting("spill-memory", wishes.spill_memory,
          "Host memory for a worker's idle arrays [for a GPU, its share of half the host's]")
      ->transform(CLI::AsSizeValue(true));
  setting("checkpoint-seconds", options.checkpoint_seconds, "The least time between checkpoints")
      ->check(CLI::NonNegativeNumber)
      ->capture_default_str();
  setting("patience", options.daemon.patience,
          "Seconds that a rank may be silent, or a cancelled kernel may run on")
      ->check(CLI::Range(1, 1'000'000))
      ->capture_default_str();
  setting("min-shard-elements", options.min_shard_elements, "Make no shard smaller than this")
      ->check(CLI::PositiveNumber);
  setting("compiler", options.daemon.compiler, "Compiles kernels for the CPU")
      ->capture_default_str();
  setting("compile-seconds", options.daemon.compile_seconds, "The longest that a compiler may take")
      ->check(CLI::PositiveNumber)
      ->capture_default_str();
  setting("cache-dir", options.daemon.cache_directory, "For compiled kernels [~/.cache/gridloom]");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    std::exit(app.exit(error));
  }

  if (log_format == "json") options.log_format = LogFormat::json;
  wishes.device = devices.at(device);
  wishes.transport = transports.at(transport);
  if (options.state_directory.empty()) options.state_directory = gridloom::default_state_dir();
  if (options.store.empty()) options.store = options.state_directory;
  if (options.daemon.cache_directory.empty()) {
    options.daemon.cache_directory = gridloom::default_cache_dir();
  }
  options.daemon.cache_directory = std::filesystem::absolute(options.daemon.cache_directory);
  return options;
}

}  // namespace gridloomd

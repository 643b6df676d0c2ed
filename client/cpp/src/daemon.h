// Starting and ending gridloomd.
#pragma once

#include <filesystem>
#include <memory>
#include <stop_token>
#include <string>

#include "service.h"

namespace gridloom::detail {

struct DaemonOptions {
  std::filesystem::path program = "gridloomd";  // a bare name is looked up on PATH
  int ranks = 1;
  std::string launcher;  // instead of that, unless it is empty
  std::string device = "auto";
  std::string listen;  // the daemon's default if empty
  std::filesystem::path state_dir;
};

std::filesystem::path log_file_in(const std::filesystem::path& state_dir);

// Starts a service that outlives this process, and returns when it is ready. Throws ServiceLost,
// with the end of the log, if it does not start.
void start_background_service(const DaemonOptions& options, const std::stop_token& interrupt);

// Whether the service there is started again when it dies.
bool is_supervised(const std::filesystem::path& state_dir);

// Asks a service to end, and waits for those of its ranks that run on this host.
void stop_service(const Service& service, const std::filesystem::path& state_dir);

// A service that ends with this object, or with this process however that ends.
class PrivateService {
 public:
  // With no state directory it gets a temporary one. Kernels print to the descriptor `output`.
  PrivateService(DaemonOptions options, int output, const std::stop_token& interrupt = {});
  ~PrivateService();

  const std::shared_ptr<Service>& service() const { return service_; }

 private:
  struct Resources;

  std::unique_ptr<Resources> resources_;
  std::shared_ptr<Service> service_;
};

}  // namespace gridloom::detail

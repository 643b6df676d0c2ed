// The gRPC server on rank 0.
#pragma once

#include <functional>
#include <memory>
#include "server/front/access.h"

namespace gridloomd {

class Cluster;
class Scheduler;

class Service {
 public:
  // Starts to listen. `request_shutdown` is called, on any thread, when a client asks for that.
  Service(Cluster& cluster, Scheduler& scheduler, const Gate& gate,
          const std::filesystem::path& state_directory, std::function<void()> request_shutdown);
  // Drops all clients, and waits for their work to stop.
  ~Service();

  int port() const { return port_; }
  int sessions() const;

 private:
  struct Running;

  std::unique_ptr<Running> running_;
  int port_ = 0;
};

}  // namespace gridloomd

// The gRPC server on rank 0.
#pragma once

#include <functional>
#include <memory>
#include <string>

namespace gridloomd {

class Cluster;

class Service {
 public:
  // Starts to listen. `request_shutdown` is called, on any thread, when a client asks for that.
  Service(Cluster& cluster, const std::string& listen, const std::string& token,
          std::function<void()> request_shutdown);
  // Drops all clients, and waits for their work to stop.
  ~Service();

  // With the port that was chosen.
  const std::string& address() const { return address_; }

 private:
  struct Running;

  std::unique_ptr<Running> running_;
  std::string address_;
};

}  // namespace gridloomd

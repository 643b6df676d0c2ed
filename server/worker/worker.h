// One device, and one place among the workers. It obeys commands, from one thread at a time.
#pragma once

#include "server/compile/compiler.h"
#include "server/worker/execution.h"

namespace gridloomd {

class Worker {
 public:
  struct Parts {
    std::unique_ptr<Device> device;
    std::unique_ptr<Transport> transport;
    std::shared_ptr<Compiler> compiler;
    int worker, workers;
    Int budget;  // bytes
  };

  explicit Worker(Parts parts);
  ~Worker();

  Compiler& compiler() const { return *parts_.compiler; }

  // Collective.
  Report obey(const Command& command, std::span<char> host);

 private:
  struct Tenant {
    explicit Tenant(Site& site) : holdings(site) {}
    Holdings holdings;
    std::optional<Execution> execution;
  };

  Usage usage() const;
  Report load(const LoadModule& command);
  Report run(const RunSlice& slice, std::span<char> host);

  Parts parts_;
  Pool pool_;
  Timekeeper timekeeper_;
  Site site_;
  Allocation fault_, signals_;
  std::map<SessionId, Tenant> tenants_;
};

}  // namespace gridloomd

// Serves Prometheus's metrics over HTTP, on rank 0. docs/operations.md lists them.
#pragma once

#include <memory>
#include <string>

namespace gridloomd {

class Cluster;
class Scheduler;
class Service;

// Listens on HOST:PORT until the result is dropped.
std::shared_ptr<void> serve_metrics(const std::string& address, Cluster& cluster,
                                    const Scheduler& scheduler, const Service& service);

}  // namespace gridloomd

// Finds the service that a command is for.
#pragma once

#include "commands.h"
#include "service.h"

namespace gridloom::cli {

// Empty if the user has named no service.
std::filesystem::path named_connection(const Options& options);
std::filesystem::path connection_file(const Options& options);

// Takes the steps one by one in a session, and returns the last one's reply.
v1::Reply converse(const detail::Service& service, const std::vector<v1::Step>& steps);

// A way to a service that lasts through the restarts of `gridloom up`.
class Link {
 public:
  explicit Link(const Options& options, std::stop_token interrupt = {})
      : file_(connection_file(options)), interrupt_(std::move(interrupt)) {}
  explicit Link(std::shared_ptr<detail::Service> service) : service_(std::move(service)) {}

  // Calls it again after a restart, so it must be safe to repeat.
  void use(const std::function<void(const detail::Service&)>& action);

 private:
  bool await_restart();

  std::filesystem::path file_;
  std::stop_token interrupt_;
  std::shared_ptr<detail::Service> service_;
};

}  // namespace gridloom::cli

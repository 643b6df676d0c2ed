// The calls of the wire API. Only service.cc includes gRPC.
#pragma once

#include <gridloom/v1/gridloom.pb.h>

#include <filesystem>
#include <functional>
#include <memory>
#include <stop_token>

namespace gridloom::detail {

std::filesystem::path connection_file_in(const std::filesystem::path& state_dir);

// $GRIDLOOM_CONNECTION, or empty.
std::filesystem::path connection_from_environment();
// That, or else the file in the user's state directory.
std::filesystem::path default_connection_file();

// Throws the exception that stands for this error.
[[noreturn]] void throw_error(const v1::Error& error);

// A Session call. Once it has ended, every write and read throws why. One thread may read while
// another writes.
class Stream {
 public:
  virtual ~Stream() = default;
  virtual void write(const v1::Request& request) = 0;
  virtual void read(v1::Reply& reply) = 0;
  // Ends the call. Unlike the others, it may be called while a write or read is blocked.
  virtual void abort() = 0;
};

// A running service. Thread-safe. A call throws ServiceLost if the service is dead or frozen.
class Service {
 public:
  explicit Service(const std::filesystem::path& connection_file);
  ~Service();

  const std::string& address() const;

  // The stream must not outlive this object.
  std::unique_ptr<Stream> open_session() const;

  // In these four, `abandon` stops waiting and throws Cancelled.
  v1::JobInfo submit(const v1::Submission& submission, const std::stop_token& abandon) const;
  // Follows a job to its end, and throws its error.
  void watch(const v1::WatchRequest& request, const std::function<void(const v1::Reply&)>& on_reply,
             const std::stop_token& abandon) const;
  v1::Explanation explain(const v1::ExplainRequest& request, const std::stop_token& abandon) const;
  v1::Diagnosis diagnose(const std::stop_token& abandon) const;

  void cancel(std::uint64_t session, std::uint64_t steps) const;
  void cancel(const std::string& job) const;
  v1::JobList jobs() const;
  v1::ServiceStatus status() const;
  void shutdown() const;

 private:
  struct Channel;
  class SessionCall;

  std::unique_ptr<Channel> channel_;
};

}  // namespace gridloom::detail

// Owners of descriptors and child processes.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace gridloom::detail {

// Polls until `done` is true. False if the time ran out first.
bool wait_until(std::chrono::seconds limit, const std::function<bool()>& done);

class Descriptor {
 public:
  // Takes what open() or the like returned. If that failed, throws FileError: "cannot `action`".
  Descriptor(int number, const std::string& action);
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  int number() const { return number_; }

 private:
  int number_;
};

// A process in a session of its own, so that a terminal's Ctrl-C does not reach it.
class Child {
 public:
  // The last three become its standard streams; it inherits no other descriptor.
  Child(const std::vector<std::string>& command, int input, int output, int errors);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  // Terminates it, and kills it if that takes too long.
  ~Child();

  // How it ended, such as "exit status 1", or nothing while it runs.
  const std::optional<std::string>& ending();
  bool wait(std::chrono::seconds limit);
  void detach() { ending_ = "detached"; }

 private:
  pid_t pid_ = 0;
  std::optional<std::string> ending_;
};

}  // namespace gridloom::detail

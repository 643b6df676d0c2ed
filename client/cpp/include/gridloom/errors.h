#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>

namespace gridloom {

struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A request that was refused before it changed anything.
struct InvalidRequest : Error {
  using Error::Error;
};

struct TypeError : InvalidRequest {
  using InvalidRequest::InvalidRequest;
};

struct ShapeError : InvalidRequest {
  using InvalidRequest::InvalidRequest;
};

struct IndexError : InvalidRequest {
  using InvalidRequest::InvalidRequest;
};

struct CompileError : Error {
  using Error::Error;
};

// A bad access, a failed assert or a division by zero in a running kernel.
struct KernelError : Error {
  using Error::Error;
};

struct FileError : Error {
  using Error::Error;
};

struct OutOfMemory : Error {
  using Error::Error;
};

struct Cancelled : Error {
  explicit Cancelled(const std::string& message, std::optional<std::int64_t> step = {})
      : Error(message), step(step) {}

  // How many steps the loop that was running has done.
  std::optional<std::int64_t> step;
};

// The service did not start, cannot be reached, refused the token or has ended.
struct ServiceLost : Error {
  using Error::Error;
};

}  // namespace gridloom

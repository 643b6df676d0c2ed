#pragma once

#include <gridloom/types.h>

#include <memory>
#include <string>

namespace gridloom::detail {

class Session;

// One of a session's names for an array, which it frees, and what the client knows of the array.
struct Handle {
  // Takes a new name, for an array of its own in the loop that is being recorded, if any.
  explicit Handle(Session& session);
  Handle(const Handle&) = delete;
  ~Handle();

  std::shared_ptr<Session> session;
  std::string name;
  std::string dtype;
  Shape shape;

  // The array whose elements this one views, and the view steps that lead here from there.
  std::string base;
  std::string path_from_base;
  // The loop whose body made it, or 0.
  std::uint64_t loop;
  // Set if only the service knows what it shares elements with, or whether it still exists: for a
  // loop's variables and what its body makes.
  bool opaque;
};

}  // namespace gridloom::detail

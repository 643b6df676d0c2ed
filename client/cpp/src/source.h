#pragma once

#include <gridloom/kernel.h>
#include <gridloom/v1/gridloom.pb.h>

#include <string>

namespace gridloom::detail {

class Session;

// A user's C++, as a session comes to know it.
class Source {
 public:
  enum class Kind { kernel, function };

  // `file` is where `text` may stand word for word.
  Source(Kind kind, std::string text, std::string name, KernelOptions options, std::string file);

  // What the session's steps call it. The first use defines it there.
  std::string id_on(Session& session) const;

 private:
  v1::Step definition(const std::string& id) const;

  Kind kind_;
  std::string text_;
  std::string name_;
  KernelOptions options_;
  std::string file_;
  // Equal for equal sources, so that one that is constructed again is not compiled again.
  std::string identity_;
};

}  // namespace gridloom::detail

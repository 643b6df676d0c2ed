// A user's function, and what its parameters say that it touches.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "server/core/element_type.h"

namespace gridloomd {

inline constexpr std::size_t max_source_bytes = 1 << 20;

struct KernelSource {
  std::string name;  // such as "heat" or "heat<double>"
  std::string text;
  bool fast_math = false;
  // Where the user keeps the text, for messages.
  std::string file;
  int first_line = 1;
  // An instance of a template of ours, which is then the kernel. In its arguments, F is the type of
  // the user's function, if there is a name.
  std::string builtin;
  bool is_expression = false;  // we wrote the text, and it may use kernels/elementwise

  // For messages.
  std::string_view short_name() const;
  // "file:line" for a line of the text.
  std::string place(int line) const;

  auto operator<=>(const KernelSource&) const = default;
};

struct Parameter {
  abi::Role role;
  ElementType type;
  int axes;  // as in abi::Parameter
  Dims radius;
  int state_size;
  std::string name;                          // empty if it could not be found
  bool surveys = false, is_ordered = false;  // of a Scatter's cells

  bool reads() const;
  bool writes() const;
  bool is_row() const { return role == abi::Role::row || role == abi::Role::constant_row; }
};

struct Kernel {
  KernelSource source;
  std::vector<Parameter> parameters;
  bool is_routine = false;
  bool is_plain = false;  // it is known, without a compiler, to end and not to fail

  bool has(abi::Role role) const;
  bool writes_elements() const { return has(abi::Role::update) || has(abi::Role::out); }
  // Whether it takes anything but its own elements, its neighbours and accumulators.
  bool is_irregular() const;
  // Such as "parameter 'u' of kernel 'heat'".
  std::string describe(int parameter) const;
};

using KernelPtr = std::shared_ptr<const Kernel>;

// Asks a compiler for a kernel's signature, and throws its complaints.
using Inspector = std::function<abi::Signature(const KernelSource&)>;

// Refuses a name that is more than a name, and too long a text.
KernelSource checked_source(KernelSource source);
// Refuses also parameters that Gridloom cannot pass.
KernelPtr make_kernel(KernelSource source, const Inspector& inspect);

}  // namespace gridloomd

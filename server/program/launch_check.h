// Checks a launch's arguments against its kernel's signature.
#pragma once

#include <span>

#include "server/program/number.h"
#include "server/program/step.h"

namespace gridloomd {

struct Record {
  std::vector<Number> fields;
};

struct Padded {
  Array array;
  std::vector<std::string> modes;
  Number value = false;
};

// For Whole: a box, or else an index array.
struct WithFootprint {
  Array array;
  Footprint box;
  std::optional<Array> list;
};
using Argument = std::variant<Array, Number, Record, Padded, WithFootprint>;
inline constexpr std::size_t max_arguments = 4096;

// A launch's `over=`. At most one of the two is given.
struct Over {
  std::vector<Int> shape;
  std::vector<Slice> slices;
};

Launch check_launch(KernelPtr kernel, std::span<const Argument> arguments, const Over& over,
                    const Target& target);
void check_type(const Kernel& kernel, int parameter, const Array& array);
// NumPy's broadcasting, or nothing if the shapes do not allow it.
std::optional<Dims> broadcast(Dims a, Dims b);

// The checks that depend on which buffers the arrays are, and not only on their types and shapes.
void check_aliasing(const Launch& launch);

}  // namespace gridloomd

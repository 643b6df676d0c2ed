// The NAS Parallel Benchmarks' MG: V-cycles for Poisson's equation on a periodic cube.
#pragma once

#include <gridloom/client.h>

#include <map>

namespace nas_mg {

namespace gl = gridloom;

struct Problem {
  std::int64_t points;  // along an edge
  int cycles;
  gl::Record smoother;
  double published_norm;
};

inline const gl::Record small_smoother = gl::record(-3.0 / 8, 1.0 / 32, -1.0 / 64);
inline const gl::Record large_smoother = gl::record(-3.0 / 17, 1.0 / 33, -1.0 / 61);
inline const std::map<std::string, Problem> classes = {
    {"S", {32, 4, small_smoother, 0.5307707005734e-4}},
    {"W", {128, 4, small_smoother, 0.6467329375339e-5}},
    {"A", {256, 4, small_smoother, 0.2433365309069e-5}},
    {"B", {256, 20, large_smoother, 0.1800564401355e-5}},
    {"C", {512, 20, large_smoother, 0.5706732285740e-6}},
};

// The right-hand side: +1 at ten random points, and -1 at ten others.
gl::Array charges(const Problem& problem);

// The root mean square of the residual after the problem's cycles.
double solve(const Problem& problem, const gl::Array& charges);

}  // namespace nas_mg

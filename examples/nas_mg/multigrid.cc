#include "multigrid.h"

#include <cmath>

namespace nas_mg {
namespace {

constexpr const char* source = R"(
// The benchmark's random numbers, x' = 5^13 x mod 2^46, one for each point in C order.
void draw(Index<3> i, Out<uint64_t> number) {
  uint64_t x = 314159265, factor = 1220703125;
  for (long n = (i[0] * i.extent(1) + i[1]) * i.extent(2) + i[2] + 1; n > 0; n /= 2) {
    if (n % 2) x *= factor;
    factor *= factor;
  }
  number = x % (uint64_t{1} << 46);
}

// The sums over a cube of 27 points, by distance from its centre.
struct Shells { double centre, faces, edges, corners; };

Shells shells(auto at) {
  auto plus = [&](int z) { return at(z, -1, 0) + at(z, 1, 0) + at(z, 0, -1) + at(z, 0, 1); };
  auto cross = [&](int z) { return at(z, -1, -1) + at(z, -1, 1) + at(z, 1, -1) + at(z, 1, 1); };
  return {at(0, 0, 0), at(-1, 0, 0) + plus(0) + at(1, 0, 0), plus(-1) + cross(0) + plus(1),
          cross(-1) + cross(1)};
}

void residual(Near<double, 1, 1, 1> u, double v, Out<double> r) {
  const Shells s = shells(u);
  r = v - (-8.0 / 3 * s.centre + 1.0 / 6 * s.edges + 1.0 / 12 * s.corners);
}

struct Smoother { double centre, faces, edges; };

void smooth(Near<double, 1, 1, 1> r, double& u, Smoother weight) {
  const Shells s = shells(r);
  u += weight.centre * s.centre + weight.faces * s.faces + weight.edges * s.edges;
}

// Coarse point j lies on fine point 2j + 1. Extents are powers of two, so a mask wraps around.
void coarsen(Index<3> i, Whole<double, 3> fine, Out<double> coarse) {
  auto wrap = [&](int axis, int d) { return (2 * i[axis] + 1 + d) & (fine.extent(axis) - 1); };
  const Shells s =
      shells([&](int z, int y, int x) { return fine(wrap(0, z), wrap(1, y), wrap(2, x)); });
  coarse = s.centre / 2 + s.faces / 4 + s.edges / 8 + s.corners / 16;
}

void interpolate(Index<3> i, Whole<double, 3> coarse, double& fine) {
  auto wrap = [&](int axis, int d) { return (i[axis] - d) >> 1 & (coarse.extent(axis) - 1); };
  double sum = 0;
  for (int k = 0; k < 8; ++k) sum += coarse(wrap(0, k / 4), wrap(1, k / 2 % 2), wrap(2, k % 2));
  fine += sum / 8;
}
)";

const gl::Kernel draw(source, "draw"), residual(source, "residual"), smooth(source, "smooth"),
    coarsen(source, "coarsen"), interpolate(source, "interpolate");

gl::Array cube(std::int64_t points) { return gl::zeros({points, points, points}); }

// Improves u in A u = v, given its residual r, which it overwrites.
void v_cycle(const gl::Array& u, const gl::Array& v, const gl::Array& r,
             const gl::Record& smoother) {
  if (const std::int64_t half = u.shape()[0] / 2; half > 1) {
    const gl::Array correction = cube(half), coarse = cube(half);
    coarsen(r, coarse);
    v_cycle(correction, coarse, coarse, smoother);
    interpolate(correction, u);
    residual(gl::padded(u, "wrap"), v, r);
  }
  smooth(gl::padded(r, "wrap"), u, smoother);
}

}  // namespace

gl::Array charges(const Problem& problem) {
  const gl::Array numbers = gl::zeros_like(cube(problem.points), "uint64");
  draw(numbers);
  const gl::Array sorted = gl::sort(numbers, {.axis = std::nullopt});
  return gl::astype<double>(numbers >= sorted[-10]) - gl::astype<double>(numbers <= sorted[9]);
}

double solve(const Problem& problem, const gl::Array& charges) {
  const gl::Array u = gl::zeros_like(charges), r = gl::copy(charges);
  gl::repeat(problem.cycles, [&] {
    v_cycle(u, charges, r, problem.smoother);
    residual(gl::padded(u, "wrap"), charges, r);
  });
  return std::sqrt(gl::sum(r * r).item<double>() / static_cast<double>(r.size()));
}

}  // namespace nas_mg

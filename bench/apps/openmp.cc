// The applications as plain C++ with OpenMP, which with_openmp.py calls.
#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <vector>

namespace {

// Zeros, in a cube or in a square of one plane, with a margin on every side.
template <class T>
class Grid {
 public:
  Grid(long planes, long n, long margin)
      : n(n),
        row(n + 2 * margin),
        plane(row * row),
        size_((planes > 1 ? planes + 2 * margin : 1) * plane),
        data_(new T[size_]),
        origin_(&data_[margin * (1 + row + (planes > 1 ? plane : 0))]) {
#pragma omp parallel for
    for (long i = 0; i < size_; ++i) data_[i] = 0;
  }
  T* at(long z, long y) const { return origin_ + z * plane + y * row; }

  long n, row, plane;

 private:
  long size_;
  std::unique_ptr<T[]> data_;  // NOLINT(modernize-avoid-c-arrays)
  T* origin_;
};

// ---- Multigrid ----

using Cube = Grid<double>;
using Weights = std::array<double, 4>;  // by distance from the centre
constexpr long longest_row = 1024 + 2;

void wrap(const Cube& a) {
  const long n = a.n;
#pragma omp parallel for if (n > 16)
  for (long z = 0; z < n; ++z) {
    for (long y = 0; y < n; ++y) a.at(z, y)[-1] = a.at(z, y)[n - 1], a.at(z, y)[n] = a.at(z, y)[0];
    std::copy_n(a.at(z, n - 1) - 1, a.row, a.at(z, -1) - 1);
    std::copy_n(a.at(z, 0) - 1, a.row, a.at(z, n) - 1);
  }
  std::copy_n(a.at(n - 1, -1) - 1, a.plane, a.at(-1, -1) - 1);
  std::copy_n(a.at(0, -1) - 1, a.plane, a.at(n, -1) - 1);
}

// out = base + the stencil of `in`, at every `Step`-th point. Points of a row share partial sums.
template <long Step>
void stencil(const Cube& in, const Weights& w, const Cube& base, const Cube& out) {
  const long row = in.row, plane = in.plane;
#pragma omp parallel for if (in.n > 16)
  for (long z = 0; z < out.n; ++z) {
    std::array<double, longest_row> own, beside;
    for (long y = 0; y < out.n; ++y) {
      const double* a = in.at(Step * z + Step - 1, Step * y + Step - 1) - 1;
#pragma omp simd
      for (long x = 0; x < row; ++x) {
        const double plus = a[x - row] + a[x + row] + a[x - plane] + a[x + plane];
        const double cross =
            a[x - plane - row] + a[x - plane + row] + a[x + plane - row] + a[x + plane + row];
        own[x] = w[0] * a[x] + w[1] * plus + w[2] * cross;
        beside[x] = w[1] * a[x] + w[2] * plus + w[3] * cross;
      }
      const double* from = base.at(z, y);
      double* to = out.at(z, y);
#pragma omp simd
      for (long x = 0; x < out.n; ++x) {
        const long at = Step * (x + 1);
        to[x] = from[x] + own[at] + beside[at - 1] + beside[at + 1];
      }
    }
  }
  wrap(out);
}

void residual(const Cube& u, const Cube& v, const Cube& r) {
  stencil<1>(u, {8.0 / 3, 0, -1.0 / 6, -1.0 / 12}, v, r);
}

void interpolate(const Cube& coarse, const Cube& fine) {
#pragma omp parallel for if (fine.n > 16)
  for (long z = 0; z < fine.n; ++z) {
    std::array<double, longest_row> mean;
    for (long y = 0; y < fine.n; ++y) {
      const double *a = coarse.at(z / 2, y / 2), *b = coarse.at(z / 2, (y - 1) >> 1),
                   *c = coarse.at((z - 1) >> 1, y / 2), *d = coarse.at((z - 1) >> 1, (y - 1) >> 1);
      for (long x = -1; x < coarse.n; ++x) mean[x + 1] = (a[x] + b[x] + c[x] + d[x]) / 4;
      double* to = fine.at(z, y);
      for (long x = 0; x < coarse.n; ++x) {
        to[2 * x] += (mean[x] + mean[x + 1]) / 2;
        to[2 * x + 1] += mean[x + 1];
      }
    }
  }
  wrap(fine);
}

void v_cycle(const Cube& u, const Cube& v, const Cube& r, const Weights& smoother) {
  if (const long half = u.n / 2; half > 1) {
    const Cube correction(half, half, 1), coarse(half, half, 1);
    stencil<2>(r, {1.0 / 2, 1.0 / 4, 1.0 / 8, 1.0 / 16}, coarse, coarse);
    v_cycle(correction, coarse, coarse, smoother);
    interpolate(correction, u);
    residual(u, v, r);
  }
  stencil<1>(r, smoother, u, u);
}

// ---- Lattice Boltzmann ----

using Lattice = std::vector<Grid<float>>;  // for each direction

constexpr int dx(int k) { return k % 3 - 1; }
constexpr int dy(int k) { return k / 3 - 1; }
constexpr float weight(int k) { return (dx(k) ? 1.0f : 4.0f) * (dy(k) ? 1.0f : 4.0f) / 36; }

// Puts in the margin what the walls send back.
void bounce(const Lattice& f, float lid) {
  const long n = f[0].n;
  for (int k = 0; k < 9; ++k) {
    const auto reflect = [&](long y, long x) {
      f[k].at(0, y - dy(k))[x - dx(k)] =
          f[8 - k].at(0, y)[x] + (y - dy(k) == n ? 6 * weight(k) * float(dx(k)) * lid : 0);
    };
    for (long i = 0; i < n; ++i) {
      if (dx(k)) reflect(i, dx(k) > 0 ? 0 : n - 1);
      if (dy(k)) reflect(dy(k) > 0 ? 0 : n - 1, i);
    }
  }
}

void stream_and_collide(const Lattice& old, const Lattice& next, float rate) {
  const long n = old[0].n;
#pragma omp parallel for
  for (long y = 0; y < n; ++y) {
    std::array<const float*, 9> from;
    std::array<float*, 9> to;
    for (int k = 0; k < 9; ++k) from[k] = old[k].at(0, y - dy(k)) - dx(k), to[k] = next[k].at(0, y);
#pragma GCC ivdep  // NOLINT(clang-diagnostic-unknown-pragmas)
    for (long x = 0; x < n; ++x) {
      std::array<float, 9> f;
      float density = 0;
#pragma GCC unroll 9
      for (int k = 0; k < 9; ++k) density += f[k] = from[k][x];
      const float u = (f[2] + f[5] + f[8] - f[0] - f[3] - f[6]) / density;
      const float v = (f[6] + f[7] + f[8] - f[0] - f[1] - f[2]) / density;
      const float still = 1 - 1.5f * (u * u + v * v);
#pragma GCC unroll 9
      for (int k = 0; k < 9; ++k) {
        const float along = 3 * (float(dx(k)) * u + float(dy(k)) * v);
        to[k][x] = f[k] + rate * (weight(k) * density * (still + along * (1 + along / 2)) - f[k]);
      }
    }
  }
}

}  // namespace

extern "C" {

void nas_mg(long n, long cycles, const double* smoother, const double* charges, double* norm) {
  const Cube u(n, n, 1), v(n, n, 1), r(n, n, 1);
#pragma omp parallel for
  for (long line = 0; line < n * n; ++line) {
    for (const Cube* to : {&v, &r}) std::copy_n(charges + line * n, n, to->at(line / n, line % n));
  }
  wrap(r);
  for (long cycle = 0; cycle < cycles; ++cycle) {
    v_cycle(u, v, r, {smoother[0], smoother[1], smoother[2], 0});
    residual(u, v, r);
  }
  double sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (long line = 0; line < n * n; ++line) {
    const double* a = r.at(line / n, line % n);
#pragma omp simd reduction(+ : sum)
    for (long x = 0; x < n; ++x) sum += a[x] * a[x];
  }
  *norm = std::sqrt(sum / double(n * n * n));
}

// Gives zeta and the residual's norm.
void nas_cg(long n, long iterations, long steps, double shift, const double* values,
            const int* columns, const int* starts, double* results) {
  std::vector<double> x(n, 1), z(n), r, p, q(n);
  const auto multiply = [&](const double* by) {
#pragma omp parallel for
    for (long i = 0; i < n; ++i) {
      double even = 0, odd = 0;  // which was faster than a vector loop and its gathers
      long k = starts[i];
      for (const long last = starts[i + 1] - 1; k < last; k += 2)
        even += values[k] * by[columns[k]], odd += values[k + 1] * by[columns[k + 1]];
      q[i] = even + odd + (k < starts[i + 1] ? values[k] * by[columns[k]] : 0);
    }
  };
  const auto dot = [&](const std::vector<double>& a, const std::vector<double>& b) {
    double sum = 0;
#pragma omp parallel for simd reduction(+ : sum)
    for (long i = 0; i < n; ++i) sum += a[i] * b[i];
    return sum;
  };
  for (long iteration = 0; iteration < iterations; ++iteration) {
    z.assign(n, 0);
    r = p = x;
    double rr = dot(r, r);
    for (long step = 0; step < steps; ++step) {
      multiply(p.data());
      const double alpha = rr / dot(p, q), last = rr;
#pragma omp parallel for
      for (long i = 0; i < n; ++i) z[i] += alpha * p[i], r[i] -= alpha * q[i];
      rr = dot(r, r);
#pragma omp parallel for
      for (long i = 0; i < n; ++i) p[i] = r[i] + rr / last * p[i];
    }
    multiply(z.data());
    for (long i = 0; i < n; ++i) q[i] -= x[i];
    results[0] = shift + 1 / dot(x, z), results[1] = std::sqrt(dot(q, q));
    const double length = std::sqrt(dot(z, z));
    for (long i = 0; i < n; ++i) x[i] = z[i] / length;
  }
}

void acoustic(long n, long steps, long border, const float* courant, const float* sponge,
              const float* wavelet, float* section, float* traces) {
  constexpr long rows_in_cache = 32;
  constexpr std::array<float, 5> w = {-205.0f / 24, 8.0f / 5, -0.2f, 8.0f / 315, -1.0f / 560};
  Grid<float> p(n, n, 4), old(n, n, 4);
  const Grid<float> speeds(n, n, 0), dampings(n, n, 0);
#pragma omp parallel for
  for (long line = 0; line < n * n; ++line) {
    for (long z = line / n, y = line % n, x = 0; x < n; ++x) {
      speeds.at(z, y)[x] = courant[z] * courant[z];
      dampings.at(z, y)[x] = 7 * courant[z] / float(border) * (sponge[z] + sponge[y] + sponge[x]);
    }
  }
  const long row = p.row, plane = p.plane;
  for (long step = 0; step < steps; ++step) {
#pragma omp parallel for collapse(2)
    for (long first = 0; first < n; first += rows_in_cache) {
      for (long z = 0; z < n; ++z) {
        for (long y = first; y < std::min(first + rows_in_cache, n); ++y) {
          const float *a = p.at(z, y), *c = speeds.at(z, y), *d = dampings.at(z, y);
          float* b = old.at(z, y);
#pragma omp simd
          for (long x = 0; x < n; ++x) {
            float sum = w[0] * a[x];
            for (long k = 1; k < 5; ++k) {
              sum += w[k] * (a[x - k] + a[x + k] + a[x - k * row] + a[x + k * row] +
                             a[x - k * plane] + a[x + k * plane]);
            }
            b[x] = (2 * a[x] - (1 - d[x]) * b[x] + c[x] * sum) / (1 + d[x]);
          }
        }
      }
    }
    std::swap(p, old);
    p.at(border, n / 2)[n / 2] += wavelet[step];
    std::copy_n(p.at(border, n / 2), n, traces + step * n);
  }
  for (long z = 0; z < n; ++z) std::copy_n(p.at(z, n / 2), n, section + z * n);
}

// Gives each direction's last `rows` rows.
void cavity(long n, long steps, double rate, double lid, long rows, float* top) {
  Lattice f, next;
  for (int k = 0; k < 9; ++k) {
    next.emplace_back(1, n, 1);
    const Grid<float>& part = f.emplace_back(1, n, 1);
#pragma omp parallel for
    for (long y = 0; y < n; ++y) std::fill_n(part.at(0, y), n, weight(k));
  }
  for (long step = 0; step < steps; ++step) {
    bounce(f, float(lid));
    stream_and_collide(f, next, float(rate));
    std::swap(f, next);
  }
  for (const Grid<float>& part : f) {
    for (long y = n - rows; y < n; ++y) top = std::copy_n(part.at(0, y), n, top);
  }
}

void two_stream(long particles, long steps, long cells, double dt, double* x, double* v,
                double* energy) {
  std::vector<double> field(cells + 1), counts;
  const auto length = double(cells);
  for (long step = 0; step < steps; ++step) {
    counts.assign(cells + 1, 0);
    double* grid = counts.data();
#pragma omp parallel for reduction(+ : grid[ : cells + 1])
    for (long i = 0; i < particles; ++i) {
      int left = int(x[i]);
      const double share = x[i] - left;
      v[i] -= dt * ((1 - share) * field[left] + share * field[left + 1]);
      double at = x[i] + dt * v[i];
      if (at < 0) at += length;
      if (at >= length) at -= length;
      x[i] = at, left = int(at);
      grid[left] += 1 - (at - left), grid[left + 1] += at - left;
    }
    grid[0] += grid[cells];
    double enclosed = 0, mean = 0;
    for (long j = 0; j < cells; ++j) {
      const double charge = 1 - grid[j] * length / double(particles);
      enclosed += charge;
      mean += (field[j] = enclosed - charge / 2) / length;
    }
    energy[step] = 0;
    for (long j = 0; j < cells; ++j) field[j] -= mean, energy[step] += field[j] * field[j] / 2;
    field[cells] = field[0];
  }
}

}  // extern "C"

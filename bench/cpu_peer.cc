// The CPU workloads as a plain MPI + OpenMP program: slabs of rows, and a halo exchange per step.
//
// usage: bench_cpu_peer WORKLOAD STEPS EXTENT...     prints the median time of seven runs, in ms
#include <mpi.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace {

int rank = 0, ranks = 1;

long share(long extent) { return extent * (rank + 1) / ranks - extent * rank / ranks; }

// This rank's rows, with a border of zeros or of its neighbours' values on every side.
template <class T>
struct Slab {
  long rows, pitch, plane;
  std::unique_ptr<T[]> cells;

  Slab(const std::vector<long>& shape, T scale)
      : rows(share(shape[0])),
        pitch(shape.size() == 1 ? 1 : shape.back() + 2),
        plane(shape.size() == 3 ? (shape[1] + 2) * pitch : pitch),
        cells(new T[(rows + 2) * plane]) {
#pragma omp parallel for
    for (long i = 0; i < (rows + 2) * plane; ++i) {
      const auto inside = [](long at, long extent) {
        return extent == 1 || (at > 0 && at + 1 < extent);
      };
      const bool real = inside(i / plane, rows + 2) && inside(i % plane / pitch, plane / pitch) &&
                        inside(i % pitch, pitch);
      cells[i] = real ? scale * T(i * 2654435761 % 1024) / 1024 : 0;
    }
  }

  T* row(long i) const { return cells.get() + (i + 1) * plane; }

  void exchange() const {
    const int up = rank > 0 ? rank - 1 : MPI_PROC_NULL;
    const int down = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL;
    const int bytes = static_cast<int>(plane * sizeof(T));
    std::array<MPI_Request, 4> requests{};
    MPI_Irecv(row(-1), bytes, MPI_BYTE, up, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(row(rows), bytes, MPI_BYTE, down, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(row(0), bytes, MPI_BYTE, up, 0, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(row(rows - 1), bytes, MPI_BYTE, down, 0, MPI_COMM_WORLD, &requests[3]);
    MPI_Waitall(4, requests.data(), MPI_STATUSES_IGNORE);
  }
};

void report(long steps, const std::function<void()>& step) {
  std::array<double, 9> times{};
  for (double& time : times) {
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    for (long i = 0; i < steps; ++i) step();
    MPI_Barrier(MPI_COMM_WORLD);
    time = MPI_Wtime() - start;
  }
  std::sort(times.begin() + 2, times.end());
  if (rank == 0) std::printf("%g\n", 1e3 * times[5]);
}

void triad(const std::vector<long>& shape, long steps) {
  const Slab<double> a(shape, 1), b(shape, 1), c(shape, 1);
  report(steps, [&] {
    double *out = a.row(0), *x = b.row(0), *y = c.row(0);
#pragma omp parallel for simd
    for (long i = 0; i < a.rows; ++i) out[i] = x[i] + 0.4 * y[i];
  });
}

void sum(const std::vector<long>& shape, long steps) {
  const Slab<float> a(shape, 1);
  report(steps, [&] {
    const float* x = a.row(0);
    float total = 0;
#pragma omp parallel for simd reduction(+ : total)
    for (long i = 0; i < a.rows; ++i) total += x[i];
    MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  });
}

void plate(const std::vector<long>& shape, long steps, bool waves) {
  Slab<float> u(shape, 1), v(shape, 1);
  const Slab<float> speed(shape, 0.2F);
  report(steps, [&] {
    u.exchange();
    const long n = u.pitch;
#pragma omp parallel for
    for (long y = 0; y < u.rows; ++y) {
      const float *in = u.row(y), *c = speed.row(y);
      float* out = v.row(y);
#pragma omp simd
      for (long x = 1; x < n - 1; ++x) {
        const float laplace = in[x - n] + in[x + n] + in[x - 1] + in[x + 1] - 4 * in[x];
        out[x] = waves ? 2 * in[x] - out[x] + c[x] * laplace : in[x] + 0.2F * laplace;
      }
    }
    std::swap(u, v);
  });
}

void block(const std::vector<long>& shape, long steps) {
  Slab<double> u(shape, 1), v(shape, 1);
  report(steps, [&] {
    u.exchange();
    const long n = u.pitch, m = u.plane;
#pragma omp parallel for
    for (long z = 0; z < u.rows; ++z) {
      for (long y = 1; y <= shape[1]; ++y) {
        const double* in = u.row(z) + y * n;
        double* out = v.row(z) + y * n;
#pragma omp simd
        for (long x = 1; x < n - 1; ++x) {
          out[x] = in[x] + 0.1 * (in[x - m] + in[x + m] + in[x - n] + in[x + n] + in[x - 1] +
                                  in[x + 1] - 6 * in[x]);
        }
      }
    }
    std::swap(u, v);
  });
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 4) return 2;
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const std::string workload = argv[1];
  const long steps = std::stol(argv[2]);
  std::vector<long> shape(argc - 3);
  std::transform(argv + 3, argv + argc, shape.begin(), [](char* text) { return std::stol(text); });

  if (workload == "triad") {
    triad(shape, steps);
  } else if (workload == "sum") {
    sum(shape, steps);
  } else if (shape.size() == 2) {
    plate(shape, steps, workload == "wave2d");
  } else {
    block(shape, steps);
  }
  MPI_Finalize();
}

// What the service costs a C++ client, on the service that $GRIDLOOM_CONNECTION names.
// Takes the folder that holds in.h5, and prints one JSON object.
#include <fmt/core.h>
#include <gridloom/client.h>

#include <algorithm>
#include <chrono>
#include <numeric>

namespace gl = gridloom;

namespace {

template <class Action>
double median_seconds(int runs, const Action& action) {
  std::vector<double> times(runs);
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    action();
    time = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  std::ranges::sort(times);
  return times[runs / 2];
}

void expect(bool right) {
  if (!right) throw std::runtime_error("a result is wrong");
}

void measure(const std::string& folder) {
  const gl::Connection connection = gl::connect();
  const gl::Kernel count("void count(int& x, Sum<int> total) { total.add(++x); }", "count");
  const gl::Array x = gl::zeros<int>({100}), total = gl::zeros<int>({});
  int calls = 0;
  const double tiny = median_seconds(2001, [&] {
    count(x, total);
    expect(total.item<int>() == 100 * ++calls);
  });

  std::vector<int> values(1 << 27), back(values.size());
  std::ranges::iota(values, 0);
  const double gigabytes = 1e-9 * sizeof(int) * values.size();
  std::optional<gl::Array> array;
  const double up = median_seconds(5, [&] {
    array.reset();
    array = gl::asarray(values);
    gl::sync();
  });
  const double down = median_seconds(5, [&] { array->read_into(back); });
  expect(back == values);

  const double small = median_seconds(2001, [&] {
    const gl::Array y = x + x;
    gl::sync();
  });
  const double large = median_seconds(
      5, [&] { expect(gl::sum((*array - 7) * *array == 0).item<std::int64_t>() > 0); });
  const double load = median_seconds(5, [&] {
    array = gl::load(folder + "/in.h5", {.dataset = "x"});
    gl::sync();
  });
  fmt::print(
      "{{\"tiny\": {}, \"upload\": {}, \"download\": {}, \"operator\": {}, \"expression\": {}, "
      "\"hdf5\": {}}}\n",
      1e3 * tiny, gigabytes / up, gigabytes / down, 1e6 * small, gigabytes / large,
      gigabytes / load);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    measure(argc > 1 ? argv[1] : ".");
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 1;
  }
}

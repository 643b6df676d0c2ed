#include <algorithm>

#include "fixture.h"

namespace {

using Algorithms = OnThreeRanks;
using Ints = std::vector<int>;
using Longs = std::vector<std::int64_t>;
using gl::Shape;

const gl::Function exclusive_or(R"(
  struct Xor {
    static int identity() { return 0; }
    int operator()(int a, int b) const { return a ^ b; }
  };)",
                                "Xor");

bool nearer(int a, int b) { return std::abs(a) < std::abs(b); }
const gl::Function nearer_there("bool f(int a, int b) { return abs(a) < abs(b); }", "f");

constexpr int rows = 12, columns = 25;
const Ints values = scrambled(rows * columns, -20, 20);

gl::Array matrix() { return gl::asarray(values, {rows, columns}); }

// `op` over each row of `values`, or for axis 0 over each column.
template <class T, class Op>
std::vector<T> folded(int axis, T start, Op op) {
  std::vector<T> results(axis == 0 ? columns : rows, start);
  for (int i = 0; i < rows * columns; ++i) {
    T& result = results[axis == 0 ? i % columns : i / columns];
    result = op(result, values[i]);
  }
  return results;
}

TEST_F(Algorithms, CountAsArangeDoes) {
  EXPECT_EQ(gl::arange(5).to_vector<std::int64_t>(), counting<std::int64_t>(5));
  EXPECT_THAT(gl::arange(20, 3, -7).to_vector<std::int64_t>(), ElementsAre(20, 13, 6));
  EXPECT_THAT(gl::arange(0.5, 3, 1, {.dtype = "float32"}).to_vector<float>(),
              ElementsAre(0.5, 1.5, 2.5));
  EXPECT_EQ(gl::arange(1, 1.3, 0.1).size(), 4);  // as in NumPy, where 0.3 / 0.1 is just over 3
  EXPECT_EQ(gl::arange(1LL << 62, (1LL << 62) + 3).size(), 3);
  EXPECT_EQ(gl::arange(3, 0).size(), 0);
  EXPECT_THAT([] { gl::arange(3, 0, 0); },
              ThrowsMessage<gl::InvalidRequest>(HasSubstr("steps of 0")));
  EXPECT_THROW(gl::arange(NAN), gl::InvalidRequest);
}

TEST_F(Algorithms, TransformAndCombineElementByElement) {
  const gl::Function line("double f(int a, int b, double k) { return a + b * k; }", "f");
  const gl::Array x = matrix(), flipped = x[gl::all, gl::Slice{.step = -1}];
  std::vector<double> lines;
  Ints mixed, greatest;
  for (int i = 0; i < rows * columns; ++i) {
    const int opposite = values[i / columns * columns + columns - 1 - i % columns];
    lines.push_back(values[i] + values[i % columns] * 0.5);
    mixed.push_back(values[i] ^ opposite ^ values[i % columns]);
    greatest.push_back(std::max(values[i], opposite));
  }
  EXPECT_EQ(gl::transform(line, x, x[0], 0.5).to_vector<double>(), lines);
  EXPECT_EQ(gl::combine({x, flipped, x[0]}, exclusive_or).to_vector<int>(), mixed);
  EXPECT_EQ(gl::combine({x, flipped}, "max").to_vector<int>(), greatest);
}

TEST_F(Algorithms, ReduceOverAnyAxes) {
  const gl::Array x = matrix();
  for (const int axis : {0, 1}) {
    EXPECT_EQ(gl::sum(x, {.axis = axis}).to_vector<std::int64_t>(), folded(axis, 0L, std::plus()));
  }
  EXPECT_EQ(gl::min(x, {.axis = -1}).to_vector<int>(), folded(1, 99, std::ranges::min));
  EXPECT_EQ(gl::max(x, {.axis = 0}).to_vector<int>(), folded(0, -99, std::ranges::max));
  EXPECT_EQ(gl::reduce(x, exclusive_or, {.axis = 0}).to_vector<int>(),
            folded(0, 0, std::bit_xor()));
  EXPECT_EQ(gl::reduce(x, "plus", {.axis = {0, 1}, .initial = 1000}).item<std::int64_t>(),
            std::accumulate(values.begin(), values.end(), 1000));
  EXPECT_EQ(gl::prod(gl::arange(1, 6), {.dtype = "float32"}).item<float>(), 120);
}

TEST_F(Algorithms, CountAndFindElements) {
  const gl::Array x = matrix();
  const gl::Function odd("bool odd(int x) { return x % 2; }", "odd");
  EXPECT_EQ(gl::count_if(x, odd).item<std::int64_t>(),
            std::ranges::count_if(values, [](int value) { return value % 2; }));
  EXPECT_EQ(gl::count_if(x, {.axis = 1}).to_vector<std::int64_t>(),
            folded(1, 0L, [](long count, int value) { return count + (value != 0); }));

  const auto expect_element = [](const gl::Element& found, Ints::const_iterator expected) {
    EXPECT_EQ(found.value.item<int>(), *expected);
    EXPECT_EQ(found.position.item<std::int64_t>(), expected - values.begin());
  };
  expect_element(gl::min_element(x), std::ranges::min_element(values));
  expect_element(gl::max_element(x), std::ranges::max_element(values));
  expect_element(gl::min_element(x, nearer_there), std::ranges::min_element(values, nearer));
  expect_element(gl::max_element(x, nearer_there), std::ranges::max_element(values, nearer));

  const gl::Array small = gl::asarray(Ints{4, 1, 1, 0, 9, 9}, {2, 3});
  EXPECT_THAT(gl::argmin(small, {.axis = 1}).to_vector<std::int64_t>(), ElementsAre(1, 0));
  EXPECT_THAT(gl::argmax(small, {.axis = 0}).to_vector<std::int64_t>(), ElementsAre(0, 1, 1));
}

TEST_F(Algorithms, Scan) {
  const gl::Array x = matrix();
  Longs sums(values.begin(), values.end());
  for (int i = columns; i < rows * columns; ++i) sums[i] += sums[i - columns];
  EXPECT_EQ(gl::cumsum(x, {.axis = 0}).to_vector<std::int64_t>(), sums);
  Ints mixed(values.size());
  std::exclusive_scan(values.begin(), values.end(), mixed.begin(), 5, std::bit_xor());
  EXPECT_EQ(gl::scan(x, exclusive_or, {.exclusive = true, .initial = 5}).to_vector<int>(), mixed);
}

TEST_F(Algorithms, CountIntoBins) {
  const Ints digits = scrambled(200, 0, 9);
  Longs each(10), pairs(5);
  Ints totals(12);
  for (const int digit : digits) ++each[digit], ++pairs[digit / 2], totals[digit] += digit;
  const gl::Array x = gl::asarray(digits);
  EXPECT_EQ(gl::bincount(x).to_vector<std::int64_t>(), each);
  EXPECT_EQ(gl::bincount(x, {.weights = x, .minlength = 12}).to_vector<int>(), totals);
  EXPECT_EQ(gl::bincount(x, {.length = 30}).size(), 30);
  EXPECT_EQ(gl::histogram(x).counts.to_vector<std::int64_t>(), each);
  EXPECT_THAT(gl::histogram(x, {.bins = gl::arange(0.0, 3), .weights = x}).counts.to_vector<int>(),
              ElementsAre(0, totals[1] + totals[2]));
  EXPECT_THROW(gl::histogram(x, {.bins = 0}), gl::InvalidRequest);

  // The edges come from numbers alone, but belong with `x` and not on the newest connection.
  const gl::Connection newer = gl::local(1, "cpu");
  const auto [counts, edges] = gl::histogram(x, {.bins = 5, .range = {0, 10}});
  EXPECT_EQ(counts.to_vector<std::int64_t>(), pairs);
  EXPECT_THAT(edges.to_vector<double>(), ElementsAre(0, 2, 4, 6, 8, 10));
}

TEST_F(Algorithms, RearrangeAndConvert) {
  const gl::Array x = gl::asarray(counting<int>(6), {2, 3}), at = gl::asarray(Ints{-1, 0});
  EXPECT_THAT(gl::take(x, at).to_vector<int>(), ElementsAre(5, 0));
  EXPECT_THAT(gl::take(x, at, {.axis = 1}).to_vector<int>(), ElementsAre(2, 0, 5, 3));
  const gl::Array flat = gl::reshape(gl::transpose(x), {1, -1});
  EXPECT_EQ(flat.shape(), (Shape{1, 6}));
  EXPECT_THAT(gl::astype<float>(flat).to_vector<float>(), ElementsAre(0, 3, 1, 4, 2, 5));
}

TEST_F(Algorithms, SortStablyByValueKeyOrComparator) {
  const gl::Array x = gl::asarray(values);
  const auto order_by = [](auto less) {
    Longs order = counting<std::int64_t>(values.size());
    std::ranges::stable_sort(order, less, [](std::int64_t i) { return values[i]; });
    return order;
  };
  EXPECT_EQ(gl::argsort(x, {.descending = true}).to_vector<std::int64_t>(),
            order_by(std::greater()));
  EXPECT_EQ(gl::argsort(x, {.less = nearer_there}).to_vector<std::int64_t>(), order_by(nearer));
  EXPECT_EQ(gl::sort(gl::arange(x.size()), {.key = x}).to_vector<std::int64_t>(),
            order_by(std::less()));

  Ints sorted = values;
  for (auto row = sorted.begin(); row != sorted.end(); row += columns) {
    std::stable_sort(row, row + columns, nearer);
  }
  EXPECT_EQ(gl::sort(matrix(), {.less = nearer_there}).to_vector<int>(), sorted);
  std::ranges::sort(sorted, std::greater());
  EXPECT_EQ(gl::sort(matrix(), {.axis = std::nullopt, .descending = true}).to_vector<int>(),
            sorted);
}

TEST_F(Algorithms, MultiplyMatrices) {
  std::vector<double> product(rows * rows);
  for (int i = 0; i < rows * rows; ++i) {
    const auto left = values.begin() + i / rows * columns;
    product[i] = std::inner_product(left, left + columns, values.begin() + i % rows * columns, 0);
  }
  const gl::Array x = gl::astype(matrix(), "float64");
  EXPECT_EQ(gl::matmul(x, x.transpose()).to_vector<double>(), product);
  const gl::Array first = gl::zeros_like(x, "int32"), one = gl::zeros({1}) + 1;
  EXPECT_EQ(gl::sum(gl::sparse_matvec(x, first, first[gl::all, 0] + columns, one)).item<double>(),
            gl::sum(x).item<double>());
}

TEST_F(Algorithms, GetTheirOwnVerdictAfterASimilarCall) {
  const gl::Array x = matrix();
  EXPECT_EQ(gl::sum(x).shape(), Shape{});
  EXPECT_EQ(gl::sum(x, {.axis = {}}).shape(), x.shape());
  EXPECT_EQ(gl::sum(x, {.axis = 0}).shape(), Shape{columns});
  EXPECT_EQ(gl::sum(x, {.axis = 0, .keepdims = true}).shape(), (Shape{1, columns}));
  EXPECT_EQ(gl::sum(x, {.axis = 0, .dtype = "int32"}).dtype(), "int32");
  EXPECT_THROW(gl::sum(x, {.axis = 2}), gl::InvalidRequest);
  EXPECT_EQ(gl::reduce(x, "max").dtype(), "int32");
  EXPECT_THROW(gl::reduce(x, "mean"), gl::InvalidRequest);

  EXPECT_EQ(gl::transform({"int f(int a) { return a; }", "f"}, x).dtype(), "int32");
  EXPECT_EQ(gl::transform({"bool f(int a) { return a; }", "f"}, x).dtype(), "bool");
  const int line = __LINE__;
  const gl::Function broken("int f(int a) { return oops; }", "f");
  EXPECT_THAT([&] { gl::transform(broken, x); },
              ThrowsMessage<gl::CompileError>(HasSubstr("_test.cc:" + std::to_string(line + 1))));
  EXPECT_NO_THROW(gl::sync());
}

}  // namespace

// Compiles each kind of GPU pass, which needs no GPU.
#include <gmock/gmock.h>

#include "server/core/error.h"
#include "tests/server/support.h"

namespace gridloomd {
namespace {

class Nvrtc : public testing::Test {
 protected:
  void expect_all_to_compile(std::size_t count = 0) {
    const std::vector<Pass> passes = session.passes();
    if (count > 0) {
      EXPECT_EQ(passes.size(), count);
    }
    for (const Pass& pass : passes) {
      for (const ModuleId module : {pass.module, pass.absorber.value_or(pass.module)}) {
        const Recipe& recipe = session.planner.recipe(module);
        const Unit unit = pass_unit(recipe, DeviceKind::cuda);
        if (!has_code(recipe.form.routine)) continue;
        EXPECT_THAT(read_file(session.compiler.build(unit)), testing::HasSubstr(unit.entry));
      }
    }
  }

  Rehearsal session{pretend_gpus(2), make_nvrtc_toolchain(90)};
};

TEST_F(Nvrtc, CompilesStencilsWithEveryEdgeRule) {
  const Array large = session.zeros("large", "float32", {4000, 4000});
  const Array narrow = session.zeros("narrow", "float32", {1, 9});
  session.launch(heat_source, {Padded{large, {"wrap", "constant"}}, large});
  session.launch(heat_source, {Padded{large, {"edge", "symmetric"}}, large},
                 {.slices = {Slice{.step = 2}}});
  session.launch(heat_source, {Padded{narrow, {"reflect"}}, narrow}, {}, true);
  expect_all_to_compile(3);
}

TEST_F(Nvrtc, CompilesTheBuiltInsForEachKindOfType) {
  for (const char* type : {"bool", "uint16", "float32", "complex128"}) {
    const std::vector<Argument> x{session.zeros("x", type, {1 << 23})};
    for (const char* function : {"sum", "min", "copy"}) session.builder.call("y", {function, x});
  }
  expect_all_to_compile(12);
}

TEST_F(Nvrtc, CompilesEveryElementwiseFunction) {
  for (const char* type : {"int16", "float32", "complex128"}) {
    const Array x = session.zeros("x", type, {1 << 20});
    session.builder.call("all", {"equal", {x, x}});
    for (const std::string_view function : elementwise_functions()) {
      for (std::size_t count = 1; count <= 3; ++count) {
        try {
          session.builder.call("y", {std::string(function), std::vector<Argument>(count, x)});
        } catch (const Error&) {
          continue;
        }
        session.builder.call(
            "all", {"logical_and", {session.builder.array("all"), session.builder.array("y")}});
      }
    }
    session.builder.compute_all();
  }
  expect_all_to_compile();
}

TEST_F(Nvrtc, RunsManyStepsOfAStencilOfSlicesInOnePass) {
  session.planner.tuning().depth = 4;
  session.zeros("u", "float32", {16000, 16000});
  const auto shifted = [&](Int rows, Int columns) {
    return session.view("u", {Slice{1 + rows, 15999 + rows}, Slice{1 + columns, 15999 + columns}});
  };
  session.builder.begin_loop(400, "", {});
  session.builder.call("sum", {"multiply", {shifted(0, 0), Number{-4.0}}});
  for (const auto& [rows, columns] : {std::pair{-1, 0}, {1, 0}, {0, -1}, {0, 1}})
    session.builder.call("sum", {"add", {session.builder.array("sum"), shifted(rows, columns)}});
  session.builder.call("", {.function = "add",
                            .arguments = {shifted(0, 0), session.builder.array("sum")},
                            .in_place = true});
  session.builder.end_loop({});
  const std::vector<Pass> passes = session.passes();
  ASSERT_EQ(passes.size(), 1);
  EXPECT_EQ(session.planner.recipe(passes[0].module).calls(), 4) << passes[0].limit;
}

TEST_F(Nvrtc, CompilesSelectionsAndTheRowsOfExpressions) {
  const Array x = session.zeros("x", "float32", {1 << 17, 67});
  session.builder.call("y", {"square", {x}});
  session.builder.call("y", {"matmul", {session.builder.array("y"), session.view("x", {Int{0}})}});
  session.builder.call("flags", {"isnan", {session.builder.array("y")}});
  const Array flags = session.builder.array("flags");
  session.builder.call("z", {.function = "nonzero", .arguments = {flags}, .shape = {5}});
  session.builder.call("z", {.function = "extract", .arguments = {flags, flags}, .shape = {5}});
  expect_all_to_compile(4);
}

TEST_F(Nvrtc, CompilesEveryParameterAndTheLibrary) {
  session.launch(R"(
#include <algorithm>
#include <cmath>
#include <complex>
#define SCALE 2
constexpr double table[] = {1, 2, 3};
struct Constants { char a; struct { short b; double c; } inner; float d[2]; };
struct Best { float value; int64_t at; };
struct Better {
  static Best identity() { return {-INFINITY, INT64_MAX}; }
  Best operator()(Best a, Best b) const { return b.value > a.value ? b : a; }
};
struct Dual { double v; };
Dual sqrt(Dual x) { return {sqrt(x.v)}; }
void f(Index<1> i, const Constants& k, Out<double> y, complex<double> z, Reduce<Best, Better>& r) {
  assert(i[0] < i.extent(0));
  printf("%ld\n", i[0]);
  using namespace std::complex_literals;
  std::array<float, 2> a{1, std::move(std::make_pair(1, 2.f).second) + std::hypot(1.f, 2.f, 3.f)};
  if (z == 2.0i) std::abort();
  y = SCALE * table[k.a] + std::exp(k.inner.c) + sinf(k.d[0]) + pow(k.d[1], 2) + sqrt(Dual{2}).v +
      std::abs(std::sqrt(z) / (z + 1.0)) + std::clamp(a[1], 0.f, 1.f) + max(1, 2) + M_PI + sqrt(2) +
      min(k.a, 2L) + std::isnan(k.inner.c) + fma(k.inner.c, 2, 1) + std::max({1, 2}) + rsqrt(a[0]) + abs(k.a);
  r.add({k.d[0], i[0]});
})",
                 {Record{{true, true, 1.0, 1.0, 1.0}}, session.zeros("y", "float64", {9}),
                  Number{1.0}, session.zeros("r", "record16(float32,int64)", {})});
  expect_all_to_compile(1);
}

TEST_F(Nvrtc, CompilesChainsOfEachNumberOfAxesIntoRegisters) {
  session.planner.tuning().depth = 2;
  const std::vector<std::pair<Dims, std::string>> cases{
      {{9000}, "Near<double, 2> u"},
      {{200, 200}, "Near<double, 1, 1> u"},
      {{9000, 9000}, "Near<double, 1, 1> u"},
      {{200, 200, 200}, "Near<double, 1, 1, 1> u"}};
  for (const auto& [shape, near] : cases) {
    const std::string corner = std::string("1, 1, 1").substr(0, 3 * shape.size() - 2);
    const Array u = session.zeros("u", "float64", shape), k = session.zeros("k", "float64", {});
    session.builder.begin_loop(2, "", {});
    session.launch(
        fmt::format(
            "void f({}, double& y, Index<{}> i, double k) {{ y += k * u({}) + sin(i[0]); }}", near,
            shape.size(), corner),
        {Padded{u, {shape.size() == 2 ? "reflect" : "constant"}}, u, k}, {.slices = {Slice{1}}});
    session.builder.end_loop({});
  }
  expect_all_to_compile(cases.size());
}

// Only where there is a driver does NVRTC have a cache of its own.
TEST(NvrtcOnCuda, FindsEachTimeThatAChainLeavesItsRegisters) {
  const Unit unit{.product = Product::stream, .main = R"(extern "C" __global__ void f(int* at) {
    int table[999];
    for (int i = 0; i < 999; ++i) table[i] = at[i];
    *at = table[*at];
  })"};
  for (int i = 0; i < 2; ++i) EXPECT_EQ(make_nvrtc_toolchain(90)->compile(unit, {}).binary, "");
}

TEST_F(Nvrtc, CompilesASparseProduct) {
  session.builder.call(
      "y", {"sparse_matvec",
            {session.zeros("values", "float64", {75000, 470}),
             session.zeros("columns", "int32", {75000, 470}),
             session.zeros("lengths", "int64", {75000}), session.zeros("x", "float64", {75000})}});
  expect_all_to_compile(2);
}

TEST_F(Nvrtc, LoadsTheRimsOfOneStencilThatReachesFar) {
  const auto field = [&](const char* name) {
    return session.zeros(name, "float32", {512, 512, 512});
  };
  const std::vector<Argument> arrays{field("u"), field("y"), field("a"), field("b")};
  session.plan();  // so that the pass cannot take them for zeros
  session.launch(R"(void f(Near<float, 4, 4, 4> u, float& y, float a, float b) {
    float sum = 0;
    for (int d = -4; d <= 4; ++d) sum += d * (u(d, 0, 0) + u(0, d, 0) + u(0, 0, d));
    y = (y + a * sum) / b;
  })",
                 arrays);
  const std::vector<Pass> passes = session.passes();
  ASSERT_EQ(passes.size(), 1);
  const std::optional<Chain>& chain = session.planner.recipe(passes[0].module).form.chain;
  EXPECT_TRUE(chain && chain->tile.loads_rims) << passes[0].limit;
}

TEST_F(Nvrtc, CompilesIndexedParametersAndGroups) {
  const Array x = session.zeros("x", "float32", {5000, 3}),
              at = session.zeros("at", "int32", {5000, 4});
  session.launch(
      R"(void f(Whole<float, 2> listed, Whole<float, 2> box, Row<float> r, Random rng, Group<1> g, Shared<double> s, Sum<float> sum) {
    g.for_each([&](Index<1> i) { s[g.local()] = listed(i[0], 1) + box(i[0] / 2, 0) + rng.normal(); });
    for (float& x : r) sum.add(x += s[rng.below(g.size())]);
  })",
      {WithFootprint{x, {}, at}, WithFootprint{x, {{{.follows = 0, .divisor = 2, .high = 0}, {}}}},
       x, Number{Int{1}}, Number{Int{100}}, Number{Int{9000}},
       session.zeros("sum", "float32", {})});
  expect_all_to_compile(1);
}

TEST_F(Nvrtc, CompilesScattersIntoFewCellsAndIntoMany) {
  const Array at = session.zeros("at", "int32", {1 << 23});
  for (const Int bins : {200, 1 << 26}) {
    session.launch(
        R"(struct Pair { double a, b; };
      struct First {
        static Pair identity() { return {9, 9}; }
        Pair operator()(Pair x, Pair y) const { return x.a < y.a ? x : y; }
      };
      void f(int at, Scatter<int64_t, 1> a, Scatter<complex<float>, 1> b, Scatter<int8_t, 1, Assign> c, Scatter<Pair, 1, First> d) {
        a(at).add(1), b(at).add(2), c(at) = 3, d(at).add({1, 2});
      })",
        {at, session.zeros("a", "int64", {bins}), session.zeros("b", "complex64", {bins}),
         session.zeros("c", "int8", {bins}), session.zeros("d", "record16", {bins})});
  }
  expect_all_to_compile(6 + 9);
}

TEST_F(Nvrtc, CompilesTheAlgorithms) {
  const Array x = session.zeros("x", "float64", {9000, 90}),
              at = session.zeros("at", "int32", {9000});
  for (const char* function : {"sum", "argmax", "count_if", "scan", "sort", "argsort"})
    session.builder.call("y", {function, {x}, std::vector<Int>{0}});
  for (const char* function : {"argmin", "scan", "argsort"})
    session.builder.call("y", {function, {at}});
  session.builder.call("y", {"take", {x, at}, std::vector<Int>{0}});
  session.builder.call("y", {"matmul", {at, at}});
  session.builder.call(
      "edges",
      {.function = "histogram_edges", .arguments = {Number{0.0}, Number{1.0}}, .shape = {9}});
  session.builder.call("y", {"histogram", {x, session.builder.array("edges")}});
  session.builder.call(
      "y", {"sort", {at}, {}, KernelSource{"f", "bool f(int a, int b) { return a % 3 < b % 3; }"}});
  expect_all_to_compile();
}

TEST_F(Nvrtc, CompilesAChainThatEndsInSums) {
  session.planner.tuning().depth = 2;
  const Array u = session.zeros("u", "float32", {9000, 9000});
  const Array sum = session.zeros("sum", "float64", {}),
              peak = session.zeros("peak", "float32", {});
  session.launch(heat_source, {u, u});
  session.launch(
      "void f(Near<float, 1, 1> u, Sum<double> s, Max<float> m) { s.add(u(1, 0)); m.add(u(0, 1)); "
      "}",
      {u, sum, peak});
  expect_all_to_compile(1);
}

TEST(NvrtcToolchain, GivesUpAChainIfAnyOfItsEntriesNeedsALargeStack) {
  const std::string small = "__global__ void small(int* x) { *x = 1; }\n",
                    large = R"(__global__ void large(int* x) {
                      int table[100] = {};
                      for (int i = 0; i < x[0]; ++i) ++table[x[i]];
                      *x = table[x[1]];
                    })";
  const auto binary_of = [](const std::string& main) {
    return make_nvrtc_toolchain(90)
        ->compile({.product = Product::stream, .main = main}, {})
        .binary.value();
  };
  EXPECT_NE(binary_of(small), "");
  EXPECT_EQ(binary_of(small + large), "");
  EXPECT_EQ(binary_of(large + small), "");
}

TEST(GpuPlan, ConjugateGradientsTakeTwoPassesAStep) {
  Rehearsal session{pretend_gpus(1), make_nvrtc_toolchain(90)};
  const auto field = [&](const char* name) { return session.zeros(name, "float64", {4096, 4096}); };
  const auto number = [&](const char* name) { return session.zeros(name, "float64", {}); };
  const Array x = field("x"), r = field("r"), p = field("p");
  number("start");
  session.builder.begin_loop(200, "", std::vector<Builder::State>{{"rr", "start"}});
  const Array ap = field("ap"), pap = number("pap"), next = number("next"),
              rr = session.builder.array("rr");
  session.launch(R"(void f(Near<double, 1, 1> p, Out<double> ap, Sum<double> pap) {
    const double value = 4 * p(0, 0) - p(-1, 0) - p(1, 0) - p(0, -1) - p(0, 1);
    ap = value;
    pap.add(p(0, 0) * value);
  })",
                 {p, ap, pap});
  session.launch(
      R"(void f(double& x, double& r, double p, double ap, double rr, double pap, Sum<double> next) {
    x += rr / pap * p;
    r -= rr / pap * ap;
    next.add(r * r);
  })",
      {x, r, p, ap, rr, pap, next});
  session.launch("void f(double& p, double r, double next, double rr) { p = r + next / rr * p; }",
                 {p, r, next, rr});
  session.builder.end_loop(std::vector<std::string>{"next"});
  const Plan plan = session.plan();
  EXPECT_EQ(std::ranges::count_if(plan, [](auto& i) { return std::holds_alternative<Pass>(i); }),
            2 * 10 + 1);
  EXPECT_LT(session.planner.peak(), 5 * 8 * product(x.shape()));
}

TEST_F(Nvrtc, AProbeTellsWhatAKernelCanDo) {
  const auto traits = [&](const std::string& body) {
    const KernelSource source{"f", "void f(Near<int, 2, 2, 2> u, int& y) {" + body + "}"};
    return session.advice.traits(
        make_kernel(source, [&](auto& own) { return session.compiler.inspect(own); }));
  };
  const KernelTraits star = traits("y = u(-1, 0, 0) + u(0, 2, 0) / u(0, 0, 0) ;");
  EXPECT_TRUE(star.harmless);
  EXPECT_EQ(star.parameters[0].below, (Dims{1, 0, 0}));
  EXPECT_EQ(star.parameters[0].above, (Dims{0, 2, 0}));
  EXPECT_FALSE(star.parameters[0].diagonal || star.parameters[1].reads_start);
  const KernelTraits box = traits("y += y > 0 ? u(1, -1, 0) : pow(y, 0.3);");
  EXPECT_TRUE(box.harmless && box.parameters[0].diagonal && box.parameters[1].reads_start);
  for (const char* body : {"y = u(y, 0, 0);", "assert(y > 0);", "printf(\"y\");"})
    EXPECT_FALSE(traits(body).pure) << body;
  for (const char* body :
       {"while (y % 7) y = 3 * y + 1;", "int t[] = {4, y, 9, 2 * y, 1}; y = t[y];"}) {
    EXPECT_TRUE(traits(body).pure && !traits(body).harmless) << body;
  }
}

TEST_F(Nvrtc, NamesTheUsersFileAndLine) {
  EXPECT_THAT(
      [&] {
        session.compiler.inspect({"f", "\nvoid f(int& y) { y = absent; }", false, "my.py", 40});
      },
      testing::ThrowsMessage<Error>(testing::HasSubstr("my.py:41: error")));
}

}  // namespace
}  // namespace gridloomd

// A pass as the daemon generates them. Building it puts the kernels' headers before the compiler's
// warnings and the linter, which never see what is compiled at run time.
#include "kernels/builtins.h"
#include "kernels/cpu/sweep.h"

namespace {

void blur(Index<1> i, Near<float, 1> u, Out<float> y, float k, Sum<float> total) {
  assert(i[0] >= 0);
  y = k * (u(-1) + u(1));
  total.add(u(0));
}

using namespace gridloom;
constexpr abi::Stride unit = abi::Stride::unit;
using Sample =
    Pass<abi::Loops{1, {0}, false, 0, 1, 1}, 16, 48,
         List<Whereabouts<Index<1>>, Window<Near<float, 1>, 0, unit, false, abi::Edge::wrap>,
              Element<float, 5, unit, abi::Start::none, true>, Constant<float, 9>,
              Reduction<Sum<float>, 11, 0>>,
         List<Call<blur, 0, 1, 2, 3, 4>, Call<builtin::assign<float>, 2, 3>>>;
static_assert(signature_of(blur).parameters[1].radius[0] == 1);

}  // namespace

GRIDLOOM_ENTRIES(sample, Sample)

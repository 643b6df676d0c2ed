// Each worker packs the flagged elements of its run, and sends them to the result's holders.
#include "server/worker/collectives.h"
#include "server/worker/routines/routine.h"

namespace gridloomd {
namespace {

constexpr Int least_span = 1024;

// Hands on what the workers have packed. Worker i has the result from starts[i] to starts[i + 1].
void deliver(const RoutineRun& run, char* packed, const std::vector<Int>& starts, char* result) {
  const int worker = run.site.worker;
  const bool all_have_all = run.routine().work.replicated;
  const auto run_of = [&](int peer) {
    return Box{{starts[all_have_all ? 0 : peer]}, {starts[all_have_all ? 1 : peer + 1]}};
  };
  Runs out{packed}, in{result};
  const auto add = [&](Runs& runs, const Box& own, const Box& other, int peer) {
    const Box both = intersection(own, other);
    const bool moves = !both.empty() && (peer == worker || !all_have_all);
    runs.add(moves ? both.low[0] - own.low[0] : 0, moves ? both.volume() : 0);
  };
  for (int peer = 0; peer < run.site.workers; ++peer) {
    add(out, run_of(worker), run.pass.bindings[1].parts->box_of(peer), peer);
    add(in, run.box_of(1), run_of(peer), peer);
  }
  exchange(run.site, out, in, run.size_of(1));
}

}  // namespace

void select(const RoutineRun& run) {
  const Box box = run.box(), held = run.box_of(1);
  Launcher launcher = run.launcher();
  const Int lanes = launcher.on_gpu() ? 32 : 1, size = run.size_of(1);
  const Strided flags = run.fields.to_read(0).shifted(box.low);
  const Strided from = run.operands() > 2 ? run.fields.to_read(2).shifted(box.low)
                                          : Strided{std::uintptr_t(box.low[0]), {1}};
  abi::Select job{flags.origin, from.origin, flags.strides[0], from.strides[0], box.volume()};
  job.span = round_up(std::max<Int>(job.length * lanes / launcher.threads(), 1), least_span);
  job.parts = ceil_div(job.length, job.span);

  const Block counts = run.site.pool.take(job.parts * Int{sizeof(Int)});
  job.places = reinterpret_cast<abi::Int*>(counts.get());
  launcher.run(abi::Select::count, job, job.parts * lanes, job.span);
  const auto starts_of = [](std::vector<Int> lengths, Int most) {
    lengths.push_back(0);
    for (Int sum = 0; Int& length : lengths) sum = std::min(sum + std::exchange(length, sum), most);
    return lengths;
  };
  const Int wanted = run.pass.bindings[1].parts->shape[0];
  const std::vector<Int> places = starts_of(downloaded(run.site, counts.get(), job.parts), wanted);
  const bool is_alone = run.routine().work.replicated || run.site.workers == 1;
  const std::vector<Int> starts = starts_of(
      is_alone ? std::vector{places.back()} : all_gather(run.site, places.back()), wanted);

  char* const result = reinterpret_cast<char*>(run.fields.to_write(1).shifted(held.low).origin);
  const bool is_direct = is_alone && run.pass.bindings[1].parts->replicated;
  const Block packed = run.site.pool.take(is_direct ? 0 : places.back() * size),
              bounds = uploaded(run.site, places);
  job.places = reinterpret_cast<abi::Int*>(bounds.get());
  job.to = is_direct ? result : packed.get();
  launcher.run(abi::Select::pack, job, job.parts * lanes, job.span);
  if (!is_direct) deliver(run, packed.get(), starts, result);

  const Box rest = intersection(held, {{starts.back()}, {wanted}});
  if (!rest.empty())
    run.site.device.zero(result + (rest.low[0] - held.low[0]) * size, rest.volume() * size);
}

}  // namespace gridloomd

// A worker's block of a matrix product, a panel of the inner axis at a time.
#include "server/plan/placement.h"
#include "server/worker/routines/routine.h"

namespace gridloomd {
namespace {

// Nothing if a BLAS cannot read it as it lies.
std::optional<Gemm::Matrix> as_matrix(const Strided& elements, const Box& box, int size) {
  for (const int outer : {0, 1}) {
    const int inner = 1 - outer;
    const Int pitch = box.extent(outer) > 1 ? elements.strides[outer] / size : box.extent(inner);
    if ((box.extent(inner) == 1 || elements.strides[inner] == size) && pitch >= box.extent(inner))
      return Gemm::Matrix{elements.at(box.low), pitch, outer == 1};
  }
  return std::nullopt;
}

// What this worker needs of one factor. Making it is collective.
class Panel {
 public:
  Panel(const RoutineRun& run, int factor, const Split& split) {
    const View& view = run.pass.bindings[factor].view;
    const Shard& shard = run.holdings.shard(view.buffer);
    const int size = shard.element_size();
    const Need need{split,
                    view,
                    Margin::none(2),
                    {{{.follows = 1 - factor, .high = 0}, {.follows = 2 * factor, .high = 0}}}};
    const Box box = need.box_of(run.site.worker);
    const Box whole = need.footprint.of(split.box_of(run.site.worker), view.shape());
    Strided elements = shard.elements().viewed(view);
    const std::optional<Margin> halo = halo_for(need, shard.layout(), run.site.workers);
    if (!halo || !halo->empty()) {
      elements = gathered_.emplace(run.site.pool, box, view, size).elements;
      Route(need, shard.layout(), Direction::gather, run.site)
          .move(run.site, shard, elements, Box::of(shard.layout().shape));
    }
    if (whole.empty()) return;
    if (!as_matrix(elements, whole, size)) {
      const Strided dense =
          packed_.emplace(run.site.pool, whole, View::whole({}, view.shape()), size).elements;
      copy(run.site, dense, std::exchange(elements, dense), whole, size);
    }
    matrix = *as_matrix(elements, whole, size);
  }

  Gemm::Matrix matrix{};

 private:
  std::optional<Window> gathered_, packed_;
};

}  // namespace

void matmul(const RoutineRun& run) {
  const Routine& routine = run.routine();
  Split split = Split::like(routine.work);
  for (Int first = 0; first < routine.work.shape[0]; first += routine.panel) {
    split.range.low[0] = first;
    split.range.high[0] = std::min(first + routine.panel, routine.work.shape[0]);
    const Panel a(run, 0, split), b(run, 1, split);
    const Box own = split.box_of(run.site.worker);
    if (own.empty()) continue;
    const Strided& c = run.fields.to_write(2);
    const Gemm::Matrix result{c.at(run.box_of(2).low),
                              std::max(c.strides[1] / run.size_of(2), own.extent(2))};
    run.site.device.matmul()({routine.plain_type, own.extent(1), own.extent(2), own.extent(0),
                              a.matrix, b.matrix, result, first > 0});
  }
}

}  // namespace gridloomd

// Moves elements between an array and its flat form. A worker's run of that is a few boxes.
#include "server/worker/routines/routine.h"

namespace gridloomd {

void reshape(const RoutineRun& run) {
  const int flat = run.pass.bindings[1].parts->shape.size() == 1 ? 1 : 0;
  const Layout &boxes = *run.pass.bindings[1 - flat].parts, &runs = *run.pass.bindings[flat].parts;
  const int worker = run.site.worker;
  const Dims none = Dims::filled(boxes.shape.size(), 0);
  const auto boxes_of = [&](int peer) {
    return boxes_of_run(boxes.shape, runs.box_of(peer).low[0], runs.box_of(peer).volume());
  };

  Transfers transfers;
  const auto add = [&](std::vector<Transfer>& list, int peer, const Box& points) {
    if (!points.empty()) list.push_back({peer, points, none});
  };
  for (const Box& box : boxes_of(worker)) {
    for (const int peer :
         boxes.replicated ? std::vector{worker} : boxes.holders(box, run.site.workers))
      add(transfers.wanted, peer, intersection(box, boxes.box_of(peer)));
  }
  for (int peer = 0; peer < runs.cells() && !boxes.replicated; ++peer) {
    for (const Box& box : peer == worker ? std::vector<Box>{} : boxes_of(peer))
      add(transfers.held, peer, intersection(box, boxes.box_of(worker)));
  }

  const Strided& line = run.fields.to_read(flat);
  Strided unflattened{line.origin, Frame::dense(Box::of(boxes.shape), 1).strides};
  for (Int& stride : unflattened.strides) stride *= line.strides[0];
  start_transfers(run.site, transfers, flat == 1 ? Direction::gather : Direction::scatter,
                  run.fields.to_read(1 - flat), unflattened, Box::of(boxes.shape), run.size_of(0),
                  true)();
}

}  // namespace gridloomd

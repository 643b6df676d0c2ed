#include "server/worker/pass_run.h"

#include <algorithm>
#include <chrono>

#include "server/plan/overlap.h"
#include "server/worker/posting.h"
#include "server/worker/routines/routine.h"

namespace gridloomd {
namespace {

Dims first_point(const Box& box, const Range& range) {
  Dims first = box.low;
  for (int axis = 0; axis < box.axes(); ++axis) {
    first[axis] =
        range.box.low[axis] + round_up(box.low[axis] - range.box.low[axis], range.step[axis]);
  }
  return first;
}

Box counted(const Box& box, const Dims& first, const Range& range) {
  Dims counts = first;
  for (int axis = 0; axis < box.axes(); ++axis) {
    counts[axis] = ceil_div(box.high[axis] - first[axis], range.step[axis]);
  }
  return Box::of(counts);
}

// The key of a Random. Its seed may be followed by steps to add to the innermost loop's.
abi::Word key_for(const std::vector<abi::Word>& seed, PassRun::LoopSteps steps) {
  abi::Word key = seed[0];
  for (const auto& loop : steps) {
    // SplitMix64's mixing.
    for (const abi::Word factor : {0xbf58476d1ce4e5b9, 0x94d049bb133111eb})
      key = (key ^ key >> 31) * factor + 1;
    key += loop.second + (&loop == &steps.back() ? seed[1] : 0);
  }
  return key;
}

}  // namespace

PassRun::PassRun(const Pass& pass, Site& site, Holdings& holdings)
    : pass_(pass),
      site_(site),
      holdings_(holdings),
      loaded_(holdings.modules.at(pass.module)),
      form_(loaded_.form),
      fields_(pass, form_, site, holdings),
      first_(first_point(pass.split.box_of(site.worker), pass.range)),
      chunks_(counted(pass.split.box_of(site.worker), first_, pass.range), pass.piece_points),
      arguments_(form_.words) {
  if (pass.overlaps) {
    const Box interior = interior_of(
        pass, form_, site.worker,
        [&](BufferId buffer) -> const Layout& { return holdings.shard(buffer).layout(); });
    chunks_ = {interior.shifted(-first_), pass.piece_points};
    for (const Box& rim : difference(pass.split.box_of(site.worker), interior))
      rims_.emplace_back(rim.shifted(-first_), pass.piece_points);
  }
  for (std::size_t i = 0; i < form_.fields.size(); ++i) {
    const std::vector<abi::Word>& constant = pass.bindings[i].constant;
    std::ranges::copy(constant, arguments_.words() + form_.fields[i].first_constant());
  }
  abi::Header& header = arguments_.header();
  std::ranges::copy(pass.range.extent, header.extent);
  std::ranges::copy(pass.range.step, header.step);
  std::ranges::copy(pass.range.box.high, header.stop);
  header.echoes = pass.split.layout.replicated && site.worker > 0;
  header.silent = header.echoes || pass.is_dry;
  header.signals = site.signals;
  header.heeds_faults = pass.heeds_faults;
}

void PassRun::begin(LoopSteps steps) {
  fields_.begin(arguments_.words());
  for (std::size_t i = 0; i < form_.fields.size(); ++i) {
    const Binding& binding = pass_.bindings[i];
    abi::Word* const word = arguments_.words() + form_.fields[i].word;
    if (form_.fields[i].kind == FieldKind::random) *word = key_for(binding.constant, steps);
    for (const auto& [counter, step] : steps) {
      if (binding.counter == counter) *word = step + binding.constant[0];
    }
  }
  if (form_.partial_size > 0) totals_.emplace(pass_, loaded_, site_, holdings_, arguments_);
}

void PassRun::run_piece(Int piece, abi::Fault* fault, abi::Word tag) {
  arguments_.header().fault = fault;
  arguments_.header().tag = tag;
  if (form_.routine != RoutineKind::none)
    return run_routine(
        {site_, holdings_, pass_, fields_, loaded_.module.get(), arguments_.header()});

  const Int begin = chunks_.size() * piece / pass_.pieces,
            end = chunks_.size() * (piece + 1) / pass_.pieces;
  if (pass_.absorber) {
    std::vector<Box> boxes;
    for (Int chunk = begin; chunk < end; ++chunk) boxes.push_back(chunks_[chunk]);
    return post(std::move(boxes));
  }
  for (Int chunk = begin; chunk < end; ++chunk)
    visit(chunks_[chunk], rims_.empty() && chunk + 1 == chunks_.size());
  if (!pass_.overlaps || piece + 1 < pass_.pieces) return;
  fields_.await_halos();
  for (const Chunks& rim : rims_) {
    for (Int i = 0; i < rim.size(); ++i)
      visit(rim[i], &rim == &rims_.back() && i + 1 == rim.size());
  }
}

void PassRun::post(std::vector<Box> boxes) {
  const auto field = std::ranges::find_if(
      form_.fields, [](const FieldForm& each) { return each.mode == abi::ScatterMode::post; });
  const Shard& cells = holdings_.shard(pass_.bindings[field - form_.fields.begin()].view.buffer);
  post_updates(site_,
               {*loaded_.module, *holdings_.modules.at(*pass_.absorber).module, arguments_,
                [this](const Box& box) { visit(box, false); }, cells, pass_.update_size},
               std::move(boxes));
}

void PassRun::visit(const Box& counts, bool is_last) {
  abi::Header& header = arguments_.header();
  for (int axis = 0; axis < counts.axes(); ++axis) {
    header.first[axis] = first_[axis] + counts.low[axis] * header.step[axis];
    header.count[axis] = counts.extent(axis);
  }
  bind_arrays(header);
  const std::vector<Window> rows = bind_scratch_rows();
  const auto run = [&] {
    totals_ ? totals_->visit(is_last) : void(loaded_.module->run(arguments_));
  };
  if (!site_.measures || pass_.split.layout.replicated) return run();

  site_.device.synchronize();
  const auto start = std::chrono::steady_clock::now();
  run();
  site_.device.synchronize();
  site_.seconds += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  site_.points += double(counts.volume());
}

std::vector<Window> PassRun::bind_scratch_rows() {
  std::vector<Window> copies;
  for (int i = 0; i < std::ssize(form_.fields) && pass_.is_dry; ++i) {
    const FieldForm& form = form_.fields[i];
    if (!form.is_scratch) continue;
    const Binding& binding = pass_.bindings[i];
    Box points = arguments_.box(first_.size());
    for (int axis = 0; axis < points.axes(); ++axis)
      points.high[axis] = points.low[axis] + points.extent(axis) * pass_.range.step[axis];
    const Box box = intersection(binding.footprint.of(points, binding.view.shape()),
                                 pass_.need_of(binding).box_of(site_.worker));
    const Strided& elements =
        copies.emplace_back(site_.pool, box, binding.view, form.size).elements;
    copy(site_, elements, fields_.to_read(i), box, form.size);
    elements.bind(arguments_.words() + form.word, abi::read_word);
  }
  return copies;
}

void PassRun::bind_arrays(abi::Header& header) {
  // Kernels that cannot tell where they are start from 0, and outer axes join the innermost as long
  // as every array is contiguous across them.
  Dims start = Dims::filled(first_.size(), 0);
  if (!form_.knows_position()) {
    for (int axis = 0; axis < start.size(); ++axis)
      start[axis] = std::exchange(header.first[axis], 0);
    const int inner = form_.inner();
    for (int depth = start.size() - 2; depth >= 0; --depth) {
      const int axis = form_.order[depth];
      bool joins = true;
      for (int i = 0; i < std::ssize(form_.fields); ++i) {
        const Dims& strides = fields_.to_read(i).strides;
        joins &= !is_swept(i) || strides[axis] == strides[inner] * header.count[inner];
      }
      if (!joins) break;
      header.count[inner] *= std::exchange(header.count[axis], 1);
    }
  }
  std::uintptr_t alignment = 0;
  for (int i = 0; i < std::ssize(form_.fields); ++i) {
    if (!is_swept(i)) continue;
    const FieldForm& form = form_.fields[i];
    if (form.kind != FieldKind::element) {
      // A worker's private cells start with its own first copy.
      const bool is_private =
          form.kind == FieldKind::scatter && form.mode != abi::ScatterMode::post;
      const Int copy =
          is_private ? holdings_.shard(pass_.bindings[i].view.buffer).owned().low[0] : 0;
      fields_.to_read(i).shifted({copy}).bind(arguments_.words() + form.word, abi::read_word);
      continue;
    }
    for (const int which : {abi::read_word, abi::write_word}) {
      if (which == abi::write_word && !form.stores) continue;
      const Strided place =
          (which == abi::read_word ? fields_.to_read(i) : fields_.to_write(i)).shifted(start);
      place.bind(arguments_.words() + form.word, which);
      if (form_.pack == 1 || form.stride != abi::Stride::unit) continue;
      alignment |= place.shifted(arguments_.box(start.size()).low).origin;
      for (int axis = 0; axis < start.size(); ++axis) {
        if (axis != form_.inner() && header.count[axis] > 1) alignment |= place.strides[axis];
      }
    }
  }
  header.packed = alignment % 16 == 0;
}

void PassRun::end() {
  fields_.end();
  if (totals_) totals_->finish();
  totals_.reset();
}

}  // namespace gridloomd

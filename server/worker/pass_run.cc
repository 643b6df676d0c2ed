#include "server/worker/pass_run.h"

#include "server/plan/overlap.h"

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

}  // namespace

PassRun::PassRun(const Pass& pass, Site& site, Holdings& holdings)
    : pass_(pass),
      site_(site),
      holdings_(holdings),
      loaded_(holdings.modules.at(pass.module)),
      form_(loaded_.form),
      fields_(pass.bindings.size()),
      first_(first_point(pass.split.box_of(site.worker), pass.range)),
      chunks_(counted(pass.split.box_of(site.worker), first_, pass.range), pass.piece_points),
      arguments_(form_.words) {
  const auto layout_of = [&](BufferId buffer) -> const Layout& {
    return holdings.shard(buffer).layout();
  };
  for (const auto* halos : {&pass.halos, &pass.halos_ahead}) {
    for (const Halo& halo : *halos) {
      const Layout& layout = layout_of(halo.buffer);
      halos_.emplace_back(halo, Route(Need::halo(halo.buffer, layout, halo.margin), layout,
                                      Direction::gather, site));
    }
  }
  if (pass.overlaps) {
    const Box interior = interior_of(pass, form_, site.worker, layout_of);
    chunks_ = {interior.shifted(-first_), pass.piece_points};
    for (const Box& rim : difference(pass.split.box_of(site.worker), interior))
      rims_.emplace_back(rim.shifted(-first_), pass.piece_points);
  }
  const int axes = pass.range.extent.size();
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    const Binding& binding = pass.bindings[i];
    const FieldForm& form = form_.fields[i];
    const int skipped = form.kind == FieldKind::window ? abi::stride_word + axes : 0;
    std::copy(binding.constant.begin(), binding.constant.end(),
              arguments_.words() + form.word + skipped);
    if (binding.access != Access::staged) continue;
    const Layout& layout = holdings.shard(binding.view.buffer).layout();
    fields_[i].gather.emplace(pass.need_of(binding), layout, Direction::gather, site);
    if (form.stores)
      fields_[i].scatter.emplace(pass.need_of(binding), layout, Direction::scatter, site);
  }
  abi::Header& header = arguments_.header();
  std::copy_n(pass.range.extent.begin(), axes, header.extent);
  std::copy_n(pass.range.step.begin(), axes, header.step);
  header.silent = pass.split.layout.replicated && site.worker > 0;
}

void PassRun::begin(const StepOf& step_of) {
  const bool at_once = !pass_.overlaps && halos_.size() == 1 && pass_.halos_ahead.empty();
  for (const auto& [halo, route] : halos_) holdings_.refresh_halo(halo, route, at_once);
  if (!pass_.overlaps) await_halos();
  for (int i = 0; i < std::ssize(fields_); ++i) {
    const Binding& binding = pass_.bindings[i];
    if (binding.counter)
      arguments_.words()[form_.fields[i].word] = step_of(*binding.counter) + binding.constant[0];
    if (is_swept(i)) locate(i);
  }
  if (form_.partial_size > 0) totals_.emplace(pass_, loaded_, site_, holdings_, arguments_);
}

void PassRun::await_halos() {
  for (const Halo& halo : pass_.halos) holdings_.await_halo(halo.buffer);
}

void PassRun::locate(int index) {
  const Binding& binding = pass_.bindings[index];
  Field& field = fields_[index];
  const Shard& shard = holdings_.shard(binding.view.buffer);
  if (binding.access != Access::staged) {
    field.read = field.write = shard.elements().viewed(binding.view);
    if (binding.access == Access::direct) return;
    const std::vector<Box> kept = difference(shard.owned(), binding.view.image(pass_.range.box));
    field.flipped = copy_shard(site_, shard, shard.room(), kept);
    field.write = field.flipped->elements().viewed(binding.view);
    return;
  }

  const Box& box = field.gather->box();
  Window& window =
      binding.window == WindowId::none
          ? field.window.emplace(site_.pool, box, binding.view, shard.element_size())
          : holdings_.windows
                .try_emplace(binding.window, site_.pool, box, binding.view, shard.element_size())
                .first->second;
  if (form_.fills_window(form_.fields[index])) {
    field.gather->move(site_, shard, window.elements, shard.changed_since(window.version));
    window.version = shard.version();
  }
  field.read = field.write = window.elements;
}

void PassRun::run_piece(Int piece, abi::Fault* fault, abi::Word tag) {
  arguments_.header().fault = fault;
  arguments_.header().tag = tag;
  const Int end = chunks_.size() * (piece + 1) / pass_.pieces;
  for (Int chunk = chunks_.size() * piece / pass_.pieces; chunk < end; ++chunk)
    visit(chunks_[chunk], rims_.empty() && chunk + 1 == chunks_.size());
  if (!pass_.overlaps || piece + 1 < pass_.pieces) return;
  await_halos();
  for (const Chunks& rim : rims_) {
    for (Int i = 0; i < rim.size(); ++i)
      visit(rim[i], &rim == &rims_.back() && i + 1 == rim.size());
  }
}

void PassRun::visit(const Box& counts, bool is_last) {
  abi::Header& header = arguments_.header();
  for (int axis = 0; axis < counts.axes(); ++axis) {
    header.first[axis] = first_[axis] + counts.low[axis] * header.step[axis];
    header.count[axis] = counts.extent(axis);
  }
  bind_arrays(header);
  if (totals_) return totals_->visit(is_last);
  loaded_.module->run(arguments_);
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
      for (int i = 0; i < std::ssize(fields_); ++i) {
        const Dims& strides = fields_[i].read.strides;
        joins &= !is_swept(i) || strides[axis] == strides[inner] * header.count[inner];
      }
      if (!joins) break;
      header.count[inner] *= std::exchange(header.count[axis], 1);
    }
  }
  std::uintptr_t alignment = 0;
  for (int i = 0; i < std::ssize(fields_); ++i) {
    if (!is_swept(i)) continue;
    const FieldForm& form = form_.fields[i];
    for (const int which : {abi::read_word, abi::write_word}) {
      if (which == abi::write_word && !form.stores) continue;
      const Strided place =
          (which == abi::read_word ? fields_[i].read : fields_[i].write).shifted(start);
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
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    Field& field = fields_[i];
    const Binding& binding = pass_.bindings[i];
    const bool reduces = form_.fields[i].kind == FieldKind::reduction;
    if ((form_.fields[i].stores || reduces) && binding.access != Access::none) {
      Shard& shard = holdings_.shard(binding.view.buffer);
      const Box written = binding.view.image(reduces ? binding.view.box() : pass_.range.box);
      if (field.flipped) shard.adopt(std::move(*field.flipped));
      if (field.scatter) field.scatter->move(site_, shard, field.write, written);
      shard.note_write(written);
    }
    field.flipped.reset();
    field.window.reset();
  }
  if (totals_) totals_->finish();
  totals_.reset();
}

}  // namespace gridloomd

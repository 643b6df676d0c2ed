#include "server/plan/cache_tiles.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "server/plan/group.h"

namespace gridloomd {
namespace {

// What starting a row, and starting a stage, cost in cells.
constexpr double row_cells = 96, stage_cells = 2000;
// A slab has enough cells to repay starting a stage, but leaves the cache room for many.
constexpr double most_slab_cells = 32768, cache_bytes_per_slab_cell = 128;

const Margin* need_of(const Chain& chain, const ChainStage& stage) {
  for (const ChainUse& use : stage.uses) {
    if (use.result != absent) return &chain.values[use.result].need;
  }
  return nullptr;
}

// From the last stage back. Leading by the reach below too lets a value's buffer be used again.
std::vector<Lead> find_leads(const Chain& chain) {
  std::vector<Lead> leads(chain.values.size(), {0, std::numeric_limits<Int>::max()});
  for (auto stage = chain.stages.rbegin(); stage != chain.stages.rend(); ++stage) {
    Int lead = 0;
    for (const ChainUse& use : stage->uses) {
      if (use.result != absent) lead = std::max(lead, leads[use.result].written);
    }
    for (const ChainUse& use : stage->uses) {
      if (use.result != absent) leads[use.result].written = lead;
      if (use.value == absent) continue;
      Lead& read = leads[use.value];
      read.written = std::max(read.written, lead + std::max(use.below[0], use.above[0]));
      read.oldest = std::min(read.oldest, lead - use.below[0]);
    }
  }
  for (Lead& lead : leads) lead.oldest = std::min(lead.oldest, lead.written);
  return leads;
}

class TileSearch {
 public:
  TileSearch(const Chain& chain, const Box& own, const Dims& shape, Int cache_bytes, int threads)
      : chain_(chain),
        own_(own),
        shape_(shape),
        cache_bytes_(double(cache_bytes)),
        threads_(threads),
        parts_(shape),
        no_margin_(Margin::none(shape.size())) {
    for (const ChainStage& stage : chain.stages) {
      if (const Margin* need = need_of(chain, stage)) needs_.push_back(need);
    }
    const Scratch scratch = assign_scratch(chain);
    cached_ = scratch.buffers;
    for (std::size_t i = 0; i < chain.values.size(); ++i) {
      if (chain.values[i].load != absent && scratch.buffer_of[i] == absent)
        cached_.push_back({chain.values[i].size, 1, scratch.leads[i]});
    }
  }

  // Tries ever more parts on each axis.
  void search(int axis) {
    if (axis == shape_.size()) return judge();
    for (Int parts = 1; parts <= own_.extent(axis); parts += parts / 2 + 1) {
      parts_[axis] = parts;
      search(axis + 1);
      if (own_.extent(axis) / parts < 8) break;
    }
  }

  std::optional<CacheTiles> best;

 private:
  // Of one tile and this margin, on average.
  double extent(const Margin& margin, int axis) const {
    const bool is_closed = own_.extent(axis) == shape_[axis] && !chain_.halo.wraps[axis];
    const double sides = double(parts_[axis] - (is_closed ? 1 : 0)) / double(parts_[axis]);
    return double(ceil_div(own_.extent(axis), parts_[axis])) +
           sides * double(margin.below[axis] + margin.above[axis]);
  }

  double cells(const Margin& margin, double row_allowance) const {
    double cells = 1;
    for (int axis = 0; axis < shape_.size(); ++axis)
      cells *= extent(margin, axis) + (axis + 1 == shape_.size() ? row_allowance : 0);
    return cells;
  }

  void judge() {
    const double widest = cells(chain_.halo, 0), planes = extent(chain_.halo, 0);
    const double slab_cells = std::min(cache_bytes_ / cache_bytes_per_slab_cell, most_slab_cells);
    const Int slab = Int(std::ceil(slab_cells * planes / widest));
    double bytes = 0;
    for (const auto& [element_size, parts, lead] : cached_)
      bytes += element_size * widest * std::min(double(lead.planes(slab)) / planes, 1.0);
    if (bytes > cache_bytes_) return;
    const Int tiles = product(parts_);
    CacheTiles tried{parts_, slab, 0, widest * double(tiles) / double(own_.volume())};
    const double starts = stage_cells * std::ceil(planes / double(slab)),
                 turns = double(round_up(tiles, threads_));
    // Most cuts would lose even without margins.
    const double bare = cells(no_margin_, row_cells) + starts;
    if (best && best->cells <= double(needs_.size()) * bare * turns) return;
    for (const Margin* need : needs_) tried.cells += cells(*need, row_cells) + starts;
    tried.cells *= turns;
    if (best && best->cells <= tried.cells) return;
    for (int axis = 0; axis < shape_.size(); ++axis)
      tried.extents[axis] = ceil_div(own_.extent(axis), parts_[axis]);
    best = tried;
  }

  const Chain& chain_;
  Box own_;
  Dims shape_;
  double cache_bytes_;
  int threads_;
  Dims parts_;
  Margin no_margin_;
  std::vector<const Margin*> needs_;   // of the stages with results
  std::vector<ScratchBuffer> cached_;  // and the inputs
};

}  // namespace

Scratch assign_scratch(const Chain& chain) {
  std::vector<int> last_use(chain.values.size(), absent);
  for (int stage = 0; stage < std::ssize(chain.stages); ++stage) {
    for (const ChainUse& use : chain.stages[stage].uses) {
      if (use.value != absent) last_use[use.value] = stage;
      if (use.result != absent) last_use[use.result] = stage;
    }
  }
  Scratch scratch{find_leads(chain), std::vector<int>(chain.values.size(), absent), {}};
  std::vector<int> busy_until;
  for (std::size_t i = 0; i < chain.values.size(); ++i) {
    const ChainValue& value = chain.values[i];
    // A result that nobody needs beyond the tile goes straight to its array.
    if (value.parts == 1 && (value.load != absent || (value.store != absent && value.need.empty())))
      continue;
    const Lead lead = scratch.leads[i];
    const auto is_free = [&](std::size_t buffer) {
      return busy_until[buffer] < value.call &&
             scratch.buffers[buffer].element_size == value.size &&
             scratch.buffers[buffer].parts == value.parts &&
             lead.written <= scratch.buffers[buffer].lead.oldest;
    };
    std::size_t buffer = 0;
    while (buffer < busy_until.size() && !is_free(buffer)) ++buffer;
    if (buffer == busy_until.size()) {
      busy_until.emplace_back();
      scratch.buffers.push_back({value.size, value.parts, lead});
    }
    scratch.buffers[buffer].lead.oldest = lead.oldest;
    busy_until[buffer] = last_use[i];
    scratch.buffer_of[i] = static_cast<int>(buffer);
  }
  return scratch;
}

std::optional<CacheTiles> cut_for_cache(const Chain& chain, const Box& own, const Dims& shape,
                                        Int cache_bytes, int threads) {
  if (chain.axes() > abi::stream_axes + 1) return std::nullopt;
  TileSearch search(chain, own, shape, cache_bytes, threads);
  search.search(0);
  return search.best;
}

Form stage_form(const Form& form, const ChainStage& stage) {
  using abi::UseKind;
  PlannedPass planned{.pass = {.range = {.extent = form.chain->halo.below}}};
  CallForm call{stage.kernel, {}};
  for (int i = 0; i < std::ssize(stage.uses); ++i) {
    const ChainUse& use = stage.uses[i];
    FieldForm field{
        .kind = FieldKind::element, .call = 0, .parameter = i, .start = abi::Start::load};
    Binding binding;
    if (use.kind == UseKind::constant || use.kind == UseKind::random) {
      field.kind = use.kind == UseKind::random ? FieldKind::random : FieldKind::constant;
      binding.constant.resize(form.words_of(use.field));
    } else if (use.kind == UseKind::index) {
      field.kind = FieldKind::index;
    } else if (use.kind == UseKind::broadcast) {
      field.stride =
          use.edges[form.inner()] == abi::Edge::open ? abi::Stride::zero : abi::Stride::other;
    } else if (use.kind == UseKind::window) {
      field.kind = FieldKind::window;
      field.edges = use.edges;
      binding.constant.resize(abi::scalar_words);
    } else if (use.result != absent) {
      field.stores = true;
      if (use.kind == UseKind::out || use.value == absent) field.start = abi::Start::zero;
    }
    const int value = use.result != absent ? use.result : use.value;
    if (value != absent && form.chain->values[value].parts > 1) field.stride = abi::Stride::planar;
    call.fields.push_back(planned.add_field(field, binding));
  }
  Form& result = planned.recipe.form;
  result.order = form.order;
  result.march = form.inner();
  result.calls = {call};
  return result;
}

std::vector<Form> distinct_stage_forms(const Form& form) {
  std::vector<Form> forms;
  for (const ChainStage& stage : form.chain->stages) {
    Form own = stage_form(form, stage);
    if (!std::ranges::contains(forms, own)) forms.push_back(std::move(own));
  }
  return forms;
}

}  // namespace gridloomd

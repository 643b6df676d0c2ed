#include "server/plan/cache_tiles.h"

#include "server/plan/group.h"

namespace gridloomd {
namespace {

// What starting a row, and starting a stage, cost in cells.
constexpr double row_cells = 96, stage_cells = 2000;

const Margin* need_of(const Chain& chain, const ChainStage& stage) {
  for (const ChainUse& use : stage.uses) {
    if (use.result != absent) return &chain.values[use.result].need;
  }
  return nullptr;
}

class TileSearch {
 public:
  TileSearch(const Chain& chain, const Box& own, const Dims& shape, Int cache_bytes, int threads)
      : chain_(chain), own_(own), shape_(shape), threads_(threads), parts_(shape) {
    Int cell_bytes = 0;
    for (const int size : assign_scratch(chain).element_sizes) cell_bytes += size;
    for (const ChainValue& value : chain.values) {
      if (value.load != absent && reads_of(&value - chain.values.data()) > 2)
        cell_bytes += value.size;
    }
    most_cells_ = double(cache_bytes) / double(std::max<Int>(cell_bytes, 1));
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
  int reads_of(Int value) const {
    int reads = 0;
    for (const ChainStage& stage : chain_.stages) {
      reads += std::any_of(stage.uses.begin(), stage.uses.end(),
                           [&](const ChainUse& use) { return use.value == value; });
    }
    return reads;
  }

  // Of one tile and this margin, on average.
  double cells(const Margin& margin, double row_allowance) const {
    double cells = 1;
    for (int axis = 0; axis < shape_.size(); ++axis) {
      const bool is_closed = own_.extent(axis) == shape_[axis] && !chain_.halo.wraps[axis];
      const double sides = double(parts_[axis] - (is_closed ? 1 : 0)) / double(parts_[axis]);
      cells *= double(ceil_div(own_.extent(axis), parts_[axis])) +
               sides * double(margin.below[axis] + margin.above[axis]) +
               (axis + 1 == shape_.size() ? row_allowance : 0);
    }
    return cells;
  }

  void judge() {
    const double widest = cells(chain_.halo, 0);
    if (widest > most_cells_) return;
    const Int tiles = product(parts_);
    CacheTiles tried{parts_, 0, widest * double(tiles) / double(own_.volume())};
    for (const ChainStage& stage : chain_.stages) {
      if (const Margin* need = need_of(chain_, stage))
        tried.cells += cells(*need, row_cells) + stage_cells;
    }
    tried.cells *= double(round_up(tiles, threads_));
    if (best && best->cells <= tried.cells) return;
    for (int axis = 0; axis < shape_.size(); ++axis)
      tried.extents[axis] = ceil_div(own_.extent(axis), parts_[axis]);
    best = tried;
  }

  const Chain& chain_;
  Box own_;
  Dims shape_;
  int threads_;
  double most_cells_;
  Dims parts_;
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
  Scratch scratch{std::vector<int>(chain.values.size(), absent), {}};
  std::vector<int> busy_until;
  for (std::size_t i = 0; i < chain.values.size(); ++i) {
    const ChainValue& value = chain.values[i];
    // A result that nobody needs beyond the tile goes straight to its array.
    if (value.load != absent || (value.store != absent && value.need.empty())) continue;
    std::size_t buffer = 0;
    while (buffer < busy_until.size() &&
           (busy_until[buffer] >= value.call || scratch.element_sizes[buffer] != value.size)) {
      ++buffer;
    }
    if (buffer == busy_until.size()) {
      busy_until.emplace_back();
      scratch.element_sizes.push_back(value.size);
    }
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
    if (use.kind == UseKind::constant) {
      field.kind = FieldKind::constant;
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
    if (std::count(forms.begin(), forms.end(), own) == 0) forms.push_back(std::move(own));
  }
  return forms;
}

}  // namespace gridloomd

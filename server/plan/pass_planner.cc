#include "server/plan/pass_planner.h"

#include <bit>
#include <numeric>

#include "server/plan/placement.h"

namespace gridloomd {
namespace {

using abi::Role;

// A piece takes milliseconds at memory speed. On a GPU its positions must also fit in an int.
constexpr Int cpu_piece_points = Int{1} << 24;
constexpr Int gpu_piece_points = Int{1} << 30;
// Enough loads in flight per GPU thread to fill the memory bus, given enough points for all
// threads.
constexpr int bytes_per_thread = 64;
constexpr Int least_unrolled_points = Int{1} << 21;

class PassPlanner {
 public:
  PassPlanner(const Launch& launch, const LayoutOf& layout_of, const Target& target)
      : launch_(launch), layout_of_(layout_of), target_(target) {}

  PlannedPass plan() && {
    pass_.range = launch_.range;
    pass_.origin = launch_.origin;
    form_.stepped = launch_.range.stepped();
    CallForm call{0, {}};
    for (int i = 0; i < std::ssize(launch_.operands); ++i) call.fields.push_back(add_field(i));
    form_.calls.push_back(std::move(call));

    choose_split();
    for (int field = 0; field < fields(); ++field) place(field);
    for (int field = 0; field < fields(); ++field) protect_readers_from(field);
    choose_loops();
    for (int field = 0; field < fields(); ++field) finish(field);
    return {std::move(pass_), {{launch_.kernel}, std::move(form_)}};
  }

 private:
  // What the planner knows of a field beyond its form and binding.
  struct Facts {
    const Parameter* parameter;
    Box reach;
    std::optional<Margin> halo;
  };

  int fields() const { return static_cast<int>(form_.fields.size()); }
  int axes() const { return pass_.range.extent.size(); }
  const Layout& layout(int field) const { return layout_of_(pass_.bindings[field].view.buffer); }
  bool is_swept(int field) const {
    const FieldKind kind = form_.fields[field].kind;
    return kind == FieldKind::element || kind == FieldKind::window;
  }

  int add_field(int i) {
    const Parameter& parameter = launch_.kernel->parameters[i];
    const Operand& operand = launch_.operands[i];
    FieldForm form{.kind = FieldKind::constant, .call = 0, .parameter = i, .word = form_.words};
    Binding binding{.margin = Margin::none(axes()), .constant = operand.constant};
    if (parameter.role == Role::index) {
      form.kind = FieldKind::index;
    } else if (operand.array && operand.array->is_counter) {
      binding.counter = operand.array->buffer();
      binding.constant = {0};
    } else if (operand.array) {
      binding.access = Access::direct;
      binding.view = operand.array->view;
      form_.words += abi::stride_word + axes();
      if (parameter.role == Role::accumulator) {
        form.kind = FieldKind::reduction;
        form.offset = form_.partial_size;
        form_.partial_size += round_up(parameter.state_size, abi::state_alignment);
      } else if (parameter.role == Role::near) {
        form.kind = FieldKind::window;
        form.edges = operand.edges;
      } else {
        form.kind = FieldKind::element;
        form.start = parameter.reads() ? abi::Start::load : abi::Start::none;
        form.stores = parameter.writes();
      }
    }
    form_.words += std::ssize(binding.constant);
    form_.fields.push_back(form);
    pass_.bindings.push_back(std::move(binding));
    facts_.push_back({&parameter, launch_.reach(i), {}});
    return fields() - 1;
  }

  // The owner of what is written computes it. With nothing written, the owner of what is read does.
  void choose_split() {
    pass_.split = Split::like(Layout::choose(pass_.range.extent, target_));
    int best = 0;
    for (int field = 0; field < fields(); ++field) {
      const View& view = pass_.bindings[field].view;
      const bool broadcasts = std::any_of(view.axes.begin(), view.axes.end(), [](auto axis) {
        return axis.source == ViewAxis::repeats && axis.extent > 1;
      });
      if (!is_swept(field) || broadcasts) continue;
      const int merit = (form_.fields[field].stores ? 3 : 1) + (layout(field).replicated ? 0 : 1);
      if (merit <= best) continue;
      best = merit;
      pass_.split.layout = layout(field);
      pass_.split.anchor = {{}, view.origin, view.axes};
    }
    pass_.split.range = pass_.range.box;
  }

  void place(int field) {
    if (!is_swept(field)) return;
    const FieldForm& form = form_.fields[field];
    Binding& binding = pass_.bindings[field];
    if (form.kind == FieldKind::window) {
      binding.margin.below = binding.margin.above = facts_[field].parameter->radius;
      for (int axis = 0; axis < axes(); ++axis) {
        binding.margin.wraps[axis] = form.edges[axis] == abi::Edge::wrap &&
                                     binding.margin.below[axis] > 0 &&
                                     binding.view.axes[axis].source != ViewAxis::repeats;
      }
    }
    std::optional<Margin>& halo = facts_[field].halo;
    halo = halo_for(pass_.need_of(binding), layout(field), target_.workers);
    const bool at_holders =
        halo && halo->empty() && layout(field).replicated == pass_.split.layout.replicated;
    if (!halo || (form.stores && !at_holders)) binding.access = Access::staged;
  }

  // A pass reads the values from before it. A large write goes to a second allocation; for a small
  // or scattered one it is cheaper to copy what is read.
  void protect_readers_from(int writer) {
    Binding& written = pass_.bindings[writer];
    if (!form_.fields[writer].stores || written.access != Access::direct) return;
    std::vector<int> readers;
    bool only_writer = true;
    for (int field = 0; field < fields(); ++field) {
      const Binding& other = pass_.bindings[field];
      if (field == writer || !is_swept(field) || other.view.buffer != written.view.buffer) continue;
      only_writer &= !form_.fields[field].stores;
      const bool own_point = other.view == written.view && other.margin.empty();
      if (other.access == Access::direct && !own_point &&
          overlap(other.view, facts_[field].reach, written.view, facts_[writer].reach)) {
        readers.push_back(field);
      }
    }
    if (readers.empty()) return;
    if (only_writer && written.view.dense() && !form_.stepped &&
        2 * pass_.range.box.volume() >= product(layout(writer).shape)) {
      written.access = Access::flipped;
    } else {
      for (const int field : readers) pass_.bindings[field].access = Access::staged;
    }
  }

  void choose_loops() {
    // The loops follow the anchor's memory, with the axes of one point outermost.
    Dims counts = pass_.range.box.shape();
    for (int axis = 0; axis < axes(); ++axis) {
      counts[axis] = ceil_div(counts[axis], pass_.range.step[axis]);
      form_.order.push_back(axis);
    }
    std::stable_sort(form_.order.begin(), form_.order.end(), [&](int a, int b) {
      const auto depth = [&](int axis) {
        return counts[axis] == 1 ? -1 : pass_.split.anchor.axes[axis].source;
      };
      return depth(a) < depth(b);
    });
    form_.march = form_.inner();

    const bool on_gpu = target_.device == DeviceKind::cuda;
    const Int points = ceil_div(product(counts), pass_.split.layout.cells());
    pass_.piece_points = on_gpu ? gpu_piece_points : cpu_piece_points;
    pass_.pieces = std::max<Int>(ceil_div(points, pass_.piece_points), 1);
    pass_.work = points;
    if (!on_gpu || points < least_unrolled_points) return;

    int bytes = 0;
    bool stencil = false;
    for (int field = 0; field < fields(); ++field) {
      stencil |= form_.fields[field].kind == FieldKind::window;
      if (is_swept(field) && facts_[field].parameter->reads()) {
        bytes += facts_[field].parameter->type.size;
      }
    }
    const unsigned fitting = std::clamp(bytes_per_thread / std::max(bytes, 4), 1, stencil ? 8 : 16);
    form_.unroll = static_cast<int>(std::bit_floor(fitting));
    // A stencil marches along the outermost axis that a tile can span.
    for (int depth = axes() - 2; stencil && depth >= std::max(axes() - 3, 0); --depth) {
      if (counts[form_.order[depth]] >= 2 * form_.unroll) form_.march = form_.order[depth];
    }
  }

  void finish(int field) {
    if (!is_swept(field)) return;
    FieldForm& form = form_.fields[field];
    const Binding& binding = pass_.bindings[field];
    const bool staged = binding.access == Access::staged;
    form.stride = inner_stride(field);
    for (int axis = 0; axis < form.edges.size(); ++axis) {
      const Int radius = facts_[field].parameter->radius[axis];
      const int source = binding.view.axes[axis].source;
      if (radius == 0 ||
          (binding.margin.wraps[axis] && (staged || layout(field).grid[source] > 1))) {
        form.edges[axis] = abi::Edge::open;
      } else if (form.edges[axis] != abi::Edge::constant && form.edges[axis] != abi::Edge::edge) {
        form.narrow |= pass_.range.extent[axis] <= radius;
      }
    }
    if (!staged && !facts_[field].halo->empty()) add_halo(binding.view.buffer, *facts_[field].halo);
  }

  abi::Stride inner_stride(int field) const {
    const Binding& binding = pass_.bindings[field];
    const ViewAxis& inner = binding.view.axes[form_.inner()];
    if (inner.source == ViewAxis::repeats) {
      return form_.fields[field].stores ? abi::Stride::other : abi::Stride::zero;
    }
    const bool staged = binding.access == Access::staged;
    bool unit = staged ? form_.inner() == axes() - 1 : inner.step == 1;
    const Dims& shape = layout(field).shape;
    for (int axis = inner.source + 1; !staged && axis < shape.size(); ++axis) {
      unit &= shape[axis] == 1;
    }
    return unit ? abi::Stride::unit : abi::Stride::other;
  }

  void add_halo(BufferId buffer, const Margin& margin) {
    for (Halo& halo : pass_.halos) {
      if (halo.buffer != buffer) continue;
      halo.margin = halo.margin.widened(margin);
      return;
    }
    pass_.halos.push_back({buffer, margin});
  }

  const Launch& launch_;
  const LayoutOf& layout_of_;
  const Target& target_;
  Pass pass_{};
  Form form_;
  std::vector<Facts> facts_;
};

}  // namespace

PlannedPass plan_pass(const Launch& launch, const LayoutOf& layout_of, const Target& target) {
  return PassPlanner(launch, layout_of, target).plan();
}

}  // namespace gridloomd

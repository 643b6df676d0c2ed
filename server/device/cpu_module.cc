#include "server/device/cpu_module.h"

#include <chrono>
#include <cstdio>

#include "server/device/cpu_fibers.h"
#include "server/device/cpu_library.h"
#include "server/device/cpu_turning.h"

namespace gridloomd {
namespace {

using Entry = CpuLibrary::Entry;

constexpr Int least_part_points = 64;
constexpr Int band_points = 12288, tile_rows = 256, tile_points = 8192;
// A pass that takes less than this is not worth waking other threads for.
constexpr std::chrono::duration<double> least_shared_time = std::chrono::microseconds(15);

class CpuModule : public Module {
 public:
  CpuModule(const std::filesystem::path& binary, const std::string& entry, const Form& form,
            ThreadTeam& team)
      : library_(binary),
        run_(library_.entry(entry)),
        fold_(library_.entry(entry + "_fold")),
        form_(form),
        has_lanes_(form.has_lanes()),
        goes_by_bands_(form_.order.size() >= 3 && !has_lanes_ && form.has_windows() &&
                       !form.has_groups()),
        goes_by_tiles_(form.is_tiled() && !has_lanes_),
        turns_(std::ranges::any_of(
            form.fields, [](const FieldForm& field) { return field.turned.has_value(); })),
        team_(team),
        parts_(team.size(), Part{Arguments(form.words), {}}) {}

  int max_partials() const override { return team_.size(); }

  int run(Arguments& arguments) override {
    const abi::Header& header = arguments.header();
    Int points = 1;
    for (const int axis : form_.order) points *= header.count[axis];
    const bool is_quick = points * time_per_point_ < least_shared_time;
    // With accumulators or scatters, the parts depend on the box alone, so that results repeat.
    Int parts = std::min<Int>(team_.size(), has_lanes_ ? ceil_div(points, least_part_points)
                                            : is_quick ? 1
                                                       : points);
    const int axis = axis_to_cut(header, parts);
    parts = std::min<Int>(parts, header.count[axis]);

    const auto run_part = [&](int index) {
      Part& part = parts_[index];
      part.arguments = arguments;
      abi::Header& own = part.arguments.header();
      const Int begin = header.count[axis] * index / parts;
      own.first[axis] += begin * header.step[axis];
      own.count[axis] = header.count[axis] * (index + 1) / parts - begin;
      own.part = index;
      own.parts = int(parts);
      offer_fibers(own);
      own.partials += Int{index} * form_.partial_size;
      const auto start = std::chrono::steady_clock::now();
      sweep(part, arguments);
      if (index == 0)
        time_per_point_ = (std::chrono::steady_clock::now() - start) * 1.0 * parts / points;
    };
    if (is_quick) {
      for (int index = 0; index < parts; ++index) run_part(index);
    } else {
      team_.run(static_cast<int>(parts), run_part);
    }
    for (int index = 0; index < parts; ++index) pass_on(parts_[index].fault, *header.fault);
    return static_cast<int>(parts);
  }

  void fold(Arguments& arguments) override {
    abi::Fault& first = *arguments.header().fault;
    CpuLibrary::call(fold_, arguments.header(), parts_[0].fault);
    pass_on(parts_[0].fault, *(arguments.header().fault = &first));
  }

 private:
  struct alignas(64) Part {
    Arguments arguments;
    abi::Fault fault;
  };

  // A 3-D stencil goes through bands of rows, so that the planes that it reads again are still
  // cached. A transposed array is read by tiles, so that its cache lines are.
  void sweep(Part& part, Arguments& given) const {
    abi::Header& header = part.arguments.header();
    abi::Fault& fault = part.fault;
    const auto call = [&] { CpuLibrary::call(run_, header, fault); };
    if (!goes_by_bands_ && !goes_by_tiles_) return call();
    const auto by_parts = [&](int axis, Int length, const auto& action) {
      const Int first = header.first[axis], count = header.count[axis];
      for (Int done = 0; done < count && fault.kind == abi::FaultKind::none; done += length) {
        header.first[axis] = first + done * header.step[axis];
        header.count[axis] = std::min(length, count - done);
        action();
      }
      header.first[axis] = first, header.count[axis] = count;
    };
    const int rows = form_.order[form_.order.size() - 2],
              columns = form_.order[form_.order.size() - 1];
    const auto by_turned_tiles = [&](this const auto& self, const int* axis) -> void {
      if (*axis != rows) return by_parts(*axis, 1, [&] { self(axis + 1); });
      by_parts(rows, most_turned_rows, [&] {
        by_parts(columns, most_turned_columns, [&] {
          turn_fields(form_, given, part.arguments);
          call();
        });
      });
    };
    if (turns_) return by_turned_tiles(form_.order.begin());
    if (goes_by_tiles_) {
      return by_parts(rows, tile_rows,
                      [&] { by_parts(columns, tile_points / header.count[rows], call); });
    }
    by_parts(rows, std::max<Int>(band_points / header.count[columns], 8), call);
  }

  static void pass_on(abi::Fault& own, abi::Fault& first) {
    if (own.kind == abi::FaultKind::none) return;
    if (first.kind == abi::FaultKind::none) first = own;
    own = {};
  }

  // The outermost axis that divides well, or else the longest.
  int axis_to_cut(const abi::Header& header, Int parts) const {
    int longest = form_.order[0];
    for (const int axis : form_.order) {
      const bool shares_lines = goes_by_tiles_ && axis == form_.march;
      if ((header.count[axis] % parts == 0 && !shares_lines) || header.count[axis] >= 16 * parts)
        return axis;
      if (header.count[axis] > header.count[longest]) longest = axis;
    }
    return longest;
  }

  CpuLibrary library_;
  Entry run_, fold_;
  Form form_;
  bool has_lanes_, goes_by_bands_, goes_by_tiles_, turns_;
  ThreadTeam& team_;
  std::vector<Part> parts_;
  std::chrono::duration<double> time_per_point_ = least_shared_time;
};

}  // namespace

std::unique_ptr<Module> load_cpu_module(const std::filesystem::path& binary,
                                        const std::string& entry, const Form& form,
                                        ThreadTeam& team) {
  return std::make_unique<CpuModule>(binary, entry, form, team);
}

}  // namespace gridloomd

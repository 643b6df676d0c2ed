#include "server/device/cuda_module.h"

#include <bit>

#include "server/device/cuda_pass.h"

namespace gridloomd {
namespace {

constexpr int block_bits = std::countr_zero(unsigned{abi::threads_per_block});
constexpr int warp_bits = 5;

class CudaModule : public CudaPass {
 public:
  // The compiler may move read-only loads up, past the wait for the work before.
  CudaModule(const std::filesystem::path& binary, const std::string& entry, const Form& form,
             const CudaHost& host)
      : CudaPass(binary, entry, form, host,
                 form.has_groups() ? round_up(product(form.block), 32) : abi::threads_per_block,
                 form.shared_bytes,
                 !form.has_windows() && !form.is_indexed() && !form.has_groups() &&
                     form.routine == RoutineKind::none),
        form_(form) {}

  int run(Arguments& arguments) override {
    if (form_.has_groups()) {
      arguments.header().tile_count = arguments.box(form_.block.size()).volume();
    } else if (form_.routine == RoutineKind::none) {
      shape_tiles(arguments.header());
    }
    return launch(arguments);
  }

 private:
  // Spends a block's threads on the axes, from the innermost out.
  void shape_tiles(abi::Header& header) const {
    const int axes = form_.order.size();
    int bits_left = block_bits;
    header.tile_count = 1;
    for (int depth = axes - 1; depth >= 0; --depth) {
      const int axis = form_.order[depth];
      const Int count = header.count[axis];
      const int each = axis == form_.march ? form_.unroll : 1;
      const auto bits_for = [](std::uint64_t threads) { return std::bit_width(threads - 1); };
      int bits = std::min(bits_left, bits_for(ceil_div(header.count[axis], each)));
      if (depth == axes - 1) {
        // Narrower tiles waste fewer threads on a row's end, but a warp keeps to one row.
        const bool has_more_rows = depth > 0 && header.count[form_.order[depth - 1]] >= 8;
        while (has_more_rows && bits > warp_bits &&
               round_up(count, Int{each} << bits) > count + count / 8)
          --bits;
        bits = std::max(bits, std::min(warp_bits, bits_for(count)));
        if (form_.is_tiled()) bits = std::min(bits, warp_bits - 1);
      }
      bits_left -= header.thread_bits[axis] = bits;
      header.tile_count *= header.tiles[axis] = ceil_div(header.count[axis], Int{each} << bits);
    }
  }

  Form form_;
};

}  // namespace

std::unique_ptr<Module> load_cuda_module(const std::filesystem::path& binary,
                                         const std::string& entry, const Form& form,
                                         const CudaHost& host) {
  return std::make_unique<CudaModule>(binary, entry, form, host);
}

}  // namespace gridloomd

#include "server/device/cuda_module.h"

#include <bit>

#include "server/device/cuda_library.h"

namespace gridloomd {
namespace {

constexpr int block_bits = std::countr_zero(unsigned{abi::threads_per_block});
constexpr int warp_bits = 5;

class CudaModule : public Module {
 public:
  CudaModule(const std::filesystem::path& binary, const std::string& entry, const Form& form,
             CUstream stream, int multiprocessors)
      : form_(form),
        library_(binary, stream),
        run_(library_.entry(entry)),
        fold_(library_.entry(entry + "_fold")),
        resident_blocks_(multiprocessors *
                         CudaLibrary::blocks_per_multiprocessor(run_, abi::threads_per_block, 0)) {}

  int max_partials() const override { return resident_blocks_; }

  int run(Arguments& arguments) override {
    abi::Header& header = arguments.header();
    shape_tiles(header);
    const unsigned blocks = form_.partial_size > 0
                                ? std::min<unsigned>(header.tile_count, resident_blocks_)
                                : header.tile_count;
    library_.launch(run_, blocks, abi::threads_per_block, arguments);
    return static_cast<int>(blocks);
  }

  void fold(Arguments& arguments) override {
    library_.launch(fold_, 1, abi::threads_per_block, arguments);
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
      const auto bits_for = [](std::uint64_t threads) { return int(std::bit_width(threads - 1)); };
      int bits = std::min(bits_left, bits_for(ceil_div(header.count[axis], each)));
      if (depth == axes - 1) {
        // Narrower tiles waste fewer threads on a row's end, but a warp keeps to one row.
        const bool has_more_rows = depth > 0 && header.count[form_.order[depth - 1]] >= 8;
        while (has_more_rows && bits > warp_bits &&
               round_up(count, Int{each} << bits) > count + count / 8)
          --bits;
        bits = std::max(bits, std::min(warp_bits, bits_for(count)));
      }
      bits_left -= header.thread_bits[axis] = bits;
      header.tile_count *= header.tiles[axis] = ceil_div(header.count[axis], Int{each} << bits);
    }
  }

  Form form_;
  CudaLibrary library_;
  CUfunction run_, fold_;
  int resident_blocks_;
};

}  // namespace

std::unique_ptr<Module> load_cuda_module(const std::filesystem::path& binary,
                                         const std::string& entry, const Form& form,
                                         CUstream_st* stream, int multiprocessors) {
  return std::make_unique<CudaModule>(binary, entry, form, stream, multiprocessors);
}

}  // namespace gridloomd

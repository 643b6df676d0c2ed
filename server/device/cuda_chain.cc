#include "server/device/cuda_library.h"
#include "server/device/cuda_module.h"
#include "server/plan/stream_schedule.h"

namespace gridloomd {
namespace {

class CudaChain : public Module {
 public:
  CudaChain(const std::filesystem::path& binary, const std::string& entry, const Form& form,
            CUstream stream, int multiprocessors, const Gpu& gpu)
      : library_(binary, stream),
        run_(library_.entry(entry)),
        chain_(*form.chain),
        schedule_(schedule_stream(form)),
        starts_early_(gpu.architecture >= 90) {
    check(driver().set_attribute(run_, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                 schedule_.shared_bytes));
    resident_blocks_ = multiprocessors * CudaLibrary::blocks_per_multiprocessor(
                                             run_, schedule_.threads(), schedule_.shared_bytes);
  }

  int run(Arguments& arguments) override {
    const Box own = arguments.box(chain_.axes());
    const Dims shape = arguments.extent(chain_.axes());
    if (own != own_ || shape != shape_)
      tiles_ = cut_tiles(schedule_, chain_, own_ = own, shape_ = shape, resident_blocks_);
    for (int axis = 0; axis < abi::stream_axes; ++axis) {
      abi::Tiling& tiling = arguments.header().tiling[axis] = tiles_.tiling[axis];
      const int source = schedule_.shape.along[axis];
      if (source < 0) continue;
      tiling.calm = {abi::max_probed_radius, tiling.extent - abi::max_probed_radius};
      for (const abi::StageShape& stage : schedule_.stages) {
        const abi::Word* const place = arguments.words() + stage.place_word + source;
        tiling.calm.low = std::max(tiling.calm.low, int(place[abi::place_low * chain_.axes()]));
        tiling.calm.high = std::min(tiling.calm.high, int(place[abi::place_high * chain_.axes()]));
      }
    }

    library_.launch(run_, tiles_.blocks, schedule_.threads(), arguments, schedule_.shared_bytes,
                    starts_early_);
    return 0;
  }

 private:
  CudaLibrary library_;
  CUfunction run_;
  Chain chain_;
  StreamSchedule schedule_;
  int resident_blocks_ = 0;
  bool starts_early_;
  Box own_;
  Dims shape_;
  StreamTiles tiles_{};  // for those two
};

}  // namespace

std::unique_ptr<Module> load_cuda_chain(const std::filesystem::path& binary,
                                        const std::string& entry, const Form& form,
                                        CUstream_st* stream, int multiprocessors, const Gpu& gpu) {
  return std::make_unique<CudaChain>(binary, entry, form, stream, multiprocessors, gpu);
}

}  // namespace gridloomd

// Passes compiled to CUBINs: a sweep, or a chain.
#pragma once

#include "server/device/gpus.h"

namespace gridloomd {

std::unique_ptr<Module> load_cuda_module(const std::filesystem::path& binary,
                                         const std::string& entry, const Form& form,
                                         CUstream_st* stream, int multiprocessors);

std::unique_ptr<Module> load_cuda_chain(const std::filesystem::path& binary,
                                        const std::string& entry, const Form& form,
                                        CUstream_st* stream, int multiprocessors, const Gpu& gpu);

}  // namespace gridloomd

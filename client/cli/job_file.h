#pragma once

#include <gridloom/v1/gridloom.pb.h>

#include <filesystem>

namespace gridloom::cli {

// Reads a job file, as docs/cli.md describes it, with the kernel files that it names. Throws
// InvalidRequest with the file, line and cause, or FileError. It checks the form of the job; the
// service checks its meaning. `parameters` are NAME=VALUE, and override the file's.
v1::Job read_job_file(const std::filesystem::path& path,
                      const std::vector<std::string>& parameters = {});

}  // namespace gridloom::cli

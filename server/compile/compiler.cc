#include "server/compile/compiler.h"

#include <fmt/format.h>

#include <charconv>
#include <cstring>
#include <regex>
#include <thread>

#include "server/core/error.h"
#include "server/core/file.h"

namespace gridloomd {
namespace {

constexpr Int cache_bytes = Int{1} << 30;
constexpr std::size_t max_log_bytes = 8000;

// The prelude has what kernels use of these, so they are empty.
constexpr std::array standard_headers{
    "algorithm", "array",   "assert.h", "bit",      "cassert", "cfloat",      "climits",
    "cmath",     "complex", "concepts", "cstddef",  "cstdint", "cstdio",      "cstdlib",
    "cstring",   "float.h", "limits",   "limits.h", "math.h",  "numbers",     "stddef.h",
    "stdint.h",  "stdio.h", "stdlib.h", "string.h", "utility", "type_traits", "initializer_list"};

void replace_all(std::string& text, std::string_view old, std::string_view fresh) {
  for (std::size_t at = 0; (at = text.find(old, at)) != std::string::npos; at += fresh.size()) {
    text.replace(at, old.size(), fresh);
  }
}

// Puts the user's own file and line in place of "name:3" (g++) or "name(3)" (NVRTC).
// Returns the first line of the source that the log names, or 0.
int relocate(std::string& log, const std::string& name, const KernelSource& source) {
  int first = 0;
  for (std::size_t at = 0; (at = log.find(name, at)) != std::string::npos;) {
    const std::size_t after = at + name.size();
    int line = 0;
    const char* end = log.data() + log.size();
    const char* rest = std::from_chars(std::min(log.c_str() + after + 1, end), end, line).ptr;
    const std::string place = line > 0 ? source.place(line) : source.file;
    const std::size_t stop = line > 0 ? rest - log.data() + (*rest == ')' ? 1 : 0) : after;
    log.replace(at, stop - at, place);
    at += place.size();
    if (first == 0) first = line;
  }
  return first;
}

[[noreturn]] void complain(std::string log, std::span<const KernelSource* const> sources) {
  log.resize(std::min(log.size(), max_log_bytes));
  log = std::regex_replace(log, std::regex("(In file included| {16}) from .{1,200}\n"), "");
  std::smatch assertion;
  std::regex_search(log, assertion,
                    std::regex("static assertion failed(?::| with) \"?([^\"\n]{1,300})"));
  const std::string reason = assertion.empty() ? "" : assertion.str(1);
  std::string headline = "a kernel does not compile";
  for (std::size_t i = sources.size(); i-- > 0;) {
    const int line = relocate(log, source_name(i), *sources[i]);
    headline = fmt::format("kernel '{}' does not compile",
                           sources[i]->name.empty() ? sources[i]->short_name() : sources[i]->name);
    if (line > 0) {
      headline += fmt::format(" (line {} of its source)", line);
    } else if (!reason.empty()) {
      headline += ": " + reason;
    } else if (!sources[i]->builtin.empty() && !log.contains("using gridloom_function")) {
      headline += " with these arrays; docs/algorithms.md says what an operator needs";
    } else if (!sources[i]->builtin.empty() || log.contains("gridloom_kernel()")) {
      headline += fmt::format(
          ": {} needs exactly one function of that name, and a template needs "
          "its arguments, as in heat<double>",
          sources[i]->file);
    }
    for (const char* outer : {"{anonymous}::", "<unnamed>::", ""}) {
      replace_all(log, fmt::format("{}gridloom_source{}::", outer, i), "");
    }
  }
  if (log.contains("did you forget to")) {
    headline += "; kernels have only the part of the standard library that docs/kernels.md lists";
  }
  refuse(ErrorKind::compile, "{}:\n{}", headline, log);
}

}  // namespace

Compiler::Compiler(std::unique_ptr<Toolchain> toolchain,
                   const std::filesystem::path& cache_directory)
    : toolchain_(std::move(toolchain)),
      cache_(cache_directory, cache_bytes),
      common_key_(toolchain_->identity()) {
  for (const EmbeddedFile& file : embedded_files()) common_key_ += file.content;
}

std::shared_ptr<void> Compiler::take_turn() {
  std::unique_lock lock(mutex_);
  has_ended_.wait(lock,
                  [&] { return running_ < std::max(std::thread::hardware_concurrency(), 4U); });
  ++running_;
  return {nullptr, [this](void*) {
            const std::lock_guard again(mutex_);
            --running_;
            has_ended_.notify_one();
          }};
}

std::filesystem::path Compiler::build(const Unit& unit,
                                      std::span<const KernelSource* const> sources) {
  std::string key = fmt::format("{}{}{}", common_key_, unit.fast_math, unit.main);
  for (const std::string& source : unit.sources) key += fmt::format("{} {}", source.size(), source);
  return cache_.get(key, [&] {
    std::vector<EmbeddedFile> headers(embedded_files().begin(), embedded_files().end());
    for (const char* name : standard_headers) headers.push_back({name, "\n"});
    std::vector<std::string> names(unit.sources.size());
    for (std::size_t i = 0; i < names.size(); ++i) {
      names[i] = source_name(i);
      headers.push_back({names[i].c_str(), unit.sources[i].c_str()});
    }
    const std::shared_ptr<void> turn = take_turn();
    Compiled compiled = toolchain_->compile(unit, headers);
    if (!compiled.binary) complain(std::move(compiled.log), sources);
    return std::move(*compiled.binary);
  });
}

abi::Signature Compiler::inspect(const KernelSource& source) {
  const std::string binary = read_file(build(signature_unit(source), std::array{&source}));
  abi::Signature signature{abi::signature_mark};
  const std::size_t at =
      binary.find(reinterpret_cast<const char*>(&signature.mark), 0, sizeof signature.mark);
  if (at == std::string::npos || binary.size() - at < sizeof signature) {
    refuse(ErrorKind::compile, "the compiler reported no signature for kernel '{}'", source.name);
  }
  std::memcpy(&signature, binary.data() + at, sizeof signature);
  return signature;
}

}  // namespace gridloomd

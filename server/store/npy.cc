#include "server/store/npy.h"

#include <fcntl.h>

#include <bit>
#include <charconv>
#include <cstring>

#include "server/core/box.h"
#include "server/core/error.h"
#include "server/core/file.h"

namespace gridloomd {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view magic = "\x93NUMPY";
constexpr Int max_header_bytes = 1 << 16;

// Reads the Python dict literal that a header is.
class HeaderParser {
 public:
  HeaderParser(std::string_view text, const std::string& path) : text_(text), path_(path) {}

  StoredArray parse() {
    StoredArray header;
    std::optional<std::string_view> descr;
    std::optional<std::vector<Int>> shape;
    std::optional<bool> fortran_order;
    expect("{");
    while (!skip("}")) {
      const std::string_view key = quoted();
      expect(":");
      if (key == "descr") {
        if (skip("["))
          refuse(ErrorKind::file, "{} holds a structured array; save each field", path_);
        descr = quoted();
      } else if (key == "shape") {
        shape = extents();
      } else if (key == "fortran_order") {
        fortran_order = skip("True");
        if (!*fortran_order) expect("False");
      } else {
        malformed();
      }
      skip(",");
    }
    if (!descr || !shape || !fortran_order) malformed();
    read_type(*descr, header);
    header.fortran_order = *fortran_order;
    try {
      header.shape = checked_shape(*shape, header.type.size);
    } catch (const Error& error) {
      refuse(ErrorKind::file, "{}: {}", path_, error.what());
    }
    return header;
  }

 private:
  [[noreturn]] void malformed() const {
    refuse(ErrorKind::file, "{} has a malformed .npy header", path_);
  }

  bool skip(std::string_view token) {
    text_.remove_prefix(std::min(text_.find_first_not_of(" \t\r\n"), text_.size()));
    const bool found = text_.starts_with(token);
    if (found) text_.remove_prefix(token.size());
    return found;
  }

  void expect(std::string_view token) {
    if (!skip(token)) malformed();
  }

  std::string_view quoted() {
    const bool single = skip("'");
    if (!single) expect("\"");
    const std::size_t end = text_.find(single ? '\'' : '"');
    if (end == std::string_view::npos) malformed();
    const std::string_view content = text_.substr(0, end);
    text_.remove_prefix(end + 1);
    return content;
  }

  std::vector<Int> extents() {
    std::vector<Int> values;
    for (expect("("); !skip(")"); skip(",")) {
      const auto [end, error] = std::from_chars(text_.begin(), text_.end(), values.emplace_back());
      if (error != std::errc{}) malformed();
      text_ = {end, text_.end()};
      skip("L");  // Python 2 wrote this
    }
    return values;
  }

  void read_type(std::string_view descr, StoredArray& header) const {
    const std::string_view code =
        descr.substr(std::min(descr.find_first_not_of("<>|="), descr.size()));
    if (code.starts_with('O')) {
      refuse(ErrorKind::file, "{} holds pickled Python objects, which Gridloom never loads", path_);
    }
    for (int i = 0; i < static_cast<int>(abi::Scalar::record); ++i) {
      const ScalarTraits& type = traits(static_cast<abi::Scalar>(i));
      if (code != fmt::format("{}{}", type.kind, type.size)) continue;
      header.type = ElementType::of(static_cast<abi::Scalar>(i));
      if (descr.starts_with('>')) header.swap_unit = type.kind == 'c' ? type.size / 2 : type.size;
      return;
    }
    if (!code.starts_with('V')) {
      refuse(ErrorKind::file,
             "{} holds elements of type '{:.20}', which Gridloom lacks; convert them with astype",
             path_, printable(descr));
    }
    header.type = ElementType::named(fmt::format("record{}", printable(code.substr(1))));
  }

  static std::string printable(std::string_view text) {
    std::string result(text);
    std::replace_if(result.begin(), result.end(), [](char c) { return c < ' ' || c > '~'; }, '?');
    return result;
  }

  std::string_view text_;
  const std::string& path_;
};

}  // namespace

StoredArray read_npy_header(const std::filesystem::path& path) {
  // Opening a pipe would otherwise wait for a writer.
  const File file(path, O_RDONLY | O_NONBLOCK);
  const std::string name = path.string();
  if (!file.is_regular()) refuse(ErrorKind::file, "{} is not a regular file", name);
  const Int size = file.size();
  const auto require = [&](Int bytes, std::string_view what) {
    if (size >= bytes) return;
    refuse(ErrorKind::file, "{} is truncated: it has {} bytes, but {} needs {}", name, size, what,
           bytes);
  };

  std::string start(std::min(size, max_header_bytes), '\0');
  file.read(start.data(), std::ssize(start), 0);
  if (!magic.starts_with(start.substr(0, magic.size()))) {
    refuse(ErrorKind::file, "{} is not an .npy file{}", name,
           start.starts_with("PK") ? ", but an archive such as .npz; unpack it first" : "");
  }
  require(12, "an .npy header");
  const int version = static_cast<unsigned char>(start[magic.size()]);
  if (version < 1 || version > 3) {
    refuse(ErrorKind::file, "{} has .npy version {}; Gridloom reads 1 to 3", name, version);
  }
  const int length_bytes = version == 1 ? 2 : 4;
  Int length = 0;
  std::memcpy(&length, &start[8], length_bytes);
  const Int data_offset = 8 + length_bytes + length;
  require(data_offset, "its header");
  if (data_offset > max_header_bytes) {
    refuse(ErrorKind::file, "{} has a header of {} bytes; the limit is {}", name, data_offset,
           max_header_bytes);
  }

  StoredArray header =
      HeaderParser(std::string_view(start).substr(8 + length_bytes, length), name).parse();
  header.data_offset = data_offset;
  require(data_offset + product(header.shape) * header.type.size,
          fmt::format("{} of shape {}", header.type.name(), to_string(header.shape)));
  return header;
}

std::string make_npy_header(const ElementType& type, const Dims& shape) {
  std::string dict =
      fmt::format("{{'descr': '{}{}{}', 'fortran_order': False, 'shape': {}, }}",
                  type.size == 1 || type.is_record() ? '|' : '<',
                  type.is_record() ? 'V' : traits(type.scalar).kind, type.size, to_string(shape));
  constexpr Int preamble = magic.size() + 4;
  dict.resize(round_up(preamble + std::ssize(dict) + 1, 64) - preamble, ' ');
  dict.back() = '\n';
  return std::string(magic) + std::string{1, 0, char(dict.size()), char(dict.size() >> 8)} + dict;
}

}  // namespace gridloomd

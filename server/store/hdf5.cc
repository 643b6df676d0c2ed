#include "server/store/hdf5.h"

#include <fmt/ranges.h>
#include <hdf5.h>

#include <mutex>

#include "server/core/error.h"

namespace gridloomd {
namespace {

namespace fs = std::filesystem;
using abi::Scalar;

// Not every build of the library is safe for threads.
class Turn {
 public:
  Turn() { H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr); }
  // The library would leak the errors of a thread that ends.
  ~Turn() { H5Eclear2(H5E_DEFAULT); }

 private:
  static inline std::recursive_mutex mutex;
  std::lock_guard<std::recursive_mutex> lock_{mutex};
};

class Id {
 public:
  Id(hid_t id = H5I_INVALID_HID) : id_(id) {}
  Id(Id&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  Id& operator=(Id&& other) noexcept { return std::swap(id_, other.id_), *this; }
  ~Id() {
    if (id_ >= 0) H5Idec_ref(id_);
  }
  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

std::vector<hsize_t> sizes(const Dims& dims) { return {dims.begin(), dims.end()}; }

Id space_of(const Dims& shape) {
  return H5Screate_simple(shape.size(), sizes(shape).data(), nullptr);
}

// Bools and complex numbers are spelled as h5py does.
Id type_of(Scalar scalar) {
  if (scalar == Scalar::boolean) {
    Id type = H5Tenum_create(H5T_NATIVE_INT8);
    for (const std::int8_t value : {0, 1})
      H5Tenum_insert(type, value != 0 ? "TRUE" : "FALSE", &value);
    return type;
  }
  const auto [name, cpp_name, kind, size] = traits(scalar);
  if (kind == 'c') {
    Id type = H5Tcreate(H5T_COMPOUND, size);
    H5Tinsert(type, "r", 0, size == 8 ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE);
    H5Tinsert(type, "i", size / 2, size == 8 ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE);
    return type;
  }
  const std::array types{H5T_NATIVE_INT8,  H5T_NATIVE_INT16,  H5T_NATIVE_INT32,  H5T_NATIVE_INT64,
                         H5T_NATIVE_UINT8, H5T_NATIVE_UINT16, H5T_NATIVE_UINT32, H5T_NATIVE_UINT64,
                         H5T_NATIVE_FLOAT, H5T_NATIVE_DOUBLE};
  return H5Tcopy(types.at(int(scalar) - int(Scalar::int8)));
}

std::optional<Scalar> scalar_of(hid_t stored) {
  const Id native = H5Tget_native_type(stored, H5T_DIR_ASCEND);
  for (int scalar = 0; scalar <= int(Scalar::complex128); ++scalar) {
    if (H5Tequal(native, type_of(Scalar(scalar))) > 0) return Scalar(scalar);
  }
  return std::nullopt;
}

std::vector<std::string> datasets_in(hid_t file) {
  std::vector<std::string> names;
  const auto add = [](hid_t group, const char* name, const H5L_info_t* link, void* found) {
    if (link->type == H5L_TYPE_HARD && Id(H5Dopen2(group, name, H5P_DEFAULT)) >= 0)
      static_cast<std::vector<std::string>*>(found)->emplace_back(name);
    return herr_t{static_cast<std::vector<std::string>*>(found)->size() >= 20};
  };
  H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, add, &names);
  return names;
}

}  // namespace

struct Hdf5Dataset::Open {
  // The innermost cause is the most telling.
  template <class Result>
  Result checked(Result result) const {
    if (result >= 0) return result;
    std::string cause;
    const auto note = [](unsigned, const H5E_error2_t* error, void* text) {
      *static_cast<std::string*>(text) = error->desc;
      return herr_t{0};
    };
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_DOWNWARD, note, &cause);
    refuse(ErrorKind::file, "{}: HDF5 says: {:.400}", path, cause);
  }

  // The spaces in the file, and in memory.
  std::pair<Id, Id> selected(const Box& box, const Dims& step) const {
    Id all = checked(H5Dget_space(dataset));
    if (H5Sget_simple_extent_ndims(all) > 0) {
      checked(H5Sselect_hyperslab(all, H5S_SELECT_SET, sizes(box.low).data(), sizes(step).data(),
                                  sizes(box.shape()).data(), nullptr));
    }
    return {std::move(all), space_of(box.shape())};
  }

  std::string path, name;
  Id file, dataset;
};

bool Hdf5Dataset::is_hdf5(const fs::path& path) {
  const Turn turn;
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) && H5Fis_hdf5(path.c_str()) > 0;
}

Hdf5Dataset::Hdf5Dataset(const fs::path& path, const std::string& name, bool writes) {
  const Turn turn;
  Open open{path, name};
  open.file =
      open.checked(H5Fopen(path.c_str(), writes ? H5F_ACC_RDWR : H5F_ACC_RDONLY, H5P_DEFAULT));
  if (!name.empty()) open.dataset = H5Dopen2(open.file, name.c_str(), H5P_DEFAULT);
  if (open.dataset < 0) {
    const std::vector<std::string> names = datasets_in(open.file);
    if (!name.empty() || names.size() != 1) {
      refuse(ErrorKind::file, "{} {}; its datasets include: {}", open.path,
             name.empty() ? "needs the name of a `dataset`"
                          : fmt::format("has no dataset '{:.200}'", name),
             names.empty() ? "none" : fmt::to_string(fmt::join(names, ", ")));
    }
    open.name = names[0];
    open.dataset = open.checked(H5Dopen2(open.file, open.name.c_str(), H5P_DEFAULT));
  }
  open_ = std::make_unique<Open>(std::move(open));
}

Hdf5Dataset::Hdf5Dataset(const fs::path& path, const StoredArray& array) {
  const Turn turn;
  Open open{path, array.dataset};
  const char* const name = array.dataset.c_str();
  std::error_code error;
  const bool is_new = fs::file_size(path, error) == 0 || error;
  open.file = open.checked(is_new ? H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT)
                                  : H5Fopen(path.c_str(), H5F_ACC_RDWR, H5P_DEFAULT));
  // No link may lead out of the file. A group of that name stays, and is an error.
  const Id access = H5Pcreate(H5P_DATASET_ACCESS);
  H5Pset_elink_cb(access, [](auto...) { return herr_t{-1}; }, nullptr);
  if (const bool exists = Id(H5Dopen2(open.file, name, access)) >= 0; exists)
    open.checked(H5Ldelete(open.file, name, H5P_DEFAULT));

  const Id link = H5Pcreate(H5P_LINK_CREATE), storage = H5Pcreate(H5P_DATASET_CREATE);
  H5Pset_create_intermediate_group(link, 1);
  H5Pset_char_encoding(link, H5T_CSET_UTF8);
  if (array.chunks.empty()) {
    H5Pset_alloc_time(storage, H5D_ALLOC_TIME_EARLY);
    H5Pset_fill_time(storage, H5D_FILL_TIME_NEVER);
  } else {
    open.checked(H5Pset_chunk(storage, array.chunks.size(), sizes(array.chunks).data()));
  }
  if (array.compression > 0) {
    H5Pset_shuffle(storage);
    open.checked(H5Pset_deflate(storage, array.compression));
  }
  const Id type = type_of(array.type.scalar), space = space_of(array.shape);
  open.dataset = H5Dcreate2(open.file, name, type, space, link, storage, access);
  open.path =
      fmt::format("no dataset '{:.200}' can be made, as within a dataset or a linked file", name);
  open.checked(hid_t{open.dataset});
  open.path = path;
  open_ = std::make_unique<Open>(std::move(open));
}

Hdf5Dataset::~Hdf5Dataset() {
  const Turn turn;
  open_.reset();
}

StoredArray Hdf5Dataset::described() const {
  const Turn turn;
  const Id space = open_->checked(H5Dget_space(open_->dataset)),
           storage = open_->checked(H5Dget_create_plist(open_->dataset));
  const std::optional<Scalar> scalar = scalar_of(Id(H5Dget_type(open_->dataset)));
  std::array<hsize_t, H5S_MAX_RANK> extents{};
  const int axes = open_->checked(H5Sget_simple_extent_dims(space, extents.data(), nullptr));
  if (!scalar || H5Sget_simple_extent_type(space) == H5S_NULL || axes > abi::max_axes) {
    refuse(ErrorKind::file, "{}: the dataset '{:.200}' is no array of numbers with up to {} axes",
           open_->path, open_->name, abi::max_axes);
  }
  StoredArray array{.type = ElementType::of(*scalar), .dataset = open_->name};
  array.shape =
      checked_shape(std::vector<Int>(extents.begin(), extents.begin() + axes), array.type.size);
  const int chunked = H5Pget_chunk(storage, axes, extents.data());
  for (int axis = 0; axis < chunked; ++axis) array.chunks.push_back(Int(extents.at(axis)));
  return array;
}

Int Hdf5Dataset::offset() const {
  const Turn turn;
  return Int(H5Dget_offset(open_->dataset));
}

void Hdf5Dataset::read(const Box& box, const Dims& step, char* elements) const {
  const Turn turn;
  const auto [stored, dense] = open_->selected(box, step);
  const Id type = type_of(described().type.scalar);
  open_->checked(H5Dread(open_->dataset, type, dense, stored, H5P_DEFAULT, elements));
}

void Hdf5Dataset::write(const Box& box, const char* elements) const {
  const Turn turn;
  const auto [stored, dense] = open_->selected(box, Dims::filled(box.axes(), 1));
  const Id type = H5Dget_type(open_->dataset);
  open_->checked(H5Dwrite(open_->dataset, type, dense, stored, H5P_DEFAULT, elements));
}

void Hdf5Dataset::take_chunks(const Hdf5Dataset& from, const Box& box) const {
  const Dims chunks = described().chunks;
  std::vector<char> bytes;
  for_each_point(box.in_tiles(chunks), [&](const Dims& tile) {
    const Turn turn;
    const std::vector<hsize_t> corner = sizes(Box{tile, tile}.scaled(chunks).low);
    hsize_t size = 0;
    std::uint32_t filters = 0;
    open_->checked(H5Dget_chunk_storage_size(from.open_->dataset, corner.data(), &size));
    bytes.resize(size);
    open_->checked(
        H5Dread_chunk(from.open_->dataset, H5P_DEFAULT, corner.data(), &filters, bytes.data()));
    open_->checked(
        H5Dwrite_chunk(open_->dataset, H5P_DEFAULT, filters, corner.data(), size, bytes.data()));
  });
}

void Hdf5Dataset::flush() const {
  const Turn turn;
  open_->checked(H5Fflush(open_->file, H5F_SCOPE_LOCAL));
}

}  // namespace gridloomd

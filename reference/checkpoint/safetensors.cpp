#include "reference/checkpoint/safetensors.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <limits>

#include "reference/base/errors.hpp"
#include "reference/base/json.hpp"
#include "reference/base/json_writer.hpp"

namespace scissorhands {
namespace {

constexpr std::size_t kLengthBytes = 8;
constexpr std::uint64_t kLargestHeader = 100'000'000;  // the format's own limit

using Extent = std::pair<Index, Index>;

Shape read_sizes(const JsonValue& array) {
  const std::vector<JsonValue> elements = array.elements();
  if (elements.size() > kMostAxes) array.refuse(fmt::format("has more than {} sizes", kMostAxes));
  Shape sizes;
  sizes.reserve(elements.size());
  for (const JsonValue& size : elements) {
    sizes.push_back(size.integer(0, std::numeric_limits<Index>::max()));
  }
  return sizes;
}

Tensor read_entry(const JsonValue& entry, std::string_view data, std::vector<Extent>& extents) {
  Tensor tensor{.dtype = entry["dtype"].string(), .shape = read_sizes(entry["shape"])};
  const auto size = dtype_size(tensor.dtype);
  if (!size) entry.refuse(fmt::format("the type {} is not supported", quote(tensor.dtype)));
  const auto count = element_count(tensor.shape);
  if (!count) entry.refuse("the shape has more than 2^48 elements; the file is damaged");
  const Shape offsets = read_sizes(entry["data_offsets"]);
  if (offsets.size() != 2 || offsets[1] - offsets[0] != *count * *size) {
    entry.refuse("the shape disagrees with the offsets; the file is damaged");
  }
  if (offsets[1] > std::ssize(data)) {
    entry.refuse("reaches past the end; the file is cut short, so write or download it again");
  }
  if (*count > 0) extents.emplace_back(offsets[0], offsets[1]);
  tensor.strides = row_major_strides(tensor.shape);
  tensor.data = data.data() + offsets[0];
  return tensor;
}

}  // namespace

TensorFile read_safetensors(const Path& path) {
  const auto mapping = std::make_shared<const MappedFile>(path);
  const std::string_view bytes = mapping->bytes();
  refuse_lfs_pointer(bytes, path);
  std::uint64_t length = 0;
  if (bytes.size() > kLengthBytes) std::memcpy(&length, bytes.data(), kLengthBytes);
  if (length == 0 || length > bytes.size() - kLengthBytes) {
    throw InputError("{}: is not a safetensors file, or is cut short", path.string());
  }
  if (length > kLargestHeader) {
    throw InputError("{}: its header is larger than the {} bytes that safetensors allows",
                     path.string(), kLargestHeader);
  }

  TensorFile file{.path = path, .owners = {mapping}};
  std::vector<Extent> extents;
  const auto header = JsonValue::parse(bytes.substr(kLengthBytes, length), path.string());
  for (const auto& [name, entry] : header.members()) {
    if (name != "__metadata__") {
      file.tensors[name] = read_entry(entry, bytes.substr(kLengthBytes + length), extents);
    } else if (entry) {
      for (const auto& [key, value] : entry.members()) file.metadata[key] = value.string();
    }
  }
  std::ranges::sort(extents);
  const auto overlap = [](const Extent& a, const Extent& b) { return a.second > b.first; };
  if (std::ranges::adjacent_find(extents, overlap) != extents.end()) {
    throw InputError("{}: two tensors overlap; the file is damaged", path.string());
  }
  return file;
}

std::string to_safetensors(std::vector<NamedTensor> tensors, const Metadata& metadata) {
  // Wide types first, so that every tensor is aligned.
  std::ranges::stable_sort(tensors, std::greater{},
                           [](const NamedTensor& tensor) { return dtype_size(tensor.dtype); });
  JsonMembers entries{{"__metadata__", Json::object({metadata.begin(), metadata.end()})}};
  std::string data;
  for (const NamedTensor& tensor : tensors) {
    entries.emplace_back(
        tensor.name,
        Json::object(
            {{"dtype", tensor.dtype},
             {"shape", Json::array({tensor.shape.begin(), tensor.shape.end()})},
             {"data_offsets", Json::array({data.size(), data.size() + tensor.bytes.size()})}}));
    data += tensor.bytes;
  }
  std::string header = Json::object(entries).compact_text();
  header.append((8 - header.size() % 8) % 8, ' ');
  return bytes_of(std::vector<std::uint64_t>{header.size()}) + header + data;
}

}  // namespace scissorhands

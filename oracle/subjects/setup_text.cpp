#include "oracle/subjects/setup_text.hpp"

#include "reference/base/errors.hpp"
#include "reference/base/parse.hpp"

namespace scissorhands {
namespace {

const std::string& required(const TensorFile& file, std::string_view key) {
  const auto found = file.metadata.find(key);
  if (found == file.metadata.end()) {
    throw InputError("{}: the metadata lack '{}'; docs/traces.md lists what they need",
                     file.path.string(), key);
  }
  return found->second;
}

CacheOptions read_options(const TensorFile& file, FloatType type, Index length) {
  const std::string prefix = file.path.string() + ": ";
  CacheRequest request{.kv = kv_format_of(type)};
  request.set("policy", required(file, "policy"), prefix);
  if (request.policy != "full") parse_integer(required(file, "budget"), prefix + "budget", 1);
  for (const std::string_view option : kCacheOptionNames) {
    const auto found = file.metadata.find(option);
    if (found != file.metadata.end()) request.set(option, found->second, prefix);
  }
  if (request.kv == KvFormat::kF64) throw InputError("{}kv: f64 is for the reference only", prefix);
  try {
    return request.resolve(length, 1).front();
  } catch (const InputError& error) {
    throw InputError("{}{}", prefix, error.what());
  }
}

}  // namespace

void require_format(const TensorFile& file, std::string_view format, Index newest) {
  const std::string path = file.path.string();
  if (required(file, "format") != format) {
    throw InputError("{}: its format is {}, and this command reads '{}'", path,
                     quote(required(file, "format")), format);
  }
  const Index version = parse_integer(required(file, "version"), path + ": version", 1);
  if (version > newest) {
    throw InputError("{}: is of version {}, and this program reads up to {}; upgrade it", path,
                     version, newest);
  }
}

CacheSetup read_setup(const TensorFile& file) {
  const Tensor& q = file.require("q", {"F32", "F16", "BF16"}, {-1, -1, -1});
  const Tensor& k = file.require("k", {q.dtype}, {q.shape[0], -1, q.shape[2]});
  file.require("v", {q.dtype}, k.shape);
  CacheSetup setup{.heads = {q.shape[1], k.shape[1], q.shape[2]},
                   .type = q.float_type().value_or(FloatType::kF32)};
  const HeadShape& heads = setup.heads;
  if (heads.query_width() == 0 || heads.kv_heads == 0 || heads.query_heads % heads.kv_heads != 0) {
    throw InputError(
        "{}: has {} query heads for {} KV heads, of dimension {}; tensors are "
        "[tokens, heads, dimension], and KV heads must divide query heads",
        file.path.string(), heads.query_heads, heads.kv_heads, heads.head_dim);
  }
  if (heads.query_width() > Index{1} << 20) {
    throw InputError("{}: heads × dimension is above 2^20; record fewer heads", file.path.string());
  }
  if (q.shape[0] * heads.query_width() > Index{1} << 28) {
    throw InputError("{}: 'q' has more than 2^28 numbers; record fewer steps or heads",
                     file.path.string());
  }
  const auto scale = file.metadata.find("scale");
  setup.scale = scale == file.metadata.end()
                    ? setup.usual_scale()
                    : parse_real(scale->second, file.path.string() + ": scale");
  setup.options = read_options(file, setup.type, q.shape[0]);
  return setup;
}

}  // namespace scissorhands

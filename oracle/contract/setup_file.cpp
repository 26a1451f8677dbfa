#include "oracle/contract/setup_file.hpp"

#include "oracle/contract/requests.hpp"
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

const Tensor& require_queries(const TensorFile& file) {
  return file.require("q", {"F32", "F16", "BF16"}, {-1, -1, -1});
}

CacheOptions read_options(const TensorFile& file, FloatType type, Index length) {
  const std::string prefix = file.path.string() + ": ";
  CacheRequest request{.kv = kv_format_of(type)};
  set_option(request, "policy", required(file, "policy"), prefix);
  if (request.policy != "full") parse_integer(required(file, "budget"), prefix + "budget", 1);
  for (const Field& field : fields()) {
    const auto found = file.metadata.find(field.name);
    if (field.scope != Field::Scope::kCache || field.text == nullptr ||
        found == file.metadata.end())
      continue;
    set_option(request, field.name, found->second, prefix);
  }
  if (request.kv == KvFormat::kF64) throw InputError("{}kv: f64 is for the reference only", prefix);
  try {
    return request.resolve(length, 1).front();
  } catch (const InputError& error) {
    throw InputError("{}{}", prefix, error.what());
  }
}

}  // namespace

Index require_format(const TensorFile& file, std::string_view format, Index newest) {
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
  return version;
}

CacheSetup read_attention_setup(const TensorFile& file, Index keys) {
  const Tensor& q = require_queries(file);
  const Tensor& k = file.require("k", {q.dtype}, {keys, -1, q.shape[2]});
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
  if (k.shape[0] * heads.kv_width() > Index{1} << 28) {
    throw InputError("{}: 'k' has more than 2^28 numbers; the file is damaged", file.path.string());
  }
  setup.attention.scale = usual_scale(heads.head_dim);
  read_fields(file, Field::Scope::kAttention, setup);
  return setup;
}

CacheSetup read_cache_setup(const TensorFile& file) {
  const Index steps = require_queries(file).shape[0];
  CacheSetup setup = read_attention_setup(file, steps);
  setup.options = read_options(file, setup.type, steps);
  return setup;
}

void read_fields(const TensorFile& file, Field::Scope scope, CacheSetup& setup) {
  for (const Field& field : fields()) {
    const auto found = file.metadata.find(field.name);
    if (field.scope != scope || field.read == nullptr || found == file.metadata.end()) continue;
    field.read(setup, found->second, fmt::format("{}: {}", file.path.string(), field.name));
  }
}

}  // namespace scissorhands

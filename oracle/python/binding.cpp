// The module scissorhands._native: the reference's cache, and the writer of traces.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "oracle/contract/fields.hpp"
#include "oracle/contract/profile.hpp"
#include "oracle/contract/requests.hpp"
#include "oracle/contract/trace_file.hpp"
#include "reference/base/errors.hpp"
#include "reference/base/parse.hpp"
#include "reference/cache/batch_cache.hpp"
#include "reference/cache/policy.hpp"
#include "reference/checkpoint/safetensors.hpp"

namespace scissorhands {
namespace {

namespace nb = nanobind;

using Settings = std::map<std::string, std::string>;
using Input = nb::ndarray<const double, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using Output = nb::ndarray<nb::numpy, double, nb::ndim<1>>;

std::span<const double> span_of(const Input& array) { return {array.data(), array.size()}; }

Output to_array(std::vector<double> values) {
  auto* owned = new std::vector(std::move(values));
  const nb::capsule owner(
      owned, [](void* erased) noexcept { delete static_cast<std::vector<double>*>(erased); });
  return {owned->data(), {owned->size()}, owner};
}

BatchCache make_cache(const HeadShape& heads, std::optional<double> scale,
                      const Settings& settings) {
  constexpr Index kLargest = 65536;
  const auto [least, most] = std::minmax({heads.query_heads, heads.kv_heads, heads.head_dim});
  if (least < 1 || most > kLargest || heads.query_heads % heads.kv_heads != 0) {
    throw InputError(
        "heads and head_dim must be from 1 to {}, and kv_heads must divide query_heads", kLargest);
  }
  if (!std::isfinite(scale.value_or(1))) throw InputError("scale: must be finite");
  CacheRequest request;
  for (const auto& [option, value] : settings) {
    if (option == "seed") {
      request.seed = parse_integer(value, option, 0);
    } else {
      set_option(request, option, value, "");
    }
  }
  // A share would need the sequence's length, which nobody knows yet.
  if (find_policy(request.policy).has_budget()) {
    if (!settings.contains("budget")) throw InputError("budget: is missing; give it in tokens");
    parse_integer(settings.at("budget"), "budget", 1);
  }
  return {1,
          heads,
          {.scale = scale.value_or(usual_scale(heads.head_dim))},
          request.resolve(kLargestCount, 1).front()};
}

bool is_in_traces_of_caches(std::string_view key) {
  const Field* field = find_field(key);
  return field != nullptr && field->text != nullptr &&
         (field->scope == Field::Scope::kCache || field->scope == Field::Scope::kAttention);
}

using TensorParts = std::tuple<std::string, std::string, Shape, nb::bytes>;

/// Replaces the file only with one that `judge` can read. Only in version 1 does the user name the
/// settings.
void write_trace(const nb::bytes& name, int version, const std::vector<TensorParts>& parts,
                 const Settings& settings) {
  Metadata metadata{{"format", "scissorhands-trace"}, {"version", std::to_string(version)}};
  for (const auto& [key, value] : settings) {
    if (key == "profile") {
      Profile::parse(value, key);
    } else if (version == 1 && !is_in_traces_of_caches(key)) {
      throw InputError("{}: is not a cache option", key);
    }
    metadata[key] = value;
  }
  std::vector<NamedTensor> tensors;
  tensors.reserve(parts.size());
  for (const auto& [tensor, dtype, shape, bytes] : parts) {
    tensors.push_back({tensor, dtype, shape, {bytes.c_str(), bytes.size()}});
  }
  const Path path = name.c_str();
  const Path draft = fmt::format("{}.draft-{}", path.string(), ::getpid());
  write_file(draft, to_safetensors(std::move(tensors), metadata));
  try {
    read_trace(draft);
    std::filesystem::rename(draft, path);
  } catch (const InputError& error) {
    std::filesystem::remove(draft);
    std::string message = error.what();
    if (message.starts_with(draft.string()))
      message.replace(0, draft.string().size(), path.string());
    throw InputError("{}", message);
  } catch (...) {
    std::filesystem::remove(draft);
    throw;
  }
}

void translate(const std::exception_ptr& exception, void* /*payload*/) {
  try {
    std::rethrow_exception(exception);
  } catch (const InputError& error) {
    PyErr_SetString(PyExc_ValueError, error.what());
  }
}

void define(nb::module_& module) {
  nb::register_exception_translator(translate);
  module.def("write_trace", write_trace);
  nb::class_<BatchCache>(module, "Cache")
      .def(
          "__init__",
          [](BatchCache* self, Index query_heads, Index kv_heads, Index head_dim,
             std::optional<double> scale, const Settings& settings) {
            new (self) BatchCache(make_cache({query_heads, kv_heads, head_dim}, scale, settings));
          },
          nb::arg("query_heads"), nb::arg("kv_heads"), nb::arg("head_dim"), nb::arg("scale").none(),
          nb::arg("settings"))
      .def("feed",
           [](BatchCache& self, const Input& q, const Input& k, const Input& v) {
             return to_array(self.feed(0, span_of(q), span_of(k), span_of(v)));
           })
      .def("reset", [](BatchCache& self) { self.reset(0); })
      .def("steps", [](const BatchCache& self) { return self.steps(0); })
      .def("held", [](const BatchCache& self) { return self.held(0); })
      .def("keys", [](const BatchCache& self) { return to_array(self.keys(0)); })
      .def("values", [](const BatchCache& self) { return to_array(self.values(0)); });
}

}  // namespace
}  // namespace scissorhands

NB_MODULE(_native, module) { scissorhands::define(module); }

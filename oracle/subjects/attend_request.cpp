#include "oracle/subjects/attend_request.hpp"

#include "oracle/contract/codes.hpp"
#include "oracle/subjects/strides.hpp"
#include "oracle/worker/structs.hpp"

namespace scissorhands {
namespace {

/// From `bytes`, which has `slot_bytes` for each token of the call.
std::string in_pages(const std::string& bytes, Index slot_bytes, const PageMap& map,
                     std::uint8_t fill) {
  std::string pool;
  pool.reserve(map.pages.size() * map.page_size * slot_bytes);
  for (const PageMap::Page& page : map.pages) {
    pool.append(bytes, page.first_token * slot_bytes, page.tokens * slot_bytes);
    pool.append((map.page_size - page.tokens) * slot_bytes, static_cast<char>(fill));
  }
  return pool;
}

void add_strides(Message& request, const AttentionCall& call, const CacheSetup& setup,
                 const AttendOnly& form, const PageMap& map) {
  const HeadShape& heads = setup.heads;
  const auto seed = static_cast<std::uint64_t>(setup.placement.strides);
  const std::vector<Index> pool{map.pool_pages, map.page_size, heads.kv_heads};
  request.set("q_strides", bytes_of(draw_strides({call.queries(), heads.query_heads},
                                                 heads.head_dim, {seed, 0})));
  request.set("k_strides", bytes_of(draw_strides(pool, heads.head_dim, {seed, 1})));
  if (!form.latent)
    request.set("v_strides", bytes_of(draw_strides(pool, setup.value_dim(), {seed, 2})));
}

}  // namespace

Message attend_request(const AttentionCall& call, const CacheSetup& setup, const AttendOnly& form,
                       const PageMap& map, std::uint8_t fill) {
  const Features& features = setup.features;
  Message request{{"verb", "attend"}};
  put_members(request, sh_attend{.rows = call.rows(),
                                 .pages = map.pool_pages,
                                 .page_size = map.page_size,
                                 .table_width = map.table_width,
                                 .queries = call.queries(),
                                 .kv_scales = code_of(features.scales, kScaleKindCodes)});
  const auto paged = [&](const std::string& bytes) {
    return in_pages(bytes, std::ssize(bytes) / call.tokens(), map, fill);
  };
  const auto cached = [&](const std::vector<double>& tensor) {
    return paged(features.codes ? encode_all(tensor, *features.codes)
                                : encode_all(tensor, setup.type));
  };
  const auto scales = [&](const std::vector<double>& tensor) {
    const std::string bytes = encode_all(tensor, FloatType::kF32);
    return features.scales == ScaleKind::kToken ? paged(bytes) : bytes;
  };
  request.set("q", encode_all(call.q, setup.type));
  request.set("k", cached(call.k));
  if (!form.latent) request.set("v", cached(call.v));
  if (features.codes) {
    request.set("k_scale", scales(call.k_scale));
    request.set("v_scale", scales(call.v_scale));
  }
  request.set("lengths", bytes_of(call.lengths));
  request.set("table", bytes_of(map.table));
  request.set("indptr", bytes_of(map.indptr));
  request.set("indices", bytes_of(map.indices));
  request.set("last_page_len", bytes_of(map.last_page_len));
  if (form.query_lengths.is_declared) request.set("query_lengths", bytes_of(call.query_lengths));
  if (!features.sink_logits.empty())
    request.set("sink_logits", encode_all(features.sink_logits, FloatType::kF32));
  if (!features.alibi_slopes.empty())
    request.set("alibi_slopes", encode_all(features.alibi_slopes, FloatType::kF32));
  request.set("pool_fill", Index{fill});
  if (map.pool_pages > std::ssize(map.pages))
    request.set("page_places", bytes_of(map_each(map.pages, &PageMap::Page::place)));
  if (form.strided && setup.placement.strides != 0) add_strides(request, call, setup, form, map);
  return request;
}

}  // namespace scissorhands

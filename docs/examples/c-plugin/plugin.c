/* A plug-in in C99: float32 decode attention over a paged cache. */
#include <math.h>
#include <scissorhands_subject.h>
#include <stddef.h>
#include <string.h>

/* Where token i of a row begins in K and in V. */
static int64_t place(const sh_attend* step, int64_t row, int64_t i, int64_t kv_head) {
  const int64_t page = step->table[row * step->table_width + i / step->page_size];
  const int64_t slot = page * step->page_size + i % step->page_size;
  return (slot * step->config->kv_heads + kv_head) * step->config->head_dim;
}

static void attend_head(const sh_attend* step, int64_t row, int64_t head) {
  const sh_cache_config* config = step->config;
  const int64_t dim = config->head_dim;
  const int64_t kv_head = head / (config->query_heads / config->kv_heads);
  const float* q = (const float*)step->q + (row * config->query_heads + head) * dim;
  float* out = (float*)step->out + (row * config->query_heads + head) * dim;
  float peak = -INFINITY;
  float total = 0;
  memset(out, 0, dim * sizeof *out);
  for (int64_t i = 0; i < step->lengths[row]; ++i) {
    const float* key = (const float*)step->k + place(step, row, i, kv_head);
    const float* value = (const float*)step->v + place(step, row, i, kv_head);
    float logit = 0;
    for (int64_t j = 0; j < dim; ++j) logit += q[j] * key[j];
    logit *= (float)config->scale;
    const float rescale = expf(peak - fmaxf(peak, logit));
    peak = fmaxf(peak, logit);
    const float weight = expf(logit - peak);
    total = total * rescale + weight;
    for (int64_t j = 0; j < dim; ++j) out[j] = out[j] * rescale + weight * value[j];
  }
  for (int64_t j = 0; j < dim; ++j) out[j] /= total;
}

static sh_status attend(const sh_attend* step, sh_error* error) {
  (void)error;
  for (int64_t row = 0; row < step->rows; ++row) {
    for (int64_t head = 0; head < step->config->query_heads; ++head) attend_head(step, row, head);
  }
  return SH_OK;
}

static const void* find_table(const char* name, uint32_t version) {
  static const int32_t page_sizes[] = {16, 1, 3, 0};
  static const sh_attend_table table = {
      .size = sizeof table, .attend = attend, .page_sizes = page_sizes};
  return strcmp(name, "attend") == 0 && version == 1 ? &table : NULL;
}

sh_status scissorhands_subject(const char* variant, const sh_subject** subject, sh_error* error) {
  static const sh_support support = {.size = sizeof support, .io_types = SH_BIT(SH_F32)};
  static const sh_subject described = {.size = sizeof described,
                                       .abi_version = SH_ABI_VERSION,
                                       .name = "paged attention in C",
                                       .device = "CPU",
                                       .support = &support,
                                       .find_table = find_table};
  (void)variant;
  (void)error;
  *subject = &described;
  return SH_OK;
}

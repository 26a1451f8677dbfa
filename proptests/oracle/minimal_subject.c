/* The least that a subject can be, in C99: one sequence of one-dimensional float32 heads, and
 * none of the optional functions. The variant "declines" turns every cache down. */
#include <math.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

#include "oracle/abi/scissorhands_subject.h"

enum { kMostSteps = 4096 };

typedef struct {
  int64_t position;
  float key, value;
  unsigned char marks[kMostSteps]; /* by step */
} Token;

struct sh_cache {
  sh_cache_config config;
  int64_t step, held;
  Token* tokens; /* [kv_heads, budget + 1], in position order */
};

static int declines;

static Token* tokens_of(const sh_cache* cache, int64_t head) {
  return cache->tokens + head * (cache->config.budget + 1);
}

static sh_status create(const sh_cache_config* config, sh_cache** cache, sh_error* error) {
  if (declines || config->budget > kMostSteps / 2) {
    snprintf(error->message, sizeof error->message, "not this one");
    return SH_UNSUPPORTED;
  }
  *cache = calloc(1, sizeof **cache);
  (*cache)->config = *config;
  (*cache)->tokens = calloc(config->kv_heads * (config->budget + 1), sizeof(Token));
  return SH_OK;
}

static void destroy(sh_cache* cache) {
  free(cache->tokens);
  free(cache);
}

static float attend(const sh_cache* cache, Token* tokens, float q) {
  const float factor = q * (float)cache->config.scale;
  float peak = -INFINITY;
  float sum = 0;
  float output = 0;
  for (int64_t i = 0; i < cache->held; ++i) peak = fmaxf(peak, factor * tokens[i].key);
  for (int64_t i = 0; i < cache->held; ++i) sum += expf(factor * tokens[i].key - peak);
  for (int64_t i = 0; i < cache->held; ++i) {
    const float attention = expf(factor * tokens[i].key - peak) / sum;
    output += attention * tokens[i].value;
    tokens[i].marks[cache->step] = attention < 1 / (float)cache->step;
  }
  return output;
}

static int64_t count(const sh_cache* cache, const Token* token) {
  int64_t marks = 0;
  for (int64_t t = cache->step; t > token->position && t > cache->step - cache->config.window; --t)
    marks += token->marks[t];
  return marks;
}

static void drop_worst(const sh_cache* cache, Token* tokens) {
  int64_t worst = 0;
  for (int64_t i = 0; i < cache->held - cache->config.recent; ++i) {
    if (count(cache, tokens + i) >= count(cache, tokens + worst)) worst = i;
  }
  for (int64_t i = worst; i + 1 < cache->held; ++i) tokens[i] = tokens[i + 1];
}

static sh_status feed(sh_cache* cache, const sh_feed* call, sh_error* error) {
  const int64_t heads = cache->config.kv_heads;
  if (cache->step + call->tokens[0] >= kMostSteps) {
    snprintf(error->message, sizeof error->message, "the sequence is too long");
    return SH_FAILED;
  }
  for (int64_t row = 0; row < call->tokens[0] * heads; row += heads) {
    ++cache->step;
    ++cache->held;
    for (int64_t head = 0; head < heads; ++head) {
      const Token token = {cache->step - 1,
                           ((const float*)call->k)[row + head],
                           ((const float*)call->v)[row + head],
                           {0}};
      tokens_of(cache, head)[cache->held - 1] = token;
      ((float*)call->out)[row + head] =
          attend(cache, tokens_of(cache, head), ((const float*)call->q)[row + head]);
    }
  }
  for (int64_t due = cache->held > cache->config.budget ? cache->config.drop : 0; due > 0;
       --due, --cache->held) {
    for (int64_t head = 0; head < heads; ++head) drop_worst(cache, tokens_of(cache, head));
  }
  for (int64_t head = 0; head < heads; ++head) {
    call->held_count[head] = (int32_t)cache->held;
    for (int64_t i = 0; i < cache->held; ++i)
      call->held[head * call->held_stride + i] = (int32_t)tokens_of(cache, head)[i].position;
  }
  return SH_OK;
}

static sh_status reset(sh_cache* cache, int64_t sequence, sh_error* error) {
  (void)sequence;
  (void)error;
  cache->step = cache->held = 0;
  return SH_OK;
}

sh_status scissorhands_subject(const char* variant, const sh_subject** subject, sh_error* error) {
  static const sh_support support = {.size = sizeof support,
                                     .io_types = SH_BIT(SH_F32),
                                     .kv_formats = SH_BIT(SH_F32),
                                     .counts = SH_BIT(SH_COUNT_LOW),
                                     .thresholds = SH_BIT(SH_THRESHOLD_STEP),
                                     .no_sink = 1,
                                     .max_head_dim = 1,
                                     .max_group = 1,
                                     .max_batch = 1};
  /* The size stops short of the optional functions, as that of an older header would. */
  static const sh_subject described = {.size = offsetof(sh_subject, check_guards),
                                       .abi_version = SH_ABI_VERSION,
                                       .name = "minimal",
                                       .device = "CPU",
                                       .support = &support,
                                       .create = create,
                                       .destroy = destroy,
                                       .feed = feed,
                                       .reset = reset};
  (void)error;
  declines = *variant != '\0';
  *subject = &described;
  return SH_OK;
}

#include "proptests/mutants/attend/kernel.hpp"

#include <numbers>

#include "proptests/mutants/attend/reader.hpp"
#include "proptests/mutants/attend/softmax.hpp"

namespace scissorhands::toy::attend {
namespace {

/// The position at which the ALiBi bias is zero.
Index bias_origin(const Query& query) {
  switch (query.call.alibi_origin) {
    case SH_ORIGIN_FIRST_KEY: return 0;
    case SH_ORIGIN_FIRST_QUERY: return query.position() - query.index;
    case SH_ORIGIN_QUERY_INDEX: return query.index;
    default: return query.position();
  }
}

class Kernel {
 public:
  Kernel(const Call& call, const Parts& parts) : call_(call), parts_(parts), reader_(call, parts) {}

  void run(const Row& row) {
    if (row.queries == 0) return;
    Index held_head = -1;
    for (Index head = 0; head < call_.query_heads; ++head) {
      const Index kv_head = parts_.kv_head(head, call_);
      if (row.length > 0 && kv_head != held_head)
        reader_.read_tokens(row, held_head = kv_head, seen_by_any(row, head), tokens_);
      for (Index index = 0; index < row.queries; ++index) {
        const Query query{call_, row, index, head};
        Answer answer = row.length > 0 ? answer_to(query) : answer_in_empty_row();
        parts_.finish(answer, query);
        if (parts_.writes(query)) write(answer, query);
      }
    }
  }

 private:
  Range seen_by_any(const Row& row, Index head) const {
    Range all{row.length, 0};
    for (Index index = 0; index < row.queries; ++index) {
      const Range seen = parts_.visible({call_, row, index, head});
      all = {std::min(all.first, seen.first), std::max(all.end, seen.end)};
    }
    return all;
  }

  Answer answer_in_empty_row() const {
    return {Floats(call_.value_dim, call_.zeroes_empty_rows ? 0 : NAN), -INFINITY};
  }

  Answer answer_to(const Query& query) {
    const Range seen = parts_.visible(query);
    const Index skipped = seen.first - tokens_.range.first;
    multiply(query, skipped, seen.size());
    if (call_.bias_before_cap) add_bias(query, seen.first);
    if (call_.cap > 0) {
      for (float& x : logits_) x = call_.cap * parts_.tanh(x / call_.cap);
    }
    if (!call_.bias_before_cap) add_bias(query, seen.first);
    parts_.mask(logits_, seen.first, query);

    const bool lacks_scale = !tokens_.value_scales.empty();
    const bool scales_weights = lacks_scale && call_.kv_scales == SH_SCALES_TOKEN;
    Answer answer =
        softmax({parts_, call_.formats, logits_,
                 call_.sink_logits != nullptr ? std::optional(parts_.sink(query)) : std::nullopt,
                 call_.value_dim, &tokens_.values[skipped * call_.value_dim],
                 scales_weights ? &tokens_.value_scales[skipped] : nullptr});
    if (lacks_scale && !scales_weights) {
      parts_.round_part(answer.output, call_.formats);
      for (float& y : answer.output) y *= tokens_.value_scales.front();
    }
    return answer;
  }

  /// Sets the logits to scale·q·k, for `count` of the tokens that are held.
  void multiply(const Query& query, Index skipped, Index count) {
    reader_.read_query(query, q_);
    if (parts_.scales_query) {
      for (float& x : q_) x *= call_.scale;
    }
    parts_.round_query(q_, call_.formats);
    const float factor = parts_.scales_query ? 1 : call_.scale;
    logits_.resize(count);
    for (Index i = 0; i < count; ++i) {
      const float* key = &tokens_.keys[(skipped + i) * call_.head_dim];
      logits_[i] = parts_.product(q_, key, call_.formats) * factor;
      if (!tokens_.key_scales.empty()) logits_[i] *= tokens_.key_scales[skipped + i];
    }
  }

  void add_bias(const Query& query, Index first) {
    if (call_.alibi_slopes == nullptr) return;
    const float slope = parts_.slope(query);
    Index distance = first - bias_origin(query);
    for (float& x : logits_) x += slope * static_cast<float>(distance++);
  }

  void write(const Answer& answer, const Query& query) const {
    const Index place = (query.row.first_query + query.index) * call_.query_heads + query.head;
    const std::string bytes =
        encode_all(std::vector<double>(answer.output.begin(), answer.output.end()), call_.type);
    bytes.copy(static_cast<char*>(call_.out) + place * bytes.size(), bytes.size());
    if (call_.lse == nullptr) return;
    call_.lse[place] =
        answer.lse * (call_.lse_base == SH_LSE_BASE_2 ? std::numbers::log2e_v<float> : 1);
  }

  const Call& call_;
  const Parts& parts_;
  Reader reader_;
  Tokens tokens_;
  Floats q_, logits_;
};

}  // namespace

void run_kernel(const sh_attend& step, const Parts& parts) {
  Call call(step, parts.declared);
  parts.read_call(call);
  Kernel kernel(call, parts);
  for (Index index = 0, first_query = 0; index < call.rows; ++index) {
    Row row{index, call.lengths[index], first_query,
            call.query_lengths != nullptr ? call.query_lengths[index] : 1};
    first_query += row.queries;
    parts.read_row(row, call);
    kernel.run(row);
  }
  parts.after_call(call);
}

}  // namespace scissorhands::toy::attend

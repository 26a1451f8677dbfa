#include "oracle/subjects/choice_requests.hpp"

#include "oracle/subjects/answers.hpp"
#include "oracle/worker/structs.hpp"

namespace scissorhands {

Message choice_request(const PromptCall& call, const CacheSetup& setup) {
  Message request{{"verb", "compress"}};
  put_members(
      request,
      sh_compress{
          .tokens = call.tokens, .keep = call.keep, .observe = call.observe, .pool = call.pool});
  request.set("q", encode_all(call.q, setup.type));
  request.set("k", encode_all(call.k, setup.type));
  request.set("v", encode_all(call.v, setup.type));
  return request;
}

Message choice_request(const SelectionCall& call, const CacheSetup& setup) {
  Message request{{"verb", "select"}, {"lengths", bytes_of(call.lengths)}};
  put_members(
      request,
      sh_select{.rows = std::ssize(call.lengths), .slots = call.slots, .count = call.count});
  std::string table;
  std::span<const double> scores = call.scores;
  for (const Index length : call.lengths) {
    table += encode_all(scores.first(length), FloatType::kF32);
    table.append((call.slots - length) * sizeof(float),
                 static_cast<char>(setup.fill.value_or(0xFF)));
    scores = scores.subspan(length);
  }
  request.set("scores", std::move(table));
  request.set("unwritten", kUnwrittenSlot);
  return request;
}

Chosen read_choice(const Message& answer, const PromptCall& call, const CacheSetup& setup) {
  return read_lists(answer, "kept_count", "kept", setup.heads.kv_heads, call.tokens);
}

Chosen read_choice(const Message& answer, const SelectionCall& call) {
  const std::vector<std::int32_t> table =
      integers(answer, "selected", std::ssize(call.lengths) * call.count);
  Chosen rows;
  for (auto row = table.begin(); row != table.end(); row += call.count)
    rows.emplace_back(row, row + call.count);
  return rows;
}

}  // namespace scissorhands

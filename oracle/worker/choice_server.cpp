#include "oracle/worker/choice_server.hpp"

namespace scissorhands {

void describe_compress_table(const sh_compress_table& table, Message& hello) {
  put_members(hello, table);
  hello.set("compresses", 1);
  hello.set("observes", lines_of(table.observes));
  hello.set("pools", lines_of(table.pools));
}

void describe_select_table(const sh_select_table& table, Message& hello) {
  put_members(hello, table);
  hello.set("selects", 1);
  hello.set("select_counts", lines_of(table.counts));
}

Message call_compress(const sh_compress_table& table, const sh_cache_config& config,
                      const Message& request) {
  Buffers buffers(request);
  auto prompt = members_in<sh_compress>(request);
  prompt.config = &config;
  prompt.q = buffers.input<char>("q");
  prompt.k = buffers.input<char>("k");
  prompt.v = buffers.input<char>("v");
  prompt.kept_count = buffers.output<std::int32_t>("kept_count", config.kv_heads);
  prompt.kept = buffers.output<std::int32_t>("kept", config.kv_heads * prompt.tokens);
  const Message outcome = call(table.compress, &prompt);
  return is_ok(outcome) ? buffers.collect() : outcome;
}

Message call_select(const sh_select_table& table, const sh_cache_config& config,
                    const Message& request) {
  Buffers buffers(request);
  auto selection = members_in<sh_select>(request);
  selection.config = &config;
  selection.scores = buffers.input<float>("scores");
  selection.lengths = buffers.input<std::int32_t>("lengths");
  const Index entries = selection.rows * selection.count;
  selection.selected = buffers.output<std::int32_t>("selected", entries);
  std::fill_n(selection.selected, entries, static_cast<std::int32_t>(request.number("unwritten")));
  const Message outcome = call(table.select, &selection);
  return is_ok(outcome) ? buffers.collect() : outcome;
}

}  // namespace scissorhands
